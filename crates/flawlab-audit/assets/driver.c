/* Runs a harness on one input, and holds the oracles that no sanitizer has. */
#include "flawlab.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define WEAK __attribute__((weak))
#define MOST_LENT 32

WEAK int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
WEAK void __lsan_ignore_object(const void *memory);

/* Descriptors and streams that were lent to the harness, and end with its call. */
static struct { int descriptor; FILE *stream; } lent[MOST_LENT];
static int lent_count;

static void fire(const char *kind, const char *detail) {
    int report = open("/oracle/report.driver", O_WRONLY | O_CREAT | O_APPEND, 0600);
    dprintf(report, "flawlab: %s%s\n", kind, detail);
#ifdef FLAWLAB_SEARCH
    abort();
#endif
    _exit(1);
}

void flawlab_expect(int holds, const char *property) {
    if (!holds) fire("violated: ", property);
}

void flawlab_keep(const void *memory) {
    if (__lsan_ignore_object) __lsan_ignore_object(memory);
}

void *flawlab_bytes(const void *data, size_t size) {
    void *copy = malloc(size);
    return size ? memcpy(copy, data, size) : copy;
}

char *flawlab_string(const void *data, size_t size) {
    /* Past an earlier terminator, a read would go unseen. */
    size_t length = size ? strnlen(data, size) : 0;
    char *copy = calloc(length + 1, 1);
    return length ? memcpy(copy, data, length) : copy;
}

static int lend(int descriptor, FILE *stream) {
    if (descriptor < 0 || lent_count == MOST_LENT) abort();
    lent[lent_count].descriptor = descriptor;
    lent[lent_count++].stream = stream;
    return descriptor;
}

int flawlab_socket(const void *data, size_t size) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0) abort();
    if (size) (void)!write(ends[1], data, size);
    shutdown(lend(ends[1], NULL), SHUT_WR);
    return lend(ends[0], NULL);
}

FILE *flawlab_stream(const void *data, size_t size) {
    FILE *stream = tmpfile();
    lend(stream ? fileno(stream) : -1, stream);
    if (size) fwrite(data, 1, size, stream);
    rewind(stream);
    return stream;
}

static int open_descriptors(void) {
    int count = 0;
#ifdef FLAWLAB_RESOURCE
    for (int descriptor = 0; descriptor < 128; descriptor++) count += fcntl(descriptor, F_GETFD) >= 0;
#endif
    return count;
}

static void call(int (*harness)(const uint8_t *, size_t), const uint8_t *data, size_t size) {
    int before = open_descriptors();
    signal(SIGPIPE, SIG_IGN);
    harness(data, size);
    while (lent_count > 0) {
        int descriptor = lent[--lent_count].descriptor;
        if (fcntl(descriptor, F_GETFD) < 0) continue;
        if (lent[lent_count].stream) fclose(lent[lent_count].stream);
        else close(descriptor);
    }
    if (open_descriptors() > before) fire("descriptors left open", "");
}

#ifdef FLAWLAB_SEARCH
int __real_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void flawlab_focus(const uint8_t *data, size_t size);

/* libFuzzer starts with the empty input, so a fault on that one would end every search. */
int __wrap_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size) call(__real_LLVMFuzzerTestOneInput, data, size);
    flawlab_focus(data, size);
    return 0;
}
#else
WEAK int main(void) {
    struct stat status;
    int file = open("/input", O_RDONLY);
    if (!LLVMFuzzerTestOneInput || file < 0 || fstat(file, &status) != 0) return 126;
    uint8_t *data = malloc(status.st_size);
    if (read(file, data, status.st_size) != status.st_size) return 126;
    close(file);
    call(LLVMFuzzerTestOneInput, data, status.st_size);
    free(data);
    return 0;
}
#endif
