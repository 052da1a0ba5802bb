/* Opens, stats, reads and closes a file for ever, and keeps its number of calls in that file. */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    volatile uint64_t *calls = mmap(0, 8, PROT_WRITE, MAP_SHARED, open(argv[argc - 1], O_RDWR), 0);
    char data[64];
    struct stat status;
    for (;; *calls += 4) {
        int fd = open(argv[argc - 1], O_RDONLY);
        if (fstat(fd, &status) || read(fd, data, sizeof data) < 0 || close(fd))
            return 1;
    }
}
