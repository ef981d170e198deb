//// members and an initialiser list
struct Counter {
    int count, step;
    Counter(int count, int step) : count(count), step{step * 2} {
        this->count += step;
    }
    int next(int times);
};
int Counter::next(int times) {
    int before = count;
    { int count = times * step; this->count += count; }
    return before + count;
}
int main() { printf("%d\n", Counter(1, 2).next(3)); }
//// lambdas
int base = 100;
int run(int step) {
    int total = 0;
    auto add = [&total, step, copy = step + 1](int base) { total += base * step + copy; };
    add(2);
    return total + base;
}
int main() { printf("%d\n", run(3)); }
//// templates
template <typename T, int N, int M> T times(T value) { T result = value * N * M; return result; }
template <class A, class B> struct Two { A first; B second; };
const int K = 2, L = 3;
int use(Two<int, Two<int, long>> nested, int first) {
    int product = times<int, K, L>(first), other = 1;
    Two<int, int> local{product, other};
    return local.first + nested.second.first;
}
int main() { printf("%d\n", use({1, {2, 3}}, 4)); }
//// a copy has an effect
struct Loud { Loud() {} Loud(const Loud &) { puts("copied"); } };
int by_value(Loud loud) { return sizeof loud; }
int &by_reference(int &number, const Loud &loud) { number += sizeof loud; return number; }
int main() { Loud loud; int n = 0; by_reference(n, loud)++; printf("%d %d\n", by_value(loud), n); }
//// overrides and operators
struct Shape { virtual int sides(int extra) const { return extra; } };
struct Square : Shape {
    int sides(int extra) const override { return 4 + extra; }
    int operator()(int scale) const { return sides(0) * scale; }
};
int main() { Square square; Shape &shape = square; printf("%d %d\n", shape.sides(1), square(2)); }
//// namespaces and qualified names
int size = 1;
namespace geometry { int size = 20; int twice(int size) { return size * 2 + geometry::size + ::size; } }
int main() { int geometry = 3; printf("%d\n", geometry::twice(geometry)); }
//// a range loop and declarations in conditions
int items[] = {1, 2, 3}, found = 50;
int sum(int *pointer) {
    int total = 0;
    for (auto &items : items) total += items;
    if (int *found = pointer) total += *found; else total += !found;
    return total + found;
}
int main() { printf("%d %d\n", sum(items), sum(nullptr)); }
//// exceptions and delete
int *spare = new int(1), error = 7;
int risky(int code) {
    try {
        delete spare;
        throw code;
    }
    catch (const int &error) {
        code += error;
    }
    catch (...) {
        code = error;
    }
    return code + error;
}
int main() { printf("%d\n", risky(2)); }
//// a local class
int local(int width, int height) {
    struct Box { int width = 2; int area(int by) { return width * by; } };
    return Box().area(height) + width;
}
int main() { printf("%d\n", local(100, 3)); }
//// constexpr, defaults and overloads
constexpr int square(int n) { return n * n; }
static_assert(square(3) == 9);
int pick(int n, int bonus = 5) { return n + bonus; }
int pick(const char *text) { return pick(text[0]); }
int main() { printf("%d %d\n", pick(square(2)), pick("a")); }
//// a friend
class Safe { int code = 4; friend int crack(Safe &safe); };
int crack(Safe &safe) { return safe.code; }
int main() { Safe safe; printf("%d\n", crack(safe)); }
//// structured bindings and raw strings
struct Pair { int low, high; };
int high = 9;
int gap(int low) {
    { auto [low, high] = Pair{1, 5}; printf("%d\n", high - low); }
    puts(R"(low /* high */
    // low)");
    return high - low;
}
int main() { printf("%d\n", gap(2)); }
