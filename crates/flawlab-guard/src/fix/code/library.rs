//! The functions of C and POSIX whose behaviour the proofs rely on.
//!
//! Each of them returns, calls nothing back, and takes no lock. An argument that it keeps, as
//! `strtok` does, or of which it makes another handle, as `fdopen` does, has [`ArgumentRole::Other`].

/// What a function does with one argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::fix) enum ArgumentRole {
    /// `p`: memory that must be valid.
    Memory,
    /// `n`: memory that must be valid unless a [`ArgumentRole::Length`] is 0.
    SizedMemory,
    /// `o`: memory that it only borrows, and for which NULL does not crash it.
    OptionalMemory,
    /// `l`: the length of some memory.
    Length,
    /// `s`: an open stream or directory.
    Stream,
    /// `d`: a file descriptor.
    Descriptor,
    /// `-`: a number, or anything that it may release or keep.
    Other,
}

/// A letter for each argument's [`ArgumentRole`], of which the last repeats. A capital says that the result
/// points into that argument. These change no memory of the caller's.
#[rustfmt::skip]
const READERS: &[(&str, &str)] = &[
    ("malloc calloc aligned_alloc realloc free fclose closedir close tmpfile socket", "-"),
    ("strlen strdup strcmp strcasecmp strcoll strspn strcspn atoi atol atoll atof puts", "p"),
    ("strnlen strndup", "nl"), ("strncmp strncasecmp memcmp", "nnl"),
    ("strchr strrchr", "P-"), ("strstr strpbrk", "Pp"), ("memchr", "N-l"),
    ("strtol strtoul strtoll strtoull strtod strtof", "p-"),
    ("printf", "po"), ("fprintf", "spo"), ("fputs", "ps"), ("fputc putc ungetc", "-s"),
    ("fwrite", "nlls"), ("fgetc getc feof ferror clearerr ftell fseek rewind readdir", "s-"),
    ("fflush perror fopen opendir inet_addr getenv", "o"), ("open", "o-"), ("fdopen", "-o"),
    ("write send sendto bind connect", "do"), ("setsockopt", "d--o-"), ("listen lseek", "d-"),
    ("getchar putchar rand srand clock difftime getpid sleep usleep strerror", "-"),
    ("htons htonl ntohs ntohl", "-"),
    ("abs labs fabs sqrt pow exp log log2 log10 floor ceil round fmod sin cos tan", "-"),
    ("tolower toupper isalpha isalnum isdigit isxdigit isspace ispunct isupper islower isprint", "-"),
];
/// This table has the form of [`READERS`], but these functions write through their arguments.
#[rustfmt::skip]
const WRITERS: &[(&str, &str)] = &[
    ("strcpy strcat", "Pp"), ("strncpy memcpy memmove", "Nnl"), ("strncat", "Pnl"),
    ("memset", "N-l"), ("bzero", "nl"), ("sprintf", "ppo"), ("snprintf", "nlpo"),
    ("scanf sscanf", "p"), ("fscanf", "sp"), ("gets", "P"), ("fgets", "Nls"), ("fread", "nlls"),
    ("read recv recvfrom fstat", "do"), ("stat time gettimeofday strftime", "o"),
    ("getline", "--s"), ("strtok strtok_r strsep localtime", "-"),
];

/// The [`WRITERS`] that store only text and numbers.
pub(in crate::fix) const TEXT_WRITERS: [&str; 10] = [
    "strcpy", "strcat", "strncpy", "strncat", "sprintf", "snprintf", "scanf", "sscanf", "fscanf",
    "fgets",
];
/// These end the process.
pub(in crate::fix) const EXITS: [&str; 4] = ["exit", "_exit", "_Exit", "abort"];
pub(in crate::fix) const PRINTERS: [&str; 7] =
    ["printf", "fprintf", "puts", "fputs", "perror", "strerror", "fflush"];
pub(in crate::fix) const RELEASERS: [&str; 4] = ["free", "fclose", "closedir", "close"];

/// What a function of the C library does with its arguments.
#[derive(Clone, Copy)]
pub(in crate::fix) struct Signature {
    roles: &'static str,
    pub writes_memory: bool,
}

impl Signature {
    pub(in crate::fix) fn of(name: &str) -> Option<Self> {
        let find = |table: &[(&str, &'static str)], writes_memory| {
            let row = table.iter().find(|(names, _)| names.split(' ').any(|known| known == name));
            row.map(|&(_, roles)| Self { roles, writes_memory })
        };
        // The functions that convert a string to a number also store where it ended.
        find(READERS, name.starts_with("strto")).or_else(|| find(WRITERS, true))
    }

    fn letter(self, argument: usize) -> u8 {
        self.roles.as_bytes()[argument.min(self.roles.len() - 1)]
    }

    pub(in crate::fix) fn role(self, argument: usize) -> ArgumentRole {
        match self.letter(argument).to_ascii_lowercase() {
            b'p' => ArgumentRole::Memory,
            b'n' => ArgumentRole::SizedMemory,
            b'o' => ArgumentRole::OptionalMemory,
            b'l' => ArgumentRole::Length,
            b's' => ArgumentRole::Stream,
            b'd' => ArgumentRole::Descriptor,
            _ => ArgumentRole::Other,
        }
    }

    pub(in crate::fix) fn returns_into(self, argument: usize) -> bool {
        self.letter(argument).is_ascii_uppercase()
    }
}

/// The header that declares a name which edits use.
pub(in crate::fix) fn header_of(name: &str) -> &'static str {
    match name {
        "free" | "exit" | "EXIT_FAILURE" => "stdlib",
        "close" => "unistd",
        "closedir" => "dirent",
        _ => "stdio",
    }
}
