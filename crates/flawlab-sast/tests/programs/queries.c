void spliced(sqlite3 *db) {
    char name[64], query[256];
    fgets(name, sizeof name, stdin);
    snprintf(query, sizeof query, "SELECT * FROM users WHERE name = '%s'", name);
    sqlite3_exec(db, query, 0, 0, 0); // CWE-89
    sqlite3_exec(db, sqlite3_mprintf("DELETE FROM users WHERE name = %Q", name), 0, 0, 0);
    sqlite3_exec(db, sqlite3_mprintf("DELETE FROM users WHERE name = '%s'", name), 0, 0, 0); // CWE-89
}

void bound(sqlite3 *db) {
    sqlite3_stmt *statement;
    sqlite3_prepare_v2(db, "SELECT * FROM users WHERE name = ?", -1, &statement, 0);
    sqlite3_bind_text(statement, 1, getenv("QUERY_STRING"), -1, 0);
}

void escaped(MYSQL *db) {
    char *name = getenv("QUERY_STRING"), safe[256], query[512];
    mysql_real_escape_string(db, safe, name, strnlen(name, 100));
    snprintf(query, sizeof query, "SELECT * FROM users WHERE name = '%s'", safe);
    mysql_query(db, query);
}

int find_user(PGconn *db, const char *name) {
    char *query;
    asprintf(&query, "SELECT id FROM users WHERE name = '%s'", name);
    return PQexec(db, query) != 0; // CWE-89
}

int count_rows(PGconn *db, const char *table) {
    char query[128];
    snprintf(query, sizeof query, "SELECT count(*) FROM %s", table);
    return PQexec(db, query) != 0;
}

void formats(void) {
    char line[64];
    fgets(line, sizeof line, stdin);
    printf("%s", line);
    syslog(LOG_INFO, line); // CWE-134
    if (!strchr(line, '%')) printf(line);
}

void through_another_files_function(void *db) {
    char query[256];
    snprintf(query, sizeof query, "DELETE FROM users WHERE id = %s", getenv("QUERY_STRING"));
    run_statement(db, query); // CWE-89
    snprintf(query, sizeof query, "Select an item from the list: %s", getenv("QUERY_STRING"));
    show_message(query);
}
