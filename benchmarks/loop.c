// loop ROUNDS FILES: opens, reads and closes files/0 to files/FILES-1 in turn. With no files, it only makes
// the cheapest system call there is.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
    long rounds = atol(argv[1]), files = atol(argv[2]);
    char name[32], buffer[64];
    for (long round = 0; round < rounds; round++) {
        if (!files) {
            syscall(SYS_getppid);
            continue;
        }
        snprintf(name, sizeof(name), "files/%ld", round % files);
        int fd = open(name, O_RDONLY);
        if (read(fd, buffer, sizeof(buffer)) < 0)
            return 1;
        close(fd);
    }
    return 0;
}
