#ifndef __cplusplus
/* A C99 inline function has no code of its own without this. */
extern __typeof__(FLAWLAB_FUNCTION) FLAWLAB_FUNCTION;
#endif

#define FLAWLAB_ROOM 65536
#define FLAWLAB_IS_PLAIN(value) \
    typedef char FLAWLAB_NAME(is_no_plain_number_, __LINE__)[(1 << __builtin_classify_type(value)) & 0x11f ? 1 : -1]
#define FLAWLAB_NAME(a, b) FLAWLAB_JOIN(a, b)
#define FLAWLAB_JOIN(a, b) a##b

/* Numbers come from the input's end, and pieces from its start. */
static const uint8_t *flawlab_next;
static size_t flawlab_left;

static uint64_t flawlab_number(size_t bytes) {
    uint64_t number = 0;
    for (size_t i = 0; i < bytes && i < 8 && flawlab_left; i++)
        number |= (uint64_t)flawlab_next[--flawlab_left] << 8 * i;
    return number;
}

static const uint8_t *flawlab_piece(int is_last, size_t *size) {
    size_t wanted = is_last ? flawlab_left : flawlab_number(2);
    *size = wanted % (flawlab_left + 1);
    flawlab_left -= *size;
    return (flawlab_next += *size) - *size;
}

static void *flawlab_block(size_t room, const uint8_t *data, size_t size) {
    void *block = __builtin_calloc(room, 1);
    return size && room ? __builtin_memcpy(block, data, size < room ? size : room) : block;
}
