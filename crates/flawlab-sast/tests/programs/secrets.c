#define ADMIN_PASSWORD "tr0ub4dor" // CWE-798
#define PASSWORD_FILE "/etc/tool/password"
#define ENV_PASSWORD "TOOL_PASSWORD"
#define AUTH_TOKEN_KEY "token"
#define DB_PASSWORD "db_password"
static const char *password_prompt = "Password: ";
static const char api_key[] = "a81f0c7e55d2"; // CWE-798
static const char *key = "colour", *token = "begin";

int login(const char *user, const char *password) {
    return !strcmp(user, "admin") && !strcmp(password, "letmein"); // CWE-798
}

int is_locked(const char *password) { return !strcmp(password, "*"); }

void connect_to(MYSQL *db) {
    const char *phrase = "opensesame"; // CWE-798
    mysql_real_connect(db, "localhost", "app", phrase, "shop", 0, 0, 0);
    mysql_real_connect(db, "localhost", "app", getenv("SHOP"), "shop", 0, 0, 0);
    PQconnectdb("host=db user=app password=hunter22"); // CWE-798
}

void keys(EVP_CIPHER_CTX *context, unsigned char *iv) {
    unsigned char fixed[4] = {1, 2, 3, 4}; // CWE-321
    unsigned char drawn[32] = {0};
    if (RAND_bytes(drawn, sizeof drawn) != 1) return;
    EVP_EncryptInit_ex(context, EVP_aes_256_gcm(), NULL, fixed, iv);
    EVP_EncryptInit_ex(context, EVP_aes_256_gcm(), NULL, drawn, iv);
    EVP_EncryptInit_ex(context, EVP_des_cbc(), NULL, drawn, iv); // CWE-327
    RSA_generate_key(1024, 65537, 0, 0); // CWE-326
    RSA_generate_key(3072, 65537, 0, 0);
}

void hash_password(const char *password, unsigned char *digest) {
    MD5(password, strlen(password), digest); // CWE-328
}

void name_in_cache(const char *text, unsigned char *digest) {
    MD5(text, strlen(text), digest);
}

const EVP_MD *signature_digest(int kind) {
    switch (kind) {
    case 1: return EVP_sha1();
    default: return EVP_sha256();
    }
}

void encrypt(char *text, char secret) {
    for (; *text; text++) *text ^= secret; // CWE-327
}

void generate_token(char *out) {
    for (int i = 0; i < 16; i++) out[i] = "abcdef0123456789"[rand() % 16]; // CWE-338
}

int roll(void) {
    int key = rand() % 100;
    return key + rand() % 6;
}

struct member { char name[32], pin[8]; char password[32]; };

void save(FILE *file, const char *user, const char *password, const char *password_hash) {
    fprintf(file, "%s:%s\n", user, password); // CWE-256
    fprintf(file, "%s:%s\n", user, password_hash);
    fprintf(file, "%s:%s\n", user, crypt(password, "$6$"));
    syslog(LOG_DEBUG, "login with %s", getenv("SMTP_PASSWORD")); // CWE-532
}

void enrol(FILE *file, int sock) {
    struct member member;
    char line[64];
    fgets(member.password, 32, stdin);
    fwrite(&member, sizeof member, 1, file); // CWE-256
    snprintf(line, sizeof line, "PASS %s", getpass("? "));
    send(sock, line, strlen(line), 0); // CWE-319
}

static const unsigned char shared[] = {7, 1, 9, 4}; // CWE-321
void sign(unsigned char *tag) { HMAC(EVP_sha256(), shared, 4, "a", 1, tag, 0); }

unsigned hash_password_quickly(const char *text) {
    unsigned sum = 0;
    while (*text) sum = sum * 33 + *text++; // CWE-328
    return sum;
}

static void fill(unsigned char *bytes) { for (int i = 0; i < 16; i++) bytes[i] = rand(); }

void draw(void) {
    unsigned char noise[16], api_key[16];
    int secret = rand() % 100;
    fill(noise);
    fill(api_key); // CWE-338
}
