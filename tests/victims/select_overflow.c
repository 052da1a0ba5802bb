/* Workers put fd 1500 in an fd_set, which glibc aborts. The twin's fd is 900. */
#define _FORTIFY_SOURCE 2
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int fd = strcmp(argv[1], "sick") ? 900 : 1500;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){2000, 2000});
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	puts("ready");
	fflush(stdout);
	for (;;) {
		if (fork() == 0) {
			fd_set set;
			dup2(1, 2);
			dup2(0, fd);
			FD_ZERO(&set);
			FD_SET(fd, &set);
			_exit(select(fd + 1, &set, NULL, NULL, NULL) != 1);
		}
		wait(NULL);
		usleep(200000);
	}
}
