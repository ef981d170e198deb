//! Which language a function is in: by the language's name, a file's name, or the text itself.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::pieces::{Kind, pieces};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
    /// One of the two, as in a header file.
    COrCpp,
    Other,
}

const OTHER_ENDINGS: &str = "bash cjs clj coffee cs dart erb erl ex exs go groovy hs htm html \
    ipynb java jl js jsp jsx kt kts lua m mjs ml mm php phtml pl pm ps1 py pyi pyw pyx rb rs \
    scala sh sol sql swift ts tsx vb vue zig";
const OTHER_NAMES: &str = "c# csharp golang haskell javascript kotlin objective-c perl python \
    python3 ruby rust shell solidity typescript";

/// How much of a function is looked at, not counting comments and literals.
const HEAD_BYTES: usize = 2_048;

/// What C and C++ have and the other languages lack, or have only after a sign of their own.
const C_SIGNS: &[&str] = &[
    r"^ *# *(include *[<\x22]|define +\w|ifn?def +\w|if +(0|defined)|pragma +once)",
    r"\b(unsigned|typedef|sizeof|nullptr|size_t|u?int\d+_t|struct +\w+ +[*\w]|template *<)",
    r"\b(char|void|int|long|const \w+) *[*&]|\w \*+\w|\w[*&] \w",
    r"[\w)\]]->\w|[^.\w]NULL\b|\bstd ?::|\w::~?\w+ ?\(",
];

/// Each of these decides, unless a sign of C comes before it.
const STRONG_SIGNS: &[&str] = &[
    // Python and Ruby
    r"^ *(async +)?def +[\w\[]",
    r"^ *(class +\w+\(.*\) *:|class +\w+ +< +[A-Z]|module +[A-Z][\w:]* *$|require +\x22\x22 *$)",
    r"^ *(from +[\w.]+ +import +[\w(*]|import +[\w.]+( +as +\w+|, *[\w.]+)* *$)",
    // Java and C#, and Python's decorators
    r"^ *(@[\w.]+ *(\(|$|public )|package +[\w.]+;? *$|import +(static +)?\w+\.\w+\.|using +System\b)",
    r"\) *throws +[A-Z]",
    // JavaScript and PHP
    r"^ *((export|default|async|abstract|static|public|private|protected|final) +)*function[ *]+&?[\w$]+ *\(",
    r"(^|[=(,:]|return|async) *function *\([\w$, ]*\) *\{",
    r"<\?php|^ *(my +)?\$\w+ *(\.?=|->|\[)|^ *import .* from +\x22|^ *(module\.)?exports\b.* = ",
    // Go, Swift, Kotlin and Perl
    r"^ *((public|private|override) +)*(func|fun) +(\([\w *.,\[\]]+\) *)?[\w.]+ *[(\[<]",
    r"^ *sub +\w+ *\{",
    // Rust
    r"^ *(pub(\(.*\))? +)?((async|const|unsafe|extern( +\x22\x22)?) +)*fn +\w+ *[(<]",
    r"^ *(#\[\w|impl(<| +[A-Z])|use +\w+::|let +mut )",
    // Any script
    r"\A#! ?/",
];

/// These are legal in C with the right macros, so they decide only where it shows no sign of C.
/// Some C projects define `private` and `public`, but write their names with underscores.
const WEAK_SIGNS: &[&str] = &[
    r"^ *(public|private|protected|internal) +([\w<>\[\],.? ]+ )?[A-Za-z0-9]+(<.*>)? ?\(",
    r"^ *(public|private|internal) +((static|final|abstract|sealed|partial) +)*(class|interface) ",
    r"\b(byte|char|int|long|[Ss]tring|[Oo]bject)\[\] +\w|\bfinal +\w+ +\w+ *[=,)]|\binstanceof +\w",
    r"\b(System\.(out|err)|Console|console)\.\w+\(|\bthis\.[\w#]|([=(,]|return) *null\b|foreach *\(.* in ",
    r"^ *(var|let|const) +([\w$]+|\{.*\}) *= |[\w)\x22] *[=!]== *[\w\x22(]|[\w)] *=> *[\w{(]|\w := ",
    r"^ *(elif .*|except +\w.*|with +\w.*|for +[\w, ]+ in .*|(if|while) +\w.*): *$|\bdo +\|\w",
];

/// A whole statement. In C, a text that has one also has a semicolon or a brace.
const STATEMENTS: &[&str] = &[r"^ *([\w.]+ *[+]?= *\S.*|\w+(\.\w+)+\(.*\)|print\(.*\)) *$"];

impl Language {
    /// The language with this name or file ending. `None` if there is no such language.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace(' ', "");
        let is_in = |list: &str, name| list.split_whitespace().any(|known| known == name);
        match name.trim_start_matches(['*', '.']) {
            "c" | "ansic" | "c89" | "c99" | "c11" => Some(Self::C),
            "cpp" | "cc" | "cxx" | "hh" | "hpp" | "hxx" | "cplusplus" => Some(Self::Cpp),
            "h" | "c/c++" | "c/cpp" | "c_cpp" | "c-cpp" | "ccpp" | "c,c++" | "c++/c"
            | "cheader" => Some(Self::COrCpp),
            name if name.starts_with("c++") => Some(Self::Cpp),
            name if is_in(OTHER_ENDINGS, name) || is_in(OTHER_NAMES, name) => Some(Self::Other),
            _ => None,
        }
    }

    /// The language that the ending of a file's name stands for.
    pub fn of_file(name: &str) -> Option<Self> {
        let (_, ending) = name.rsplit_once('.')?;
        // In capitals, `.C` is C on Windows and C++ elsewhere.
        let is_capital = ending.contains(|letter: char| letter.is_ascii_uppercase());
        Self::named(ending).map(|language| match language {
            Self::C | Self::Cpp if is_capital => Self::COrCpp,
            language => language,
        })
    }

    /// [`Self::COrCpp`] or [`Self::Other`], if the start of `code` shows which.
    pub fn of_text(code: &str) -> Option<Self> {
        static SIGNS: LazyLock<[Regex; 4]> =
            LazyLock::new(|| [C_SIGNS, STRONG_SIGNS, WEAK_SIGNS, STATEMENTS].map(any_of));
        let [c_signs, strong_signs, weak_signs, statements] = &*SIGNS;
        let mut head = Vec::new();
        // Most C shows a sign in its first lines, which saves looking at the rest.
        for length in [HEAD_BYTES / 16, HEAD_BYTES] {
            head = start_of(code, length);
            let Some(c_sign) = c_signs.find(&head) else { continue };
            let rest = &head[c_sign.end()..];
            let line_end = c_sign.end() + memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            let other_sign = strong_signs.find(&head[..line_end]);
            let is_other = other_sign.is_some_and(|sign| sign.start() <= c_sign.start());
            return Some(if is_other { Self::Other } else { Self::COrCpp });
        }
        let is_script = memchr::memchr2(b';', b'{', &head).is_none() && statements.is_match(&head);
        (is_script || strong_signs.is_match(&head) || weak_signs.is_match(&head))
            .then_some(Self::Other)
    }

    /// The name in flawlab's own layout.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::C => Some("c"),
            Self::Cpp => Some("cpp"),
            Self::COrCpp | Self::Other => None,
        }
    }
}

fn any_of(patterns: &[&str]) -> Regex {
    let pattern = RegexBuilder::new(&patterns.join("|")).unicode(false).multi_line(true).build();
    pattern.expect("the patterns are constants, and the tests compile them")
}

/// About `length` bytes of `code`, without comments, with every literal empty and every blank a space.
fn start_of(code: &str, length: usize) -> Vec<u8> {
    let mut head = Vec::with_capacity(length);
    let mut in_script_comment = false;
    for (kind, text) in pieces(code) {
        let text = match kind {
            Kind::Code => text,
            Kind::Literal => "\"\"",
            Kind::Comment => " ",
        };
        for line in text.split_inclusive('\n') {
            let comment = if in_script_comment { Some(0) } else { script_comment(line) };
            in_script_comment = comment.is_some() && !line.ends_with('\n');
            let kept = line[..comment.unwrap_or(line.len())].bytes().take(HEAD_BYTES);
            head.extend(kept.map(|byte| if matches!(byte, b'\t' | b'\r') { b' ' } else { byte }));
            head.extend((comment.is_some() && !in_script_comment).then_some(b'\n'));
            if head.len() >= length {
                return head;
            }
        }
    }
    head
}

/// Where a comment starts with `# `, as in Python. C has that only before a directive's name.
fn script_comment(line: &str) -> Option<usize> {
    let at = memchr::memchr(b'#', line.as_bytes())?;
    let word = line[at..].trim_start_matches('#').strip_prefix(' ')?.split_whitespace().next()?;
    (!["include", "define", "ifdef", "ifndef"].contains(&word)).then_some(at)
}
