/* Walks a list for each request. Sick: the list is a circle. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct job { struct job *volatile next; };

__attribute__((noinline)) void find_last_job(struct job *job) {
    while (job->next)
        job = job->next;
}

int main(int count, char **arguments) {
    static struct job jobs[100000];
    for (int i = 1; i < 100000; i++)
        jobs[i - 1].next = &jobs[i];
    if (!strcmp(arguments[1], "sick"))
        jobs[99999].next = jobs;
    puts("ready");
    fflush(stdout);
    for (;; usleep(10000))
        find_last_job(jobs);
}
