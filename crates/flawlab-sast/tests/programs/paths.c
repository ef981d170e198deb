#define ROOT "/srv/files/"

int main(int argc, char **argv) {
    char path[512], resolved[4096];
    FILE *own = fopen(argv[1], "r");
    snprintf(path, sizeof path, ROOT "%s", argv[2]);
    fopen(path, "r"); // CWE-22
    snprintf(path, sizeof path, ROOT "%s", basename(argv[2]));
    fopen(path, "r");

    snprintf(path, sizeof path, ROOT "%s", argv[3]);
    if (strncmp(path, ROOT, strlen(ROOT)) != 0) return 1;
    fopen(path, "r"); // CWE-22
    if (!realpath(path, resolved) || strncmp(resolved, ROOT, strlen(ROOT)) != 0) return 1;
    fopen(resolved, "r");

    snprintf(path, sizeof path, ROOT "%s", argv[4]);
    if (strstr(argv[4], "..")) return 1;
    fopen(path, "r");

    const char *name = argv[5];
    if (strchr(name, '/')) name = "default";
    snprintf(path, sizeof path, ROOT "%s", name);
    fopen(path, "r");

    snprintf(path, sizeof path, ROOT "%s", argv[6]);
    if (argv[6][0] == '/') return 1;
    fopen(path, "r"); // CWE-22

    snprintf(path, sizeof path, "%s/.toolrc", getenv("HOME"));
    fopen(path, "r");
}

void serve(int fd) {
    char request[1024], method[8], name[1024], path[2048];
    int client = accept(fd, NULL, NULL);
    if (client < 0 || read(client, request, sizeof request - 1) <= 0) return;
    sscanf(request, "%7s %1023s", method, name);
    if (strcmp(method, "GET")) return;
    sprintf(path, "%s%s", root(), name);
    open(path, O_RDONLY); // CWE-22
    const char *slash = strrchr(name, '/');
    open(slash ? slash + 1 : name, O_RDONLY);
}

void races(const char *path) {
    struct stat status;
    if (access(path, R_OK) == 0) fopen(path, "r"); // CWE-367
}

void only_asks_for_the_size(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) open(path, O_RDONLY);
}

void creates_if_missing(const char *path) {
    if (access(path, F_OK) != 0) open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (access(path, F_OK) != 0) open(path, O_WRONLY | O_CREAT, 0600); // CWE-367
}

void temporary_files(void) {
    char name[64], pattern[] = "/tmp/toolXXXXXX";
    fopen(tmpnam(NULL), "w"); // CWE-377
    fopen(tmpnam(NULL), "wx");
    snprintf(name, sizeof name, "/tmp/tool.%d", getpid());
    fopen(name, "w"); // CWE-377
    fopen(name, "r");
    close(mkstemp(pattern));
    fopen(pattern, "w");
}

static int is_mine(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && status.st_uid == getuid();
}

void checked_by_a_helper(void) {
    const char *path = getenv("REPORT"), *upload = getenv("UPLOAD");
    if (is_mine(path)) open(path, O_RDONLY); // CWE-367
    if (strncmp(upload, ROOT, strlen(ROOT)) == 0) unlink(upload); // CWE-22
}
