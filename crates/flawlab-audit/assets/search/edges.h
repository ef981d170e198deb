/* The compiler's tables of edges: a counter for each, and its address with a flag for a function's first. */
#include <stddef.h>
#include <stdint.h>

struct edge { uintptr_t address, is_entry; };
extern uint8_t __start___sancov_cntrs[], __stop___sancov_cntrs[];
extern const struct edge __start___sancov_pcs[];

#define COUNTERS __start___sancov_cntrs
#define EDGES __start___sancov_pcs
#define EDGE_COUNT ((size_t)(__stop___sancov_cntrs - __start___sancov_cntrs))

/* `nm` gives addresses as they are before loading, so they are passed on as distances from this function. */
void flawlab_expect(int holds, const char *property);
#define DISTANCE(edge) ((long)(EDGES[edge].address - (uintptr_t)flawlab_expect))
