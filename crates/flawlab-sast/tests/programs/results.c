void drop(uid_t user, gid_t group) {
    if (setgid(group) != 0) abort();
    setuid(user); // CWE-273
    chroot("/srv"); // CWE-252
}

int verify(EVP_MD_CTX *context, unsigned char *proof, EVP_PKEY *key) {
    if (EVP_VerifyFinal(context, proof, 64, key) == 1) return 1;
    if (!EVP_VerifyFinal(context, proof, 64, key)) return 0; // CWE-253
    return 1;
}

void descriptors(void) {
    int first = open("a", O_RDONLY);
    if (!first) return; // CWE-253
    int second = open("b", O_RDONLY);
    if (second < 0) return;
    if (second == 0) return;
    void *pages = mmap(0, 4096, PROT_READ, MAP_PRIVATE, second, 0);
    if (pages == NULL) return; // CWE-253
    void *more = mmap(0, 4096, PROT_READ, MAP_PRIVATE, second, 0);
    if (more == MAP_FAILED) return;
}

void signs(unsigned char *nonce, int *number) {
    size_t count = read(0, nonce, 8);
    if (count < 0) return; // CWE-253
    if (RAND_bytes(nonce, 8) < 0) return; // CWE-253
    if (RAND_bytes(nonce, 8) <= 0) return;
    if (!scanf("%d", number)) return; // CWE-253
}
