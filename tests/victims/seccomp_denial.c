/* Starts threads under a filter that refuses clone3. Healthy: with ENOSYS, so libc falls back. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *work(void *nothing) { return nothing; }

int main(int count, char **arguments) {
    int error = strcmp(arguments[1], "sick") ? ENOSYS : EPERM;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, rules};
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        return 1;
    puts("ready");
    fflush(stdout);
    for (pthread_t thread;; usleep(20000))
        if (pthread_create(&thread, NULL, work, NULL) == 0)
            pthread_join(thread, NULL);
}
