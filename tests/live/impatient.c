/* An event loop that gives up at an EINTR. It bears the first argv[1] of them.
   argv[2], if given, is what it waits in: "socket", "sigwait", or "thread" for epoll in a thread. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static int patience;
static const char *kind;

static void on_signal(int number) { (void)number; }

static void *loop(void *unused) {
    int pair[2], poller = -1;
    struct epoll_event event;
    struct timeval long_time = {1000, 0};
    sigset_t none;

    sigemptyset(&none);
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &long_time, sizeof long_time);
    if (strcmp(kind, "socket") && strcmp(kind, "sigwait"))
        poller = epoll_create1(0);
    do {
        puts("waiting");
        fflush(stdout);
        if (poller >= 0)
            epoll_wait(poller, &event, 1, -1);
        else if (!strcmp(kind, "socket"))
            read(pair[0], &event, 1);
        else
            sigwaitinfo(&none, NULL);
    } while (errno == EINTR && patience--);
    exit(1);
    return unused;
}

static void on_quit(int number) { _exit(number); }

int main(int count, char **arguments) {
    pthread_t thread;

    patience = atoi(arguments[1]);
    kind = count > 2 ? arguments[2] : "epoll";
    signal(SIGUSR1, on_signal);
    signal(SIGUSR2, SIG_IGN);
    signal(SIGQUIT, on_quit);
    if (strcmp(kind, "thread"))
        loop(NULL);
    pthread_create(&thread, NULL, loop, NULL);
    for (;;)
        pause();
}
