/* Keeps libFuzzer on the audited function, whose place is in FLAWLAB_FOCUS. */
#include "edges.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_EDGES 8192

static size_t edges[MOST_EDGES], count;

/* Several functions can have its name, and all are taken. */
static void find_edges(void) {
    char *next = getenv("FLAWLAB_FOCUS"), *end;
    for (long place; next && (place = strtol(next, &end, 10), end != next); next = end) {
        int is_inside = 0;
        for (size_t at = 0; at < EDGE_COUNT && count < MOST_EDGES; at++) {
            if (EDGES[at].is_entry) is_inside = DISTANCE(at) == place;
            if (is_inside) edges[count++] = at;
        }
    }
}

/* Called after each input. One that runs new code of the function is saved under a name that sorts
   first, the furthest foremost. Once any has entered it, libFuzzer sees no edge of those that do not. */
void flawlab_focus(const uint8_t *data, size_t size) {
    static char has_run[MOST_EDGES];
    static int is_ready, total;
    if (!is_ready++) find_edges();
    int before = total, has_entered = 0;
    for (size_t at = 0; at < count; at++) {
        if (!COUNTERS[edges[at]]) continue;
        has_entered = 1;
        total += !has_run[at];
        has_run[at] = 1;
    }
    if (total > before) {
        char name[64];
        snprintf(name, sizeof name, "/corpus/+%04d", MOST_EDGES - total);
        int file = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
        (void)!write(file, data, size);
        close(file);
    }
    if (total && !has_entered) memset(COUNTERS, 0, EDGE_COUNT);
}

/* ASan calls this before it reports. A fault that comes before the function cannot be a witness. */
void __asan_on_error(void) {
    int has_entered = 0;
    for (size_t at = 0; at < count; at++) has_entered |= COUNTERS[edges[at]];
    if (count && !has_entered) close(open("/oracle/before-function", O_WRONLY | O_CREAT, 0600));
}
