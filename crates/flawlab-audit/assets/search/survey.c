/* Runs a program once for each line of stdin, and prints which of its functions ran.

   A line has the path of an input, a tab, and the arguments. The answer is a line with two digits, and then
   `place:edges` for each function. The first digit is 1 after a fault, and 2 if the run was stopped. The
   second says whether it read its input. */
#include "edges.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LARGEST_INPUT (1 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void __sanitizer_set_death_callback(void (*callback)(void));

/* The child leaves its counters here, after the first digit of its answer. */
static volatile uint8_t *shared;

static void leave(void) {
    for (size_t at = 0; at < EDGE_COUNT; at++) shared[at + 1] = COUNTERS[at];
    _exit(0);
}

static void leave_on_signal(int number) {
    shared[0] = 2;
    leave();
}

static void leave_on_fault(void) {
    shared[0] = 1;
    leave();
}

static void run(const char *path, const char *arguments) {
    static uint8_t bytes[LARGEST_INPUT];
    int nowhere = open("/dev/null", O_RDWR), file = open(path, O_RDONLY);
    ssize_t size = read(file, bytes, sizeof bytes);
    close(file);
    for (int stream = 0; stream < 3; stream++) dup2(nowhere, stream);
    setenv("FLAWLAB_ARGUMENTS", arguments, 1);
    __sanitizer_set_death_callback(leave_on_fault);
    atexit(leave);
    signal(SIGALRM, leave_on_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300000}, NULL);
    if (size >= 0) LLVMFuzzerTestOneInput(memcpy(malloc(size + 1), bytes, size), size);
    leave();
}

/* The argument is the seconds after which the remaining lines are left unanswered. */
int main(int count, char **arguments) {
    static char lines[1 << 20];
    time_t end = time(NULL) + atol(arguments[1]);
    shared = mmap(NULL, EDGE_COUNT + 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int readings = inotify_init1(IN_NONBLOCK);
    if (read(0, lines, sizeof lines - 1) < 0) return 1;
    for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && *line && time(NULL) < end;) {
        const char *path = strsep(&line, "\t");
        memset((void *)shared, 0, EDGE_COUNT + 1);
        close(open("/tmp/input", O_WRONLY | O_CREAT, 0600));
        inotify_add_watch(readings, "/tmp/input", IN_ACCESS);
        fflush(stdout);
        pid_t child = fork();
        if (child == 0) run(path, line ? line : "");
        /* A program may catch the timer's signal. */
        for (int waited = 0; waitpid(child, NULL, WNOHANG) == 0; waited++) {
            if (waited == 2000) kill(child, SIGKILL);
            usleep(500);
        }
        struct inotify_event event;
        int has_read = 0;
        while (read(readings, &event, sizeof event) > 0) has_read |= (event.mask & IN_ACCESS) != 0;
        printf("%d%d", shared[0], has_read);
        for (size_t first = 0, next; first < EDGE_COUNT; first = next) {
            int run_edges = shared[first + 1] != 0;
            for (next = first + 1; next < EDGE_COUNT && !EDGES[next].is_entry; next++)
                run_edges += shared[next + 1] != 0;
            if (run_edges) printf(" %ld:%d", DISTANCE(first), run_edges);
        }
        putchar('\n');
    }
    return 0;
}
