/* Linked into each program by repair_safety.py, with --wrap for each function here.
 *
 * FAIL_AT=N makes the program's Nth allocation or fopen fail. EMPTY_IS_NULL makes an allocation of
 * 0 bytes give NULL, as the standard allows. The clock stands still, so that runs can be compared.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
char *__real_strdup(const char *text);
FILE *__real_fopen(const char *path, const char *mode);

static int fails(int is_empty) {
    static int calls;
    const char *chosen = getenv("FAIL_AT");
    if (chosen != NULL && ++calls == atoi(chosen)) {
        errno = ENOMEM;
        return 1;
    }
    return is_empty && getenv("EMPTY_IS_NULL") != NULL;
}

void *__wrap_malloc(size_t size) {
    return fails(size == 0) ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails(count == 0 || size == 0) ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size) {
    return size != 0 && fails(0) ? NULL : __real_realloc(old, size);
}

char *__wrap_strdup(const char *text) {
    return fails(0) ? NULL : __real_strdup(text);
}

FILE *__wrap_fopen(const char *path, const char *mode) {
    return fails(0) ? NULL : __real_fopen(path, mode);
}

time_t __wrap_time(time_t *now) {
    if (now != NULL) {
        *now = 1;
    }
    return 1;
}
