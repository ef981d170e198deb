//// a K&R definition
int old(count, text)
    int count;
    char *text;
{
    int last = text[count];
    return last;
}
int main(void) { printf("%c\n", old(1, "abc")); }
//// K&R with an undeclared parameter
int step = 100;
int older(base, step) long base; { return base + step; }
int main(void) { printf("%d\n", older(1L, 2)); }
//// no return type
implicit(int n) {
    int doubled = n * 2;
    return doubled;
}
int main(void) { printf("%d\n", implicit(4)); }
//// variable arguments
#include <stdarg.h>
int sum(int count, ...) {
    va_list rest;
    int total = 0;
    va_start(rest, count);
    while (count--) total += va_arg(rest, int);
    va_end(rest);
    return total;
}
int main(void) { printf("%d\n", sum(3, 1, 2, 3)); }
//// a va_list as a parameter
#include <stdarg.h>
void print_list(const char *format, va_list values) { vprintf(format, values); }
void print(const char *format, ...) {
    va_list values;
    va_start(values, format);
    print_list(format, values);
    va_end(values);
}
int main(void) { print("%d %s\n", 1, "two"); }
//// arrays of variable length
int trace(int n, int cells[n][n]) {
    int diagonal[n], sum = 0;
    for (int i = 0; i < n; i++) diagonal[i] = cells[i][i];
    for (int i = 0; i < n; i++) sum += diagonal[i];
    return sum + sizeof diagonal;
}
int main(void) { int m[2][2] = {{1, 2}, {3, 4}}; printf("%d\n", trace(2, m)); }
//// an array's size has an effect
int ticks;
int tick(void) { return ++ticks; }
int first_row(int rows[][tick()]) { return sizeof rows[0]; }
int main(void) { int size = first_row(0); printf("%d %d\n", size, ticks); }
//// inline assembly with named operands
int through(int value, int extra) {
    int out;
    __asm__("/* %[out] %[value] */" : [out] "=r"(out) : [value] "0"(value));
    return out + extra;
}
int main(void) { printf("%d\n", through(5, 1)); }
//// an alias of a function
int original(int n) { return n + 3; }
int second_name(int) __attribute__((alias("original")));
int main(void) { printf("%d\n", second_name(1)); }
//// a cleanup attribute
static void announce(int *value) { printf("leaving %d\n", *value); }
void scoped(int start) {
    int held __attribute__((cleanup(announce))) = start;
    held++;
}
int main(void) { scoped(1); }
//// a constructor attribute
static int ready;
__attribute__((constructor)) static void prepare(void) { ready += 5; }
int main(void) { printf("%d\n", ready); }
//// a switch that falls through
int fall(int n) {
    int score = 0;
    switch (n) {
    case 0:
        score += 1;
        /* fall through */
    case 1:
    case 2 ? 2 : 3:
        score += 10;
        break;
    default:
        score = -1;
    }
    return score;
}
int main(void) { printf("%d %d %d\n", fall(0), fall(2), fall(9)); }
//// Duff's device
void copy(char *to, const char *from, int count) {
    int rounds = (count + 1) / 2;
    switch (count % 2) {
    case 0: do { *to++ = *from++;
    case 1:      *to++ = *from++;
            } while (--rounds > 0);
    }
}
int main(void) { char out[8] = {0}; copy(out, "hello", 5); puts(out); }
//// a declaration before the first case
int early(int n) {
    switch (n) {
        int kept;
    case 1:
        kept = 4;
        return kept;
    }
    return 0;
}
int main(void) { printf("%d %d\n", early(1), early(2)); }
//// a dangling else
int dangle(int a, int b) {
    int result = 0;
    if (a)
        if (b)
            result = 1;
        else
            result = 2;
    return result;
}
int main(void) { printf("%d %d %d\n", dangle(1, 1), dangle(1, 0), dangle(0, 0)); }
//// a chain of else if
char grade(int marks) {
    if (marks > 80)
        return 'A';
    else if (marks > 60)
        return 'B';
    else
        return 'C';
}
int main(void) { printf("%c%c%c\n", grade(90), grade(70), grade(1)); }
//// do with no braces
int digits(int n) {
    int count = 0;
    do
        count++;
    while (n /= 10);
    return count;
}
int main(void) { printf("%d\n", digits(12345)); }
//// a loop with an empty body
int length(const char *text) {
    const char *end = text;
    while (*end++)
        ;
    return end - text - 1;
}
int main(void) { printf("%d\n", length("seven")); }
//// a label as an unbraced body
int labelled(int n) {
    int visits = 0;
    if (n > 0)
again:
        visits++;
    if (--n > 0) goto again;
    return visits;
}
int main(void) { printf("%d %d\n", labelled(3), labelled(0)); }
//// goto for cleaning up
#include <stdlib.h>
int allocate(int size) {
    int code = -1;
    char *buffer = malloc(size);
    if (size < 4)
        goto out;
    code = 0;
out:
    free(buffer);
    return code;
}
int main(void) { printf("%d %d\n", allocate(2), allocate(8)); }
//// a local label
int skip(int n) {
    __label__ end;
    if (n) goto end;
    n = 7;
end:
    return n;
}
int main(void) { printf("%d %d\n", skip(0), skip(1)); }
//// recursion
unsigned long factorial(unsigned n) {
    return n < 2 ? 1 : n * factorial(n - 1); // no loop
}
int main(void) { printf("%lu\n", factorial(10)); }
//// mutual recursion
static int is_odd(int);
static int is_even(int n) { return n == 0 || is_odd(n - 1); }
static int is_odd(int n) { return n != 0 && is_even(n - 1); }
int main(void) { printf("%d\n", is_even(10)); }
//// a function pointer as a parameter
int negate(int n) { return -n; }
int apply(int (*operation)(int value), int value) {
    return operation(value) + (*operation)(1);
}
int main(void) { printf("%d\n", apply(negate, 4)); }
//// a function returns a function pointer
int add_one(int n) { return n + 1; }
int (*select_step(int which))(int which_other) { return which ? add_one : 0; }
int main(void) { printf("%d\n", select_step(1)(2)); }
//// a comparison for qsort
#include <stdlib.h>
static int descending(const void *left, const void *right) {
    return *(const int *)right - *(const int *)left;
}
int main(void) {
    int values[] = {2, 9, 4};
    qsort(values, 3, sizeof *values, descending);
    printf("%d %d %d\n", values[0], values[1], values[2]);
}
//// structs by value
struct vector { double x, y; };
struct vector scaled(struct vector v, double by)
{
    v.x *= by;
    return (struct vector){ v.x, v.y * by };
}
int main(void) { struct vector v = scaled((struct vector){1, 2}, 3); printf("%g %g\n", v.x, v.y); }
//// a type is defined in the head
enum answer { no, yes } decide(int n) { return n > 1 ? yes : no; }
int main(void) { printf("%d\n", decide(2)); }
//// a void pointer as the result
void *same(void *pointer) { return pointer; }
void nothing(void) {}
int main(void) { nothing(); puts(same("pointer")); }
//// setjmp and longjmp
#include <setjmp.h>
static jmp_buf point;
void leave(int code) { longjmp(point, code); }
int protect(int code) {
    volatile int stage = 1;
    if (setjmp(point)) return stage;
    stage = 2;
    leave(code);
    return 0;
}
int main(void) { printf("%d\n", protect(3)); }
//// a function that does not return
#include <stdlib.h>
_Noreturn void finish(int code) {
    printf("finished %d\n", code);
    exit(0);
}
int main(void) { finish(2); }
//// inline functions
static inline int cube(int n) { return n * n * n; }
inline int square(int n) { return n * n; }
extern int square(int n);
int main(void) { printf("%d\n", cube(2) + square(3)); }
//// errno and the standard streams
#include <errno.h>
#include <stdlib.h>
int overflows(const char *text) {
    errno = 0;
    long value = strtol(text, NULL, 10);
    fprintf(stdout, "%d\n", value > 0);
    return errno == ERANGE;
}
int main(void) { printf("%d\n", overflows("99999999999999999999999")); }
//// a return type on a line of its own
typedef unsigned char byte;
static byte
checksum(const byte data[static 2], register int count)
{
	byte sum = 0;
	while (count--)
		sum ^= data[count];
	return sum;
}
int main(int argc, char **argv) { printf("%d %d\n", checksum((const byte *)"ab", 2), argc + !argv); }
//// a float parameter is not promoted
float third(float whole, char parts) {
    float part = whole / parts;
    return part;
}
int main(void) { printf("%.9f\n", third(1, 3)); }
//// continue and break in nested loops
int primes_below(int limit) {
    int found = 0;
    for (int n = 2; n < limit; n++) {
        int divisor;
        for (divisor = 2; divisor < n; divisor++)
            if (n % divisor == 0) break;
        if (divisor < n) continue;
        found++;
    }
    return found;
}
int main(void) { printf("%d\n", primes_below(30)); }
//// a pointer to a static buffer
const char *binary(unsigned char bits) {
    static char digits[9];
    for (int at = 7; at >= 0; at--, bits >>= 1) digits[at] = '0' + (bits & 1);
    return digits;
}
int main(void) { puts(binary(37)); }
//// a union as a parameter
union word { unsigned whole; unsigned char bytes[4]; };
unsigned byte_sum(const union word word) {
    unsigned bytes = 0, *restrict sum = &bytes;
    for (unsigned i = 0; i < sizeof word.bytes; i++) *sum += word.bytes[i];
    return *sum;
}
int main(void) { printf("%u\n", byte_sum((union word){ 0x01020304 })); }
//// a goto into a block
int enter(int late) {
    int trail = 1;
    if (late) goto middle;
    {
        trail *= 2;
middle:
        trail *= 3;
    }
    return trail;
}
int main(void) { printf("%d %d\n", enter(0), enter(1)); }
