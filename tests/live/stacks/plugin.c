/* Stops its process inside libc, two functions deep. */
#include <signal.h>
#include <unistd.h>

static volatile int calls; /* counted afterwards, so that no call is a tail call */

__attribute__((noinline)) static void private_step(void) {
    kill(getpid(), SIGSTOP);
    calls++;
}

void plugin_entry(void) {
    private_step();
    calls++;
}
