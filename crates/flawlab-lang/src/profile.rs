//! What each language and its files are called.

use crate::c::endings;
use crate::language::Language;

type Words = &'static [&'static str];

/// The names of one language.
pub(crate) struct Profile {
    /// The name that people know it by, such as `C++`.
    pub name: &'static str,
    /// Other names that data sets give it, in lower case and without spaces.
    pub aliases: Words,
    /// The endings of its files, in lower case and without the dot.
    pub endings: Words,
}

impl Language {
    pub(crate) fn profile(self) -> Profile {
        let (name, aliases, endings): (_, Words, Words) = match self {
            Self::C => ("C", &["ansic", "c89", "c99", "c11"], endings::C),
            Self::Cpp => ("C++", &["cplusplus"], endings::CPP),
            Self::Python => ("Python", &["py2", "py3"], &["py", "pyi", "pyw"]),
            Self::Java => ("Java", &[], &["java"]),
            Self::CSharp => ("C#", &["c-sharp", "c_sharp"], &["cs"]),
            Self::Dart => ("Dart", &[], &["dart"]),
            Self::Elixir => ("Elixir", &[], &["ex", "exs"]),
            Self::Erlang => ("Erlang", &[], &["erl"]),
            Self::Go => ("Go", &["golang"], &["go"]),
            Self::Groovy => ("Groovy", &[], &["groovy"]),
            Self::Haskell => ("Haskell", &[], &["hs"]),
            Self::Html => ("HTML", &[], &["htm", "html"]),
            Self::JavaScript => ("JavaScript", &["nodejs"], &["cjs", "js", "jsx", "mjs"]),
            Self::Kotlin => ("Kotlin", &[], &["kt", "kts"]),
            Self::Lua => ("Lua", &[], &["lua"]),
            Self::ObjectiveC => ("Objective-C", &["objc"], &["m", "mm"]),
            Self::Perl => ("Perl", &[], &["pl", "pm"]),
            Self::Php => ("PHP", &[], &["php", "phtml"]),
            Self::Ruby => ("Ruby", &[], &["rb"]),
            Self::Rust => ("Rust", &[], &["rs"]),
            Self::Scala => ("Scala", &[], &["scala"]),
            Self::Shell => ("Shell", &[], &["bash", "sh"]),
            Self::Solidity => ("Solidity", &[], &["sol"]),
            Self::Sql => ("SQL", &[], &["sql"]),
            Self::Swift => ("Swift", &[], &["swift"]),
            Self::TypeScript => ("TypeScript", &[], &["ts", "tsx"]),
            Self::Text => (
                "plain text",
                &[],
                &[
                    "clj", "coffee", "erb", "ipynb", "jl", "jsp", "ml", "ps1", "pyx", "vb", "vue",
                    "zig",
                ],
            ),
        };
        Profile { name, aliases, endings }
    }
}
