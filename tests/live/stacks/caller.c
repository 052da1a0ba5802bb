/* Calls into the library named by its argument each time a line arrives. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    char line[8];
    puts("ready");
    fflush(stdout);
    while (fgets(line, sizeof line, stdin)) {
        void (*entry)(void) = dlsym(dlopen(argv[1], RTLD_NOW), "plugin_entry");
        entry();
    }
    return 0;
}
