/* Lets libFuzzer run a program's `main` again and again in one process. What it finds is always run
   again in a process of its own, so a mistake here can only cost time. */
#ifdef FLAWLAB_MARK

/* The project's objects are linked between two copies of these, and so are its variables. */
#define JOIN(kind, mark) flawlab_##kind##_##mark
#define NAME(kind, mark) JOIN(kind, mark)
char NAME(data, FLAWLAB_MARK) = 1, NAME(zeroed, FLAWLAB_MARK) = 0, NAME(common, FLAWLAB_MARK);

#else

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOST_ARGUMENTS 64
#define INPUT "/tmp/input"
#define OUTPUT "/tmp/output"

extern char **environ;
extern char flawlab_data_first, flawlab_zeroed_first, flawlab_common_first;
extern char flawlab_data_last, flawlab_zeroed_last, flawlab_common_last;
int flawlab_program(int count, char **arguments, char **environment);
void __real_exit(int status);

static jmp_buf ended;
static int is_running;

void __wrap_exit(int status) {
    if (is_running) longjmp(ended, 1);
    __real_exit(status);
}

/* A sanitizer would check `memcpy`, and the gaps between variables are poisoned. */
static void copy(volatile char *to, const volatile char *from, size_t size) {
    typedef uint64_t __attribute__((aligned(1))) word;
    size_t at = 0;
    for (; at + 8 <= size; at += 8) *(volatile word *)(to + at) = *(const volatile word *)(from + at);
    for (; at < size; at++) to[at] = from[at];
}

/* Gives the project's variables the values that they had at the first call. */
static void reset_variables(void) {
    static char *saved[3];
    char *first[] = {&flawlab_data_first, &flawlab_zeroed_first, &flawlab_common_first};
    char *last[] = {&flawlab_data_last, &flawlab_zeroed_last, &flawlab_common_last};
    for (int at = 0; at < 3; at++) {
        size_t size = last[at] > first[at] ? last[at] - first[at] : 0;
        if (saved[at]) copy(first[at], saved[at], size);
        else copy(saved[at] = malloc(size + 1), first[at], size);
    }
}

/* The arguments are in FLAWLAB_ARGUMENTS, with tabs between them. A program may write to them. */
static int read_arguments(char **arguments) {
    static char text[4096];
    int count = 0;
    snprintf(text, sizeof text, "/out/harness\t%s", getenv("FLAWLAB_ARGUMENTS"));
    for (char *word = strtok(text, "\t"); word && count < MOST_ARGUMENTS; word = strtok(NULL, "\t")) {
        char *input = strstr(word, INPUT ".");
        if (input) (void)!symlink(INPUT, input);
        if (strncmp(word, OUTPUT, strlen(OUTPUT)) == 0) unlink(word);
        arguments[count++] = word;
    }
    arguments[count] = NULL;
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char *arguments[MOST_ARGUMENTS + 1];
    struct rlimit largest = {64 << 20, 64 << 20};
    setrlimit(RLIMIT_FSIZE, &largest);
    signal(SIGXFSZ, SIG_IGN);

    int file = open(INPUT, O_WRONLY | O_CREAT, 0600);
    if (file < 0 || write(file, data, size) != size || ftruncate(file, size) != 0) {
        /* The program has done something to its input, and the next run gets a new file. */
        unlink(INPUT);
    }
    close(file);
    if (!freopen(INPUT, "rb", stdin)) return 0;
    int first_free = dup(0);
    close(first_free);

    int count = read_arguments(arguments);
    reset_variables();
    optind = 1, optarg = NULL;
    is_running = 1;
    if (!setjmp(ended)) flawlab_program(count, arguments, environ);
    is_running = 0;
    for (int left_open = first_free; left_open < first_free + 8; left_open++) close(left_open);
    return 0;
}
#endif
