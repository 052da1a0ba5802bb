/* Two workers take two locks. Sick: in opposite orders. Healthy: they idle as a pool does, one on
 * a condition and one behind a lock whose holder waits for input.
 * With "forked", a child wants a lock that was held by a thread that fork left behind. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t holding;
static int sick;

static void *worker(void *first) {
    long mine = (long)first;
    if (sick || mine == 0)
        pthread_mutex_lock(&locks[mine]);
    pthread_barrier_wait(&holding);
    if (!sick && mine == 0)
        pthread_cond_wait(&work, &locks[0]);
    pthread_mutex_lock(&locks[sick ? !mine : 1]);
    return NULL;
}

int main(int count, char **arguments) {
    pthread_t threads[2];
    sick = strcmp(arguments[1], "healthy");
    pthread_barrier_init(&holding, NULL, 3);
    if (!sick)
        pthread_mutex_lock(&locks[1]);
    for (long i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, worker, (void *)i);
    pthread_barrier_wait(&holding);
    if (!strcmp(arguments[1], "forked") && fork() == 0) {
        printf("%d\n", getpid());
        fflush(stdout);
        pthread_mutex_lock(&locks[0]);
    }
    if (strcmp(arguments[1], "forked"))
        puts("ready");
    fflush(stdout);
    if (!strcmp(arguments[1], "sick"))
        pthread_join(threads[0], NULL);
    for (;;)
        usleep(10000);
}
