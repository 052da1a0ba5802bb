/* Converts times in a hot loop with TZ unset. The twin does so once for each log line. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int conversions = strcmp(argv[1], "sick") ? 1 : 300;
	int log = open("daemon.log", O_WRONLY | O_CREAT, 0600);
	unsetenv("TZ");
	puts("ready");
	fflush(stdout);
	for (;;) {
		time_t now = time(NULL);
		for (int i = 0; i < conversions; i++)
			localtime(&now);
		dprintf(log, "tick\n");
		usleep(20000);
	}
}
