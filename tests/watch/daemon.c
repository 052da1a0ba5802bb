/* A daemon that logs ten times a second. With `busy` it opens, reads and closes a file in between.
 * USR1 makes it use its directory library, USR2 stop or resume logging, HUP reopen its log, and QUIT execute
 * itself again. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void directory_reconnect(void);

static volatile sig_atomic_t asked[NSIG];

static void ask(int number) { asked[number] = 1; }

static int was_asked(int number) { return asked[number] && asked[number]--; }

static int open_log(void) { return open("daemon.log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600); }

static long tenths(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 10 + now.tv_nsec / 100000000;
}

static void work(void) {
    char data[64];
    struct stat status;
    int fd = open("work", O_RDONLY);
    fstat(fd, &status);
    (void)!read(fd, data, sizeof data);
    close(fd);
}

int main(int argc, char **argv) {
    int busy = argc > 1 && !strcmp(argv[1], "busy"), log = open_log(), logging = 1;
    int signals[] = {SIGUSR1, SIGUSR2, SIGHUP, SIGQUIT};
    for (int i = 0; i < 4; i++)
        signal(signals[i], ask);
    signal(SIGPIPE, SIG_IGN);
    puts("ready");
    fflush(stdout);
    for (;;) {
        for (long began = tenths(); tenths() == began;)
            busy ? work() : (void)usleep(100000);
        if (logging)
            dprintf(log, "2026-01-05 10:00:00 polled the jobs\n");
        if (was_asked(SIGUSR1))
            directory_reconnect();
        if (was_asked(SIGUSR2))
            logging = !logging;
        if (was_asked(SIGHUP)) {
            close(log);
            log = open_log();
            logging = 1;
        }
        if (was_asked(SIGQUIT))
            execv(argv[0], argv);
    }
}
