/* busy THREADS CALLS: each thread makes that many getppid calls, and a tenth as many that fail. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *work(void *calls)
{
    for (long n = 0; n < (long)calls; n++) {
        syscall(SYS_getppid);
        if (n % 10 == 0)
            syscall(SYS_fchdir, -1);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[16];
    int count = argc == 3 ? atoi(argv[1]) : 0;
    for (int n = 0; n < count; n++)
        pthread_create(&threads[n], NULL, work, (void *)atol(argv[2]));
    for (int n = 0; n < count; n++)
        pthread_join(threads[n], NULL);
    return 0;
}
