// Numbered execs from many workers at once: swarm EXECS WORKERS. In C, because it makes few other calls.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void work(const char *program, int first, int execs, int workers) {
    for (int number = first; number < execs; number += workers) {
        char text[16];
        snprintf(text, sizeof(text), "%d", number);
        if (vfork() == 0) {
            execl(program, "numbered", text, NULL);
            _exit(127);
        }
        wait(NULL);
    }
}

int main(int count, char **arguments) {
    if (strcmp(arguments[0], "numbered") == 0)
        return 0;
    int execs = atoi(arguments[1]), workers = atoi(arguments[2]);
    for (int first = 0; first < workers; first++) {
        pid_t pid = fork();
        if (pid == 0) {
            work(arguments[0], first, execs, workers);
            _exit(0);
        }
        printf("{\"worker\": %d}\n", pid);
    }
    while (wait(NULL) > 0) {
    }
    return 0;
}
