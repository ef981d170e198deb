//! The signs by which a text shows whether it is C or C++.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::c::pieces::{Kind, pieces};
use crate::clue::Clue;
use crate::identify::identify;

/// How much of a function is looked at, not counting comments and literals.
const HEAD_BYTES: usize = 2_048;

/// What C and C++ have and the other languages lack, or have only after a sign of their own.
const C_SIGNS: &[&str] = &[
    r"^ *# *(include *[<\x22]|define +\w|ifn?def +\w|if +(0|defined)|pragma +once)",
    r"\b(unsigned|typedef|sizeof|nullptr|size_t|u?int\d+_t|struct +\w+ +[*\w]|template *<)",
    r"\b(char|void|int|long|const \w+) *[*&]|\w \*+\w|\w[*&] \w",
    r"[\w)\]]->\w|[^.\w]NULL\b|\bstd ?::|\w::~?\w+ ?\(",
];

/// Signs of the other languages. Each decides, unless a sign of C comes
/// before it.
const STRONG_SIGNS: &[&str] = &[
    // Python and Ruby
    r"^ *(async +)?def +[\w\[]",
    r"^ *(class +\w+\(.*\) *:|class +\w+ +< +[A-Z]|module +[A-Z][\w:]* *$|require +\x22\x22 *$)",
    r"^ *(from +[\w.]+ +import +[\w(*]|import +[\w.]+( +as +\w+|, *[\w.]+)* *$)",
    // Java and C#, and Python's decorators
    r"^ *(@[\w.]+ *(\(|$|public )|package +[\w.]+;? *$)",
    r"^ *(import +(static +)?\w+\.\w+\.|using +System\b)",
    r"\) *throws +[A-Z]",
    // JavaScript and PHP
    concat!(
        r"^ *((export|default|async|abstract|static|public|private|protected|final) +)*",
        r"function[ *]+&?[\w$]+ *\(",
    ),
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

/// These are valid C with the right macros, so they decide only where it shows no sign of C.
/// Some C projects define `private` and `public`, but write their names with underscores.
const WEAK_SIGNS: &[&str] = &[
    r"^ *(public|private|protected|internal) +([\w<>\[\],.? ]+ )?[A-Za-z0-9]+(<.*>)? ?\(",
    r"^ *(public|private|internal) +((static|final|abstract|sealed|partial) +)*(class|interface) ",
    r"\b(byte|char|int|long|[Ss]tring|[Oo]bject)\[\] +\w|\bfinal +\w+ +\w+ *[=,)]|\binstanceof +\w",
    r"\b(System\.(out|err)|Console|console)\.\w+\(|\bthis\.[\w#]|([=(,]|return) *null\b",
    r"foreach *\(.* in ",
    r"^ *(static +)?(default|final|synchronized) +[\w<>\[\],.? ]+ \w+\(|\w<(\?[ >,]|>\(\))",
    r"^ *super\(.*\);|\bsuper\.\w+\(|\bcatch *\(\w*(Exception|Throwable) +\w+\)",
    r"^ *(var|let|const) +([\w$]+|\{.*\}) *= |[\w)\x22] *[=!]== *[\w\x22(]|[\w)] *=> *[\w{(]|\w := ",
    r"^ *(elif .*|except +\w.*|with +\w.*|for +[\w, ]+ in .*|(if|while) +\w.*): *$|\bdo +\|\w",
];

/// A whole statement. In C, a text that has one also has a semicolon or a brace.
const STATEMENTS: &[&str] = &[r"^ *([\w.]+ *[+]?= *\S.*|\w+(\.\w+)+\(.*\)|print\(.*\)) *$"];

/// What the start of `code` shows of its language.
pub(crate) fn clue_in(code: &str) -> Option<Clue> {
    static C: LazyLock<Regex> = LazyLock::new(|| any_of(C_SIGNS));
    static STRONG: LazyLock<Regex> = LazyLock::new(|| any_of(STRONG_SIGNS));
    static WEAK: LazyLock<Regex> = LazyLock::new(|| any_of(WEAK_SIGNS));
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| any_of(STATEMENTS));

    let other = || Clue::Is(identify(&start_of(code, HEAD_BYTES)));
    let mut head = Vec::new();
    // Most C shows a sign in its first lines, which saves looking at the rest.
    for length in [HEAD_BYTES / 16, HEAD_BYTES] {
        head = start_of(code, length);
        let Some(c_sign) = C.find(&head) else { continue };
        let rest = &head[c_sign.end()..];
        let lines = &head[..c_sign.end() + memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
        let is_other = STRONG.find(lines).is_some_and(|sign| sign.start() <= c_sign.start());
        return Some(if is_other { other() } else { Clue::COrCpp });
    }
    let is_script = memchr::memchr2(b';', b'{', &head).is_none() && STATEMENT.is_match(&head);
    (is_script || STRONG.is_match(&head) || WEAK.is_match(&head)).then(other)
}

/// Compiles signs. They are matched with `^` and `$` at each line, against what [`start_of`] gives.
pub(crate) fn any_of(patterns: &[&str]) -> Regex {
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
            if comment.is_some() && !in_script_comment {
                head.push(b'\n');
            }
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
