//! Naming the language of a text that is known not to be C or C++.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::language::Language;
use crate::signs::any_of;

/// The first language with a sign anywhere in the text is taken. So the words that define a
/// function come first, and a language comes before those whose signs it shares.
const SIGNS: &[(Language, &[&str])] = &[
    (Language::Scala, &[r"^ *(\w+ +)*def +\w+.*\) *(: *[A-Z][\w\[\], .()]*)?= *(\{|\w|$)"]),
    (
        Language::Python,
        &[
            // The parameters may have two levels of parentheses inside them.
            r"^ *(async +)?def +[^\s(]+ *\(([^()]|\(([^()]|\([^()]*\))*\))*\) *(\\\s+)?(->|:)",
            r"^ *(async +)?def +\w+(\[.*\] *\(| *\(\s*(self|cls)\b)",
            r"^ *(class +\w+(\(.*\))? *: *$|from +[\w.]+ +import +[\w(*])|\A#!.*python",
        ],
    ),
    (Language::Php, &[r"<\?php|\bfunction +&?\w+ *\([^)]*\$\w+[ ,)=]|\$this->"]),
    (Language::Perl, &[r"^ *(sub +\w+ *\{|my +[$@%(])"]),
    (Language::Groovy, &[r"^ *def +\w+ *\(.*\) *\{"]),
    (Language::Elixir, &[r"^ *def(p|module)? +.* do *$"]),
    (Language::Kotlin, &[r"^ *(\w+ +)*fun +[\w.<]"]),
    (Language::Swift, &[r"^ *(\w+ +)*func +\w+(<.*>)?\((.*\w: |.*\) *(throws|->))"]),
    (Language::Go, &[r"^ *func +[\w(]"]),
    (Language::Rust, &[r"^ *(pub(\(.*\))? +)?([\w\x22]+ +)*fn +\w+ *[(<]|^ *let +mut "]),
    (
        Language::Solidity,
        &[r"^ *function +\w+\(.*\) +(public|external|internal|private|returns)\b"],
    ),
    (Language::Lua, &[r"^ *local +(function\b|\w+ *=)"]),
    (Language::Ruby, &[r"^ *def +[\w\[]|\bdo +\|\w|^ *(elsif |class +\w+ +< +[A-Z])"]),
    (
        Language::TypeScript,
        &[r"\w\??: *(string|number|boolean|any|unknown)\b|\): *(void|Promise<)"],
    ),
    (Language::Php, &[r"^ *(public|private|protected) +(static +)?function "]),
    (
        Language::JavaScript,
        &[r"^ *(\w+ +)*function[ *]+[\w$]+ *\(.*\)\s*\{|\bfunction *\(.*\) *\{"],
    ),
    (
        Language::Java,
        &[
            r"\)\s*throws +[A-Za-z]|^ *(import +(static +)?[\w.]+(\.\*)?|package +[\w.]+);",
            r"@(Override|Test|Deprecated|SuppressWarnings)\b|\bSystem\.(out|err)\.|\w<>\(",
            r"\b(boolean|final|synchronized) +\w",
        ],
    ),
    (
        Language::CSharp,
        &[
            r"^ *(using +(System\b|\(|var )|\[[A-Z]\w*[(\]])|\bforeach *\(.* in |\bConsole\.[A-Z]",
            r"(^|[(,]) *(\w+ +)*(string|bool|object|decimal|uint)(\[\]|\?)? +\w|\bnameof\(",
            r"^ *(\w+ +)*(internal|override|virtual|readonly|async +Task\S*) +\w|\) *: *(base|this)\(",
        ],
    ),
    (
        Language::JavaScript,
        &[r"^ *(let|const) +[\w${\[].*= |[=!]==|\bconsole\.\w+\(|^ *(module\.)?exports\b"],
    ),
    // C# starts the names of its methods with a capital, and Java does not.
    (
        Language::Java,
        &[r"^ *(public|private|protected) +[\w<>\[\],.?&@\s]*[\w>\]]\s+[a-z_][\w$]* *\("],
    ),
    (
        Language::CSharp,
        &[
            r"^ *(public|private|protected) +[\w<>\[\],.? ]*[\w>\]?] +[A-Z][a-z]\w*(<.*>)? *\(",
            r"(^|[(=,]) *[a-z]\w*\.[A-Z][a-z]\w*\(",
        ],
    ),
    (
        Language::Java,
        &[
            r"^ *(public|private|protected) +(\w+ +)*([A-Z]\w* *\(|class |interface )",
            // A type stands before the name, which it does not in JavaScript.
            r"\A\s*(@\w.*\s+)*([\w<>\[\],.?]+ +)*(void|int|long|short|byte|char|float|double) +[a-z_]\w* *\(",
            r"\A\s*(@\w.*\s+)*([\w<>\[\],.?]+ +)*([A-Z]\w*|\S+[>\]]) +[a-z_]\w* *\(",
            r"\A\s*[A-Z]\w*\(\s*[\w\[\].]+(<.*>)? +\w|\w<\?[ >,]",
        ],
    ),
    (
        Language::JavaScript,
        &[r"^ *var +[\w$]+ *=|=> *[\w{(]|\A\s*(async +)?[a-z]\w*\([\w, ]*\) *\{"],
    ),
    (
        Language::Python,
        &[r"^ *(elif .*|except\b.*|with +\w.*|for +[\w, ]+ in .*|(if|while) +\w.*|try): *$"],
    ),
    (Language::Shell, &[r"\A#!.*sh\b"]),
];

/// The language of `head`, which is the start of a text without its comments and literals.
pub(crate) fn identify(head: &[u8]) -> Language {
    static COMPILED: LazyLock<Vec<(Language, Regex)>> = LazyLock::new(|| {
        SIGNS.iter().map(|&(language, signs)| (language, any_of(signs))).collect()
    });
    let shown = COMPILED.iter().find(|(_, signs)| signs.is_match(head));
    shown.map_or(Language::Text, |&(language, _)| language)
}
