//// a macro captures a local
#define BUMP() (hits += 2)
int run(int rounds) {
    int hits = 0;
    while (rounds--)
        BUMP(); // it uses hits
    return hits;
}
int main(void) { printf("%d\n", run(3)); }
//// a macro turns its argument into a string
#define SHOW(e) printf("%s=%d\n", #e, e)
void show(int apples, int pears) {
    int plums = pears + 1;
    SHOW(apples+plums);
    SHOW(apples  +  1);
}
int main(void) { show(1, 2); }
//// stringifying through a second macro
#define TEXT(e) #e
#define NAME_OF(e) TEXT(e)
void label(int speed, int other) {
    printf("%s %d\n", NAME_OF(speed), speed + other);
}
int main(void) { label(3, 4); }
//// a macro pastes a variable's name together
#define SLOT(n) slot_##n
int slots(void) {
    int slot_1 = 4, slot_2 = 5;
    return SLOT(1) * SLOT(2);
}
int main(void) { int result = slots(); printf("%d\n", result); }
//// a macro pastes a function's name together
#define CALL(name) do_##name()
int do_work(void) { return 6; }
int main(void) { printf("%d\n", CALL(work)); }
//// a macro takes a member's name
struct pair { int left, right; };
#define GET(p, member) ((p).member)
int sides(int left, int bonus) {
    struct pair both = { 1, 2 };
    return GET(both, left) + left + bonus;
}
int main(void) { printf("%d\n", sides(10, 100)); }
//// offsetof
#include <stddef.h>
struct record { char kind; int length; };
int where(int length, int base) {
    return offsetof(struct record, length) + length + base;
}
int main(void) { printf("%d\n", where(1, 20)); }
//// offsetof with a typedef and a path
#include <stddef.h>
typedef struct { long id; struct { int a, b; } inner; } entry;
int inner_offset(int inner, int base) {
    return offsetof(entry, inner.b) + inner + base;
}
int main(void) { printf("%d\n", inner_offset(1, 100)); }
//// container_of
#include <stddef.h>
#define container_of(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))
struct item { int id, link; };
int owner_id(int *link) {
    struct item *item = container_of(link, struct item, link);
    return item->id;
}
int main(void) { struct item it = {7, 0}; printf("%d\n", owner_id(&it.link)); }
//// the queue macros of a system header
#include <sys/queue.h>
struct job { int cost; SLIST_ENTRY(job) next; };
SLIST_HEAD(jobs, job);
int total(struct jobs *all) {
    struct job *job;
    int next = 0, sum = 0;
    SLIST_FOREACH(job, all, next) {
        sum += job->cost + next++;
    }
    return sum;
}
int main(void) {
    struct job one = {5}, two = {6};
    struct jobs all = {0};
    SLIST_INSERT_HEAD(&all, &one, next);
    SLIST_INSERT_HEAD(&all, &two, next);
    printf("%d\n", total(&all));
}
//// a loop macro with no braces
#define repeat(i, n) for (i = 0; i < (n); i++)
int k = 1000;
int grid(int rows) {
    int row, sum = 0;
    for (int k = 0; k < 2; k++)
        repeat(row, rows)
            sum += row + k;
    return sum + k;
}
int main(void) { printf("%d\n", grid(3)); }
//// a macro with no semicolon, before an assignment
#define LOCK locked++;
int locked, state;
void set(int to) {
    LOCK
    state = to;
}
int main(void) { set(4); printf("%d %d\n", locked, state); }
//// an empty macro before an assignment
#define TRACE
int level;
void raise_to(int to) { TRACE level = to; }
int main(void) { raise_to(9); printf("%d\n", level); }
//// macros for braces
#define BEGIN {
#define END }
int depth = 1;
int blocks(int extra) {
    BEGIN
    int depth = 50;
    extra += depth;
    END
    return depth + extra;
}
int main(void) { int result = blocks(2); printf("%d\n", result); }
//// a macro for else
#define otherwise else
int parity(int n) {
    int result;
    if (n % 2) result = 1;
    otherwise result = 2;
    return result;
}
int main(void) { printf("%d %d\n", parity(1), parity(2)); }
//// macros for a pair of blocks
#define TRY if (!failed)
#define CATCH else
int attempt(int failed, int value) {
    TRY {
        value += 1;
    }
    CATCH {
        value -= 1;
    }
    return value;
}
int main(void) { printf("%d %d\n", attempt(0, 5), attempt(1, 5)); }
//// a macro jumps to a label
#define CHECK(e) if ((status = (e)) < 0) goto fail
int steps(int first) {
    int status;
    CHECK(first);
    CHECK(first - 2);
    return 0;
fail:
    return status;
}
int main(void) { printf("%d %d\n", steps(1), steps(5)); }
//// a macro shares a variable's name
#define min(a, b) ((a) < (b) ? (a) : (b))
int lowest(int x, int y) {
    int min = min(x, y);
    return min;
}
int main(void) { printf("%d\n", lowest(4, 2)); }
//// a macro renames a variable
#define alias real
int aliased(int n) {
    int alias = n;
    real += 1;
    return alias;
}
int main(void) { printf("%d\n", aliased(1)); }
//// a macro defined inside the function
int inside(int base, int step) {
#define NEXT (base += 2)
    NEXT;
    step += NEXT;
#undef NEXT
    return step;
}
int main(void) { printf("%d\n", inside(1, 1)); }
//// a macro calls a function
int helper(int n) { return n + 1; }
#define INC(n) helper(n)
int other(int n) { return INC(INC(n)); }
int main(void) { printf("%d\n", other(1)); }
//// the function's own name
void speak(int times) {
    while (times--)
        puts(__func__);
}
int quiet(int n) { return n; }
int main(void) { speak(quiet(2)); }
//// the function's own name through a macro
#define LOG(text) printf("%s: %s\n", __FUNCTION__, text)
void work(const char *what) { LOG(what); }
int main(void) { work("ready"); }
//// line numbers
int line(int offset) {
    /* This comment
       has two lines. */
    // So has this one,
    // in a way.
    return __LINE__ + offset;
}
int main(void) { printf("%d\n", line(100)); }
//// line numbers through a macro
#define HERE() printf("%d\n", __LINE__)
void trace(int n) {
    if (n) // only sometimes
        HERE();
}
int main(void) { trace(1); }
//// assert
#include <assert.h>
int halve(int even) {
    assert(even % 2 == 0);
    return even / 2;
}
int main(void) { printf("%d\n", halve(10)); }
//// a declaration that is compiled out
int verbose = 3;
int noise(int base) {
#ifdef NEVER
    int verbose = 0;
#endif
    return verbose + base;
}
int main(void) { printf("%d\n", noise(1)); }
//// a declaration in each branch
int width(int n) {
#ifdef NEVER
    long cell = n;
#else
    short cell = n;
#endif
    return sizeof cell + cell;
}
int main(void) { printf("%d\n", width(1)); }
//// an unbraced body in each branch
int step = 100;
int branches(int n) {
    int sum = 0;
    for (int step = 0; step < n; step++)
#ifdef NEVER
        sum -= step;
#else
        sum += step;
#endif
    return sum;
}
int main(void) { printf("%d\n", branches(4)); }
//// an else inside a branch
int guarded(int n) {
    int result = 0;
#if 1
    if (n > 5)
        result = 1;
    else
#endif
    result = 2;
    return result;
}
int main(void) { printf("%d %d\n", guarded(9), guarded(0)); }
//// a brace in each branch
int limit(int n) {
#ifdef NEVER
    if (n > 1) {
#else
    if (n > 2) { /* the live one */
#endif
        n = 2;
    }
    return n;
}
int main(void) { printf("%d\n", limit(7)); }
//// a parameter that is compiled out
int extra = 8;
int optional(int n
#ifdef NEVER
    , int extra
#endif
) {
    return n + extra;
}
int main(void) { printf("%d\n", optional(1)); }
//// a body that starts with a directive
int first(int n) {
#if 0
    n = 0;
#endif
    return n + 1;
}
int main(void) { printf("%d\n", first(1)); }
//// a pragma before a loop
int unrolled(int n) {
    int sum = 0;
#pragma GCC unroll 2
    for (int i = 0; i < n; i++)
        sum += i;
    return sum;
}
int main(void) { printf("%d\n", unrolled(5)); }
//// comments inside directives
#define SUM(a, b) ((a) /* first
    second */ + (b))
#define ONE/**/(1)
#define TWO \
    /* nothing here */ \
    2
int summed(int n) { return SUM(n, ONE) + TWO; }
int main(void) { printf("%d\n", summed(4)); }
//// comments that keep tokens apart
int apart(int a, int b) {
    int/**/c = a -/**/-b;
    // This comment goes on \
    c = 0;
    return c /* a
    b */ + 1;
}
int main(void) { printf("%d\n", apart(1, 2)); }
//// continued lines
int joined(int n) {
    int m = n + \
        1; \
    m++;
    puts("one \
two");
    return m;
}
int main(void) { printf("%d\n", joined(1)); }
//// a list of names for two macros
#define FIELDS(X) X(red) X(blue)
#define DECLARE(name) int name = sizeof #name;
#define PRINT(name) printf("%d\n", name + offset);
void colours(int offset, int last) {
    FIELDS(DECLARE)
    FIELDS(PRINT)
    printf("%d\n", last);
}
int main(void) { colours(1, 2); }
//// a variadic macro
#define SAY(format, ...) printf(format "\n", ##__VA_ARGS__)
void greet(const char *name, int age) {
    SAY("hello");
    SAY("%s %d", name, age);
}
int main(void) { greet("Ada", 36); }
//// a macro for a type
#define WORD unsigned short
WORD wrap_round(WORD start) {
    WORD next = start + 1;
    return next;
}
int main(void) { printf("%d\n", wrap_round(65535)); }
