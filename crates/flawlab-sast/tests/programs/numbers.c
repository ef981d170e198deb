#define COUNT 16
struct header { uint32_t length; uint8_t kind; char name[32]; };
static int table[COUNT];

void indices(void) {
    int a, b, c, d, e;
    if (scanf("%d %d %d %d %d", &a, &b, &c, &d, &e) != 5) return;
    if (a >= 0 && a < COUNT) table[a] = 1;
    if (b < COUNT) table[b] = 1; // CWE-129
    if (c < 0 || c > COUNT) return;
    table[c] = 1; // CWE-129
    table[(unsigned)d % COUNT] = 1;
    table[d & 15] = 1;
    table[d % COUNT] = 1; // CWE-129
    if (e < 0) e = 0;
    if (e >= COUNT) e = COUNT - 1;
    table[e] = 1;
}

void compared_with_an_unsigned_size(int *values, size_t count) {
    int index = atoi(getenv("INDEX"));
    if (index < count) values[index] = 0;
    index < 0 || index >= COUNT ? 0 : table[index];
}

void loops(void) {
    int n, m, values[100];
    scanf("%d %d", &n, &m);
    for (int i = 0; i < n; i++) values[i] = i; // CWE-129
    if (m > 100) return;
    for (int i = 0; i < m; i++) values[i] = i;
    for (int i = 0; i < n && i < 100; i++) values[i] = i;
}

void lengths(int sock) {
    struct header header;
    char buffer[256];
    recv(sock, &header, sizeof header, 0);
    table[header.kind] = 1; // CWE-129
    recv(sock, buffer, header.length, 0); // CWE-787
    if (header.length > sizeof buffer) return;
    recv(sock, buffer, header.length, 0);
}

void terminators(int sock) {
    char buffer[64];
    ssize_t count = recv(sock, buffer, sizeof buffer, 0);
    if (count <= 0) return;
    buffer[count] = 0; // CWE-129
    count = recv(sock, buffer, sizeof buffer - 1, 0);
    if (count == -1) return;
    buffer[count] = 0;
}

void allocations(int sock) {
    uint32_t size, count, limited;
    read(sock, &size, 4);
    read(sock, &count, 4);
    read(sock, &limited, 4);
    char *text = malloc(ntohl(size)); // CWE-789
    int *items = malloc(count * sizeof(int)); // CWE-190
    if (limited > 4096) return;
    char *small = malloc(limited + 1);
    small[limited] = 0;
}

int divisors(int total) {
    int parts = atoi(getenv("PARTS")), others = atoi(getenv("OTHERS"));
    double share = 1.0 / parts;
    if (others != 0) total /= others;
    return total / parts; // CWE-369
}

int main(int argc, char *argv[]) {
    char name[32], line[128];
    strcpy(name, argv[1]); // CWE-120
    if (strlen(argv[2]) < sizeof name) strcpy(name, argv[2]);
    if (strlen(argv[3]) <= sizeof name) strcpy(name, argv[3]); // CWE-120
    strncpy(name, argv[4], strlen(argv[4])); // CWE-120
    strncpy(name, argv[5], sizeof name - 1);
    sprintf(line, "hello %s", name);
    sprintf(name, "%.20s", argv[6]);
    scanf("%s", name); // CWE-120
    scanf("%31s", name);
    fgets(line, sizeof line, stdin);
    strcpy(name, line); // CWE-120
    char *copy = malloc(strlen(line) + 1);
    strcpy(copy, line);
}
