/* Prints a line, makes a few hundred calls a second, and ends when it reads one. */
#include <poll.h>
#include <unistd.h>

int main(void)
{
    struct pollfd input = {0, POLLIN, 0};
    if (write(1, "\n", 1) < 0)
        return 1;
    while (poll(&input, 1, 10) <= 0)
        access("/ticker", F_OK);
    return 0;
}
