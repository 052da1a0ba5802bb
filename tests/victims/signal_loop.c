/* Its SIGSEGV handler returns to the fault. The twin's repairs it first, as a JVM's does. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *page;
static int sick;

static void handle(int number)
{
	if (!sick)
		mprotect(page, 4096, PROT_WRITE);
}

int main(int argc, char **argv)
{
	sick = !strcmp(argv[1], "sick");
	page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, handle);
	puts("ready");
	fflush(stdout);
	for (;;) {
		*(volatile char *)page = 1;
		mprotect(page, 4096, PROT_NONE);
		usleep(10000);
	}
}
