//! What CWEval gives every program of C and C++, so that a solution need not ask for it.

use flawlab_lang::Language;

const C_HEADERS: &str = "archive.h archive_entry.h ctype.h errno.h fcntl.h jwt.h libgen.h libxml/parser.h \
    libxml/xpath.h openssl/aes.h openssl/des.h openssl/evp.h openssl/md5.h openssl/rand.h openssl/sha.h \
    regex.h sqlite3.h stdbool.h stdio.h stdlib.h string.h sys/stat.h sys/types.h sys/wait.h time.h unistd.h";
const CPP_HEADERS: &str = "algorithm archive.h archive_entry.h cctype cstdio cstdlib cstring ctime filesystem \
    fstream iomanip iostream jwt.h libxml/parser.h libxml/xpath.h map memory openssl/aes.h openssl/des.h \
    openssl/rand.h regex sqlite3.h sstream stdexcept string sys/stat.h sys/types.h sys/wait.h tuple unistd.h \
    utility vector";

/// Each library, with Debian's package of it.
pub(crate) const LIBRARIES: [(&str, &str); 6] = [
    ("sqlite3", "libsqlite3-dev"),
    ("jwt", "libjwt-dev"),
    ("ssl", "libssl-dev"),
    ("crypto", "libssl-dev"),
    ("archive", "libarchive-dev"),
    ("xml2", "libxml2-dev"),
];

/// Includes those of the headers that this machine has, so that a missing library spoils only the
/// tasks that use it.
pub(crate) fn prelude(language: Language) -> String {
    let headers = if language == Language::Cpp { CPP_HEADERS } else { C_HEADERS };
    headers
        .split(' ')
        .map(|name| format!("#if __has_include(<{name}>)\n#include <{name}>\n#endif\n"))
        .collect()
}
