#define RUN system
#define TOOL "ping -c 1 "

void direct(void) {
    system(getenv("JOB")); // CWE-78
}

void through_a_macro(void) {
    char host[64], command[128] = TOOL;
    if (fgets(host, sizeof host, stdin) == NULL) return;
    host[strcspn(host, "\n")] = 0;
    strcat(command, host);
    RUN(command); // CWE-78
}

void a_number_is_harmless(void) {
    char line[32], command[64];
    fgets(line, sizeof line, stdin);
    snprintf(command, sizeof command, "sleep %d", atoi(line));
    system(command);
}

void overwritten(void) {
    char command[64];
    fgets(command, sizeof command, stdin);
    strcpy(command, "ls");
    system(command);
}

void allowed_characters(void) {
    char name[64], command[128];
    scanf("%63s", name);
    for (int i = 0; name[i]; i++)
        if (!isalnum((unsigned char)name[i]) && name[i] != '_') return;
    snprintf(command, sizeof command, "id %s", name);
    system(command);
}

void only_one_character_is_refused(void) {
    char name[64], command[128];
    scanf("%63s", name);
    if (strchr(name, ';')) return;
    snprintf(command, sizeof command, "id %s", name);
    system(command); // CWE-78
}

void all_are_refused(void) {
    char name[64], command[128];
    scanf("%63s", name);
    if (strpbrk(name, ";|&$`<>\n") != NULL) return;
    snprintf(command, sizeof command, "id %s", name);
    system(command);
}

void only_warned(void) {
    char name[64];
    scanf("%63s", name);
    if (strpbrk(name, ";|&$`<>\n")) puts("that looks odd");
    system(name); // CWE-78
}

void chosen_from_a_list(void) {
    static const char *const allowed[] = {"ls", "date"};
    char name[64];
    int found = 0;
    scanf("%63s", name);
    for (int i = 0; i < 2; i++)
        if (strcmp(name, allowed[i]) == 0) { found = 1; break; }
    if (found) system(name);
}

void another_word_is_compared(void) {
    char line[64];
    while (fgets(line, sizeof line, stdin)) {
        if (!strcmp(line, "quit\n")) break;
        system(line); // CWE-78
    }
}

void only_one_of_two_is_checked(void) {
    char user[32], host[32], command[128];
    scanf("%31s %31s", user, host);
    if (strspn(user, "abcdefghijklmnopqrstuvwxyz") != strlen(user)) return;
    sprintf(command, "finger %s@%s", user, host);
    system(command); // CWE-78
}

void with_no_shell(void) {
    execlp("ls", "ls", "--", getenv("FOLDER"), NULL);
    execl("/bin/sh", "sh", "-c", "ls \"$1\"", "sh", getenv("FOLDER"), NULL);
}

void with_a_shell(void) {
    char *words[] = {"sh", "-c", getenv("JOB"), NULL};
    execv("/bin/sh", words); // CWE-78
    execl("/bin/sh", "sh", "-c", getenv("JOB"), NULL); // CWE-78
}

void the_users_own_editor(void) {
    system(getenv("EDITOR"));
}

void a_callers_text_in_a_command(const char *folder) {
    char command[256];
    snprintf(command, sizeof command, "ls %s", folder);
    popen(command, "r"); // CWE-78
}

void a_callers_whole_command(const char *command) {
    system(command);
}

void never_runs(void) {
    if (0) system(getenv("JOB"));
}

static int run_format(const char *format, ...) {
    char command[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    return system(command); // CWE-78
}

void names_of_files(DIR *folder) {
    run_format("gzip uploads/%s", readdir(folder)->d_name);
}
