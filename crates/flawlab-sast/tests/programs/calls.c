struct request { char path[128]; char *query; int size; };
static char *setting;

static char *read_line(void) {
    char *line = malloc(100);
    if (!line || !fgets(line, 100, stdin)) exit(1);
    return line;
}

static void run(const char *command) {
    system(command); // CWE-78
}

static void run_constant(const char *command) {
    system(command);
}

static int is_plain(const char *text) {
    for (; *text; text++)
        if (!((*text >= 'a' && *text <= 'z') || *text == '-')) return 0;
    return 1;
}

static bool climbs(const char *path) {
    return strstr(path, "..") != NULL;
}

static int check_path(const char *path) {
    if (strstr(path, "..")) return -1;
    return 0;
}

static void require_small(int n) {
    if (n < 0 || n >= 10) exit(2);
}

static int in_range(int n, int count) {
    return n >= 0 && n < count;
}

static void keep_letters(const char *from, char *to) {
    while (*from) {
        if (isalpha(*from)) *to++ = *from;
        from++;
    }
    *to = 0;
}

static void join(char *out, const char *folder, const char *name) {
    snprintf(out, 200, "%s/%s", folder, name);
}

static void receive(int client, struct request *request) {
    recv(client, request->path, 127, 0);
}

static void load(void) { setting = getenv("SETTING"); }
static void show(void) { printf(setting); } // CWE-134

void two_lines(void) {
    char *first = read_line(), *second = read_line();
    run_constant("ls");
    if (!is_plain(first)) return;
    system(first);
    run(second);
}

void results_of_checks(void) {
    char *name = read_line();
    if (!climbs(name)) unlink(name);
    if (check_path(name) == 0) unlink(name);
    if (climbs(name)) unlink(name); // CWE-22
    check_path(name);
    unlink(name); // CWE-22
}

void numbers(void) {
    int table[10], a = atoi(read_line()), b = atoi(read_line()), c = atoi(read_line());
    require_small(a);
    table[a] = 1;
    if (in_range(b, 10)) table[b] = 1;
    table[c] = 1; // CWE-129
}

void cleaned(void) {
    char clean[100];
    keep_letters(read_line(), clean);
    system(clean);
}

void joined(void) {
    char fixed[200], chosen[200];
    join(fixed, "/srv", "index");
    join(chosen, "/srv", read_line());
    fopen(fixed, "r");
    fopen(chosen, "r"); // CWE-22
}

void fields(int client) {
    struct request request;
    request.query = "ls";
    receive(client, &request);
    system(request.query);
    open(request.path, O_RDONLY); // CWE-22
}

void globals(void) {
    load();
    show();
}

static void indirect(char *text) { popen(text, "r"); } // CWE-78

void pointers(void) {
    void (*action)(char *) = indirect;
    action(read_line());
}

static int depth(char *text) { return *text ? 1 + depth(text + 1) : 0; }
void recursion(void) { depth(read_line()); }

#define LOG(...) fprintf(stderr, __VA_ARGS__)
#define SAY(text) printf("%s\n", (text))

void macros(void) {
    char *line = read_line();
    SAY(line);
    LOG("%s", line);
    LOG(line); // CWE-134
}

void structures(void) {
    struct request first;
    first.query = read_line();
    struct request second = first;
    system(second.query); // CWE-78
}

static void decode(char *to, const char *from) {
    while (*from) *to++ = *from++;
    *to = 0;
}

static void lower(char *text) {
    for (; *text; text++)
        if (isupper(*text)) *text = tolower(*text);
}

void changed_but_not_cleaned(void) {
    char line[100];
    decode(line, read_line());
    lower(line);
    system(line + strspn(line, " \t")); // CWE-78
}

void checks_of_other_files(void) {
    char *line = read_line();
    if (is_valid(line)) system(line);
    else system(line); // CWE-78
    if (!has_bad_characters(line)) system(line);
    if (check_length(line)) system(line); // CWE-78
}

void giving_up(void) {
    int table[16], a = atoi(read_line()), b = atoi(read_line()), c = atoi(read_line());
    if (a < 0 || a > 15) die("out of range");
    table[a] = 1;
    if (in_bounds(b, 0, 15)) table[b] = 1;
    if (c < 0 || c > 15) log_warning("out of range");
    table[c] = 1; // CWE-129
}
