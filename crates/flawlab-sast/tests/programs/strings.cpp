namespace fs = std::filesystem;

static bool is_word(const std::string &text) {
    for (char c : text)
        if (!std::isalnum(c)) return false;
    return true;
}

static void ask(std::string &answer) { std::getline(std::cin, answer); }

static std::string query_for(const std::string &name) {
    std::ostringstream query;
    query << "SELECT * FROM users WHERE name = '" << name << "'";
    return query.str();
}

void commands() {
    std::string host, user;
    std::cin >> host;
    ask(user);
    std::string command = "ping " + host;
    std::system(command.c_str()); // CWE-78
    if (is_word(host)) std::system(command.c_str());
    if (user == "root") std::system(("id " + user).c_str());
    command = "id ";
    command += user;
    std::system(command.c_str()); // CWE-78
}

void queries(sqlite3 *db) {
    std::string name;
    ask(name);
    sqlite3_exec(db, query_for("admin").c_str(), 0, 0, 0);
    sqlite3_exec(db, query_for(name).c_str(), 0, 0, 0); // CWE-89
}

void numbers(std::map<int, int> &seen) {
    std::vector<int> values(10);
    int index;
    std::cin >> index;
    seen[index] = 1;
    values.at(index) = 1;
    values[index] = 1; // CWE-129
    if (index >= 0 && index < values.size()) values[index] = 2;
    std::system(("sleep " + std::to_string(index)).c_str());
}

int main(int argc, char **argv) {
    std::vector<std::string> arguments(argv, argv + argc);
    std::string name = arguments[1];
    std::string path = "/srv/" + name;
    std::ifstream first(path); // CWE-22
    if (name.find("..") != std::string::npos) return 1;
    std::ifstream second(path);
}

void newer_forms(Cache &cache) {
    std::string line, word;
    std::getline(std::cin, line);
    std::istringstream words(line);
    words >> word;
    std::system(std::format("ls {}", word).c_str()); // CWE-78
    std::ofstream file{"/srv/" + word}; // CWE-22
    cache.open("user/" + word);
    if (std::string command = "ls " + word; !command.empty()) std::system(command.c_str()); // CWE-78
}
