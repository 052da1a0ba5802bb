/* Does a few rare things, each far from the others in a stream of calls. Waits for a line first. */
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static void hay(void)
{
    for (int n = 0; n < 40000; n++)
        close(open("/dev/null", O_RDONLY));
}

__attribute__((noinline)) int steal(int fd)
{
    return close(fd) + 1;
}

int main(void)
{
    char go;
    int log = open("daemon.log", O_WRONLY | O_CREAT, 0600);
    if (write(1, "\n", 1) < 0 || read(0, &go, 1) < 0)
        return 1;
    hay();
    if (!chdir("/no/such/folder"))
        return 1;
    hay();
    poll(NULL, 0, 600);
    hay();
    steal(log);
    socket(AF_UNIX, SOCK_DGRAM, 0);
    hay();
    ssize_t written = write(log, "2024-05-01 10:00:00 job 7 ended\n", 32);
    hay();
    return written > 0;
}
