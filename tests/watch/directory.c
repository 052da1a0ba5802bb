/* A library that believes that its socket is still descriptor 3. */
#include <sys/socket.h>
#include <unistd.h>

static int connection = 3;

void directory_reconnect(void) {
    close(connection);
    connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
}
