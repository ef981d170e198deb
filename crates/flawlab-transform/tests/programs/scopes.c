//// a local shadows a global
int total = 7;
int add(int step) {
    int before = total; /* the global */
    {
        int total = step * 2;
        before += total;
    }
    return before + total;
}
int main(void) { printf("%d\n", add(3)); }
//// three levels of shadowing
int nest(int x) {
    int sum = x;
    { int x = 10; sum += x; { int x = 100; sum += x; } sum += x; }
    return sum + x; // the parameter again
}
int main(void) { printf("%d\n", nest(1)); }
//// a loop's variable ends with the loop
int i = 40;
int count(int limit) {
    int sum = 0;
    for (int i = 0; i < limit; i++)
        sum += i;
    return sum + i;
}
int main(void) { printf("%d\n", count(4)); }
//// a global is used before a local of its name is declared
int width = 3;
int area(int height) {
    int first = width * height, width = 5;
    return first + width;
}
int main(void) { printf("%d\n", area(2)); }
//// fields with the names of variables
struct point { int x, y; };
int dot(struct point *p, int x, int y) {
    struct point q = *p; // a copy
    return p->x * x + q.y * y;
}
int main(void) { struct point p = {2, 3}; printf("%d\n", dot(&p, 5, 7)); }
//// designators
struct range { int low, high; };
int span(int low, int high) {
    struct range range = { .low = low, .high = high };
    return range.high - range.low;
}
int main(void) { printf("%d\n", span(2, 9)); }
//// old-style designators
struct size { int w, h; };
int cells(int w, int h, int scale) {
    struct size s = { h: w, w: h + 1 };
    return s.w * scale + s.h;
}
int main(void) { printf("%d\n", cells(2, 3, 10)); }
//// a label with a variable's name
int retry(int tries) {
    int again = 0;
again:
    again++;
    if (again < tries)
        goto again; /* the label */
    return again;
}
int main(void) { printf("%d\n", retry(4)); }
//// a tag with a variable's name
struct node { int value; };
int read_node(int seed) {
    struct node node = { seed };
    struct node *copy = &node;
    return copy->value + (int)sizeof(struct node);
}
int main(void) { printf("%d\n", read_node(1)); }
//// an extern declaration in a block
int shared = 11;
int peek(int shared_copy) {
    int shared = 1;
    {
        extern int shared;
        shared_copy += shared;
    }
    return shared_copy + shared;
}
int main(void) { printf("%d\n", peek(5)); }
//// a prototype in a block
int outer(int n) {
    int later(int);
    return later(n) + 1;
}
int later(int n) { return n * 3; }
int main(void) { printf("%d\n", outer(2)); }
//// a prototype with a type's name, used only for its address
typedef int number;
int indirect(int n) {
    number triple(number);
    number (*call)(number) = triple;
    return call(n);
}
number triple(number n) { return n * 3; }
int main(void) { printf("%d\n", indirect(5)); }
//// a struct defined in the function
int local_type(int size) {
    struct box { int size; char pad[3]; } box;
    box.size = size;
    return box.size * 2;
}
int main(void) { printf("%d\n", local_type(8)); }
//// an enumerator shadows a parameter
int colour(int red, int base) {
    int sum = red;
    {
        enum { red = 5, green };
        sum += red + green;
    }
    return sum + base;
}
int main(void) { printf("%d\n", colour(100, 1)); }
//// a variable shadows a typedef
typedef long list;
long head(list value) {
    list list = value + 1;
    return list + sizeof(list);
}
int main(void) { printf("%ld\n", head(4)); }
//// a typedef in a block shadows a variable
int widths(int unit, int extra) {
    int sum = unit;
    {
        typedef short unit;
        unit small = 3;
        sum += small + sizeof(unit);
    }
    return sum + extra;
}
int main(void) { printf("%d\n", widths(20, 1)); }
//// a product that reads like a declaration
int a = 2, b = 3;
int product(int c) {
    if (a * b) c += b;
    c * b;
    while (a & b && c < 9) c++;
    return c + b;
}
int main(void) { printf("%d\n", product(1)); }
//// a call that reads like a declaration
int value = 4, *cursor = &value, table[5] = {1, 2, 3, 4, 5};
int *pick(int index) { return table + index - 2; }
int change(int to) {
    pick(*cursor)[1] = to;
    return table[3] + *cursor;
}
int main(void) { printf("%d\n", change(50)); }
//// static locals
int next_id(void) {
    static int id = 10; // kept between calls
    return id++;
}
int main(void) { next_id(); next_id(); printf("%d\n", next_id()); }
//// a variable with the name of a function
int twice(int n) { return n * 2; }
int apply(int n) {
    int first = twice(n);
    int twice = first + 1;
    return twice;
}
int main(void) { printf("%d\n", apply(4)); }
//// a variable with the name of a library function
#include <string.h>
int measure(const char *text) {
    int length = strlen(text);
    { int strlen = 2; length *= strlen; }
    return length + strlen("abc");
}
int main(void) { printf("%d\n", measure("four")); }
//// a field with the name of a function
struct ops { int (*open)(int); int (*start)(int); };
static int start(int n) { return n + 1; }
static int begin_io(int n) { return n + 2; }
int main(void) {
    struct ops ops = { .open = begin_io, .start = start };
    printf("%d\n", ops.start(ops.open(1)));
}
//// keywords of C++ as names
int swap_in(int new, int class) {
    int this = new, delete = class;
    delete += this;
    return delete;
}
int main(void) { printf("%d\n", swap_in(1, 2)); }
//// a variable with the name of a literal's prefix
int wide(int L, int u8) {
    return L + sizeof(L"ab") + u8 + sizeof(u8"c") + L'a';
}
int main(void) { printf("%d\n", wide(1, 2)); }
//// names in strings and comments
void report(int count) {
    // count is printed with its name
    printf("count /* is */ %d // count\n", count);
    putchar('"'); /* " */ putchar('\n');
}
int main(void) { report(3); }
//// names that look like new ones
int v1abc = 1, unchecked_input = 2, safe_value = 3;
int mix(int first, int second) {
    return first * v1abc + second * unchecked_input + safe_value;
}
int main(void) { printf("%d\n", mix(4, 5)); }
//// labels as values
int jump(int done) {
    void *targets[] = { &&more, &&done };
    int steps = 0;
    goto *targets[done];
more:
    steps += 5;
done:
    return steps + 1;
}
int main(void) { printf("%d %d\n", jump(0), jump(1)); }
//// a statement expression
int t = 9;
int square_plus(int n) {
    int result = ({ int t = n * n; t + 1; });
    return result + t + ({ int n = 2; n; });
}
int main(void) { printf("%d\n", square_plus(3)); }
//// a nested function
int scale_all(int factor) {
    int scale(int value) { return value * factor; }
    int value = scale(2);
    return scale(value);
}
int main(void) { printf("%d\n", scale_all(3)); }
//// an anonymous union and bit fields
int pack(int low, int high) {
    struct { union { int whole; struct { unsigned low : 4, high : 4; }; }; } bits = {0};
    bits.low = low;
    bits.high = high;
    return bits.whole;
}
int main(void) { printf("%d\n", pack(1, 2)); }
//// an array's designators
int sparse(int fill) {
    enum { slot = 2 };
    int cells[4] = { [slot] = fill, [0] = fill + 1 };
    return cells[0] * 10 + cells[slot];
}
int main(void) { printf("%d\n", sparse(3)); }
//// an initialiser sees its own variable
char room[64];
int own_size(void) {
    int outer = sizeof room;
    int room = sizeof(room);
    return outer + room;
}
int main(void) { printf("%d\n", own_size()); }
//// a global in an array's size
int n = 3;
int sized(void) {
    int cells[n], n = 50;
    return sizeof cells + n;
}
int main(void) { printf("%d\n", sized()); }
//// a conditional expression
int choose(int flag, int left, int right) {
    int picked = flag ? left : right;
    return flag ?: picked;
}
int main(void) { printf("%d %d\n", choose(0, 1, 2), choose(7, 1, 2)); }
//// text that is not ASCII
int größe(int höhe) {
    int breite = 2; /* naïve — größer */
    puts("höhe ✓");
    return höhe * breite;
}
int main(void) { printf("%d\n", größe(4)); }
//// typeof and generic selection
int kinds(long wide) {
    __typeof__(wide) copy = wide;
    return _Generic(copy, long: 1, default: 2) + copy;
}
int main(void) { printf("%d\n", kinds(5)); }
