/* Closes every number below a limit of a billion. The twin's limit is 1024. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int limit = strcmp(argv[1], "sick") ? 1024 : 1073741816;
	puts("ready");
	fflush(stdout);
	for (;;) {
		for (int fd = limit - 1; fd > 2; fd--)
			close(fd);
		usleep(200000);
	}
}
