/* A lookup, three calls deep, closes the log and takes its number. The twin's leaves it alone. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int sick;

__attribute__((noinline)) int drop_descriptor(int fd)
{
    return sick && close(fd) == 0;
}

__attribute__((noinline)) int reconnect(int fd)
{
    drop_descriptor(fd);
    return socket(AF_UNIX, SOCK_DGRAM, 0);
}

__attribute__((noinline)) int look_up_user(int fd)
{
    int connection = reconnect(fd);
    usleep(10000);
    return connection;
}

int main(int count, char **arguments)
{
    static const char line[] = "2024-05-01 10:00:00 job 7 ended\n";
    sick = !strcmp(arguments[1], "sick");
    puts("ready");
    fflush(stdout);
    for (;;) {
        int log = open("daemon.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
        write(log, line, sizeof line - 1);
        usleep(300000);
        int connection = look_up_user(log);
        write(log, line, sizeof line - 1);
        close(connection);
        if (!sick)
            close(log);
    }
}
