/* Records which function calls which, and supports the checks of an entry's arguments. It is
   compiled without instrumentation, and linked with ASan. */
#include "trace.h"

#include <fcntl.h>
#include <sanitizer/allocator_interface.h>
#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SLOTS (1 << 17)
#define DEEPEST 2048
#define MOST_BLOCKS 8192
#define MOST_BUFFERS 64
#define HASHED_BYTES 4096

/* The instrumented calls that are under way. Frames are kept because longjmp skips the exits. */
static __thread struct { uintptr_t function, frame; } stack[DEEPEST];
static __thread int depth, entry_depth, is_busy;

/* Memory that the project has allocated or was given, as it was when an entry last returned. */
static struct block { const char *start; size_t size; uint64_t hash; } blocks[MOST_BLOCKS];
static int block_count;
static char blocks_lock, calls_lock;

static struct { const void *start; int is_indexed; const char *text; } buffers[MOST_BUFFERS];
static unsigned buffer_count;

static void lock(char *flag) { while (__atomic_test_and_set(flag, __ATOMIC_ACQUIRE)) {} }
static void unlock(char *flag) { __atomic_clear(flag, __ATOMIC_RELEASE); }

void flawlab_note(const char *kind, const char *text) {
    char line[4096];
    int length = snprintf(line, sizeof line, "%s\t%.4000s\n", kind, text);
    /* It is opened each time, since the program may close or count its descriptors. */
    int file = open("/trace/trace", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (file < 0) return;
    (void)!write(file, line, length);
    close(file);
}

/* The mark of a pair of addresses, which is 0 at first. */
static char *mark(uintptr_t first, uintptr_t second) {
    static struct { uintptr_t first, second; char mark; } table[SLOTS];
    size_t at = (first * 31 + second) * 0x9e3779b97f4a7c15u >> 47;
    for (int tried = 0; tried < SLOTS; tried++, at = (at + 1) % SLOTS) {
        if (!table[at].second) table[at].first = first, table[at].second = second;
        if (table[at].first == first && table[at].second == second) return &table[at].mark;
    }
    flawlab_note("overflow", "");
    _exit(125);
}

/* Inline functions of the system's headers are left out, so their callers stand for them. */
static int is_traced(uintptr_t function) {
    enum { TRACED = 1, SYSTEM };
    char *known = mark(1, function), place[3000], line[3100];
    if (!*known) {
        __sanitizer_symbolize_pc((void *)(function + 1), "%s\t%l\t%f", place, sizeof place);
        *known = place[0] == '/' && strncmp(place, "/usr/", 5) != 0 ? TRACED : SYSTEM;
        snprintf(line, sizeof line, "%lx\t%s", (unsigned long)function, place);
        if (*known == TRACED) flawlab_note("function", line);
    }
    return *known == TRACED;
}

static uint64_t hash(const struct block *block) {
    uint64_t sum = 0;
    for (size_t at = 0; at < block->size && at < HASHED_BYTES; at++)
        sum = (sum ^ (unsigned char)block->start[at]) * 0x100000001b3u + 1;
    return sum;
}

static void unwind(uintptr_t frame) {
    while (depth > 0 && stack[depth - 1].frame <= frame) depth--;
    if (depth >= entry_depth) return;
    entry_depth = 0;
    lock(&blocks_lock);
    for (int at = 0; at < block_count; at++) blocks[at].hash = hash(&blocks[at]);
    unlock(&blocks_lock);
}

void __cyg_profile_func_enter(void *address, void *site) {
    uintptr_t function = (uintptr_t)address, frame = (uintptr_t)__builtin_frame_address(1);
    if (is_busy) return;
    is_busy = 1;
    unwind(frame);
    lock(&calls_lock);
    if (is_traced(function)) {
        uintptr_t caller = depth ? stack[depth - 1].function : 0;
        char *seen = mark(caller, function), line[64];
        if (!*seen) {
            *seen = 1;
            snprintf(line, sizeof line, "%lx\t%lx", (unsigned long)caller, (unsigned long)function);
            flawlab_note("call", line);
        }
        if (depth < DEEPEST) stack[depth].function = function, stack[depth++].frame = frame;
    }
    unlock(&calls_lock);
    is_busy = 0;
}

void __cyg_profile_func_exit(void *address, void *site) {
    if (!is_busy) unwind((uintptr_t)__builtin_frame_address(1));
}

int flawlab_enter(void) {
    if (entry_depth) return 0;
    entry_depth = depth;
    return 1;
}

static struct block *find_block(const void *start) {
    for (int at = block_count - 1; at >= 0; at--)
        if (blocks[at].start == start) return &blocks[at];
    return NULL;
}

static void add_block(const void *start, size_t size) {
    if (block_count < MOST_BLOCKS) blocks[block_count++] = (struct block){start, size, 0};
}

void __sanitizer_malloc_hook(const volatile void *start, size_t size) {
    if (!entry_depth || is_busy) return;
    lock(&blocks_lock);
    add_block((const void *)start, size);
    unlock(&blocks_lock);
}

void __sanitizer_free_hook(const volatile void *start) {
    lock(&blocks_lock);
    struct block *block = find_block((const void *)start);
    if (block) *block = blocks[--block_count];
    unlock(&blocks_lock);
}

/* The allocation or variable at or beside an address. */
struct region { const char *kind; char name[128]; void *start; size_t size; };

static struct region locate(const volatile void *address) {
    struct region region = {0};
    region.kind = __asan_locate_address((void *)address, region.name, sizeof region.name,
                                        &region.start, &region.size);
    return region;
}

static void add_buffer(const volatile void *start, int is_indexed, const char *text) {
    unsigned at = buffer_count++ % MOST_BUFFERS;
    buffers[at].start = locate(start).start;
    buffers[at].is_indexed = is_indexed;
    buffers[at].text = text;
}

int flawlab_has_room(const volatile void *start, unsigned long count, unsigned long size) {
    unsigned long bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes >> 36 || (bytes && !start)) return 0;
    for (unsigned long at = 0; at < bytes; at += 4096)
        if (__asan_region_is_poisoned((char *)start + at, bytes - at < 4096 ? bytes - at : 4096)) return 0;
    if (start) add_buffer(start, 0, NULL);
    return 1;
}

unsigned long flawlab_length(const volatile void *start) {
    const volatile char *text = start;
    unsigned long length = 0;
    while (text && !__asan_address_is_poisoned(text + length) && text[length]) length++;
    return length;
}

int flawlab_is_string(const volatile void *start) {
    return !__asan_address_is_poisoned((const volatile char *)start + flawlab_length(start));
}

int flawlab_is_live(const volatile void *start) { return !__asan_address_is_poisoned(start); }

void flawlab_unsized(const volatile void *start, int is_indexed, const char *text) {
    if (start) add_buffer(start, is_indexed, text);
}

int flawlab_object(const volatile void *start, int may_be_new, const char *text) {
    if (!start) return 0;
    struct region region = locate(start);
    lock(&blocks_lock);
    struct block *block = find_block(region.start);
    int is_changed = block && block->hash != hash(block);
    int is_new = !block && block_count < MOST_BLOCKS;
    if (is_new && region.start) add_block(region.start, region.size);
    unlock(&blocks_lock);
    if (may_be_new) return is_new;
    if (is_new && strcmp(region.kind, "global") == 0) flawlab_note("global", region.name);
    else if (is_new) flawlab_note("foreign", text);
    else if (is_changed) flawlab_note("changed", text);
    return is_new;
}

int flawlab_was_released(const volatile void *object, int is_released_now) {
    static const volatile void *released[MOST_BUFFERS];
    static unsigned count;
    int was_released = 0;
    lock(&blocks_lock);
    for (unsigned at = 0; object && at < MOST_BUFFERS; at++)
        if (released[at] == object) released[at] = NULL, was_released = 1;
    if (is_released_now) released[count++ % MOST_BUFFERS] = object;
    unlock(&blocks_lock);
    return was_released;
}

static int has_size(const void *start) {
    for (unsigned at = 0; at < MOST_BUFFERS; at++)
        if (buffers[at].start == start && !buffers[at].text) return 1;
    return 0;
}

/* ASan calls this when it dies. A far index lands anywhere, so it cannot be told whose it was. */
static void blame_buffers(void) {
    is_busy = 1;
    if (__asan_report_present() && strstr(__asan_get_report_description(), "free")) return;
    int is_located = __asan_report_present() && __asan_get_report_address();
    struct region region = is_located ? locate(__asan_get_report_address()) : (struct region){""};
    int is_elsewhere = strcmp(region.kind, "stack") == 0 || strcmp(region.kind, "global") == 0;
    for (unsigned at = 0; at < MOST_BUFFERS; at++) {
        if (!buffers[at].text || (buffers[at].start && has_size(buffers[at].start))) continue;
        if ((region.start && buffers[at].start == region.start) || (buffers[at].is_indexed && !is_elsewhere))
            flawlab_note("unsized", buffers[at].text);
    }
}

__attribute__((constructor)) static void begin(void) { __sanitizer_set_death_callback(blame_buffers); }
