//! How a text is to be compiled.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    C,
    Cpp,
}

impl Language {
    /// `None` for a header, and for anything else.
    pub fn of_source(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" => Some(Self::C),
            "cc" | "cpp" | "cxx" | "c++" | "C" | "CPP" => Some(Self::Cpp),
            _ => None,
        }
    }

    pub fn of(path: &Path, text: &str) -> Self {
        let is_header =
            path.extension().is_some_and(|own| ["hh", "hpp", "hxx"].iter().any(|it| own == *it));
        Self::of_source(path)
            .unwrap_or_else(|| if is_header { Self::Cpp } else { Self::guess(text) })
    }

    pub fn guess(text: &str) -> Self {
        let tokens: Vec<_> = flawlab_code::tokens(text).collect();
        let is_cpp = |three: &[&str]| match three {
            ["using", "namespace", _] | ["template", "<", _] | ["class" | "namespace", _, "{"] => {
                true
            }
            [before, "::", _] => before.starts_with(char::is_alphabetic) && *before != "volatile",
            ["include", "<", name] => {
                ["iostream", "vector", "cstdio", "cstdlib", "cstring"].contains(name)
            }
            _ => false,
        };
        if tokens.windows(3).any(is_cpp) { Self::Cpp } else { Self::C }
    }

    pub fn name(self) -> &'static str {
        if self == Self::C { "C" } else { "C++" }
    }

    /// As compilers and Cppcheck spell it.
    pub(crate) fn flag(self) -> &'static str {
        if self == Self::C { "c" } else { "c++" }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Trust {
    /// The user's file, whose comments and pragmas may silence an analyzer.
    Suppressions,
    /// The user's file, which may include any other.
    #[default]
    Includes,
    /// Written by a model or taken from a data set. Beyond the system's headers it may include only
    /// what this code of the user's does.
    Nothing { users_code: String },
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Context {
    pub language: Language,
    /// Where the file lives, and so where `#include "…"` looks first. Absolute.
    pub folder: Option<PathBuf>,
    /// Each a flag and its value, such as `-I` and an absolute path.
    pub flags: Vec<(&'static str, String)>,
    pub trust: Trust,
}

/// The flags that say what a text means. All others are dropped, since some of them run programs.
const PATH_FLAGS: [&str; 6] = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "--sysroot="];
const VALUE_FLAGS: [&str; 3] = ["-D", "-U", "-std="];
const BARE_FLAGS: [&str; 6] =
    ["-m32", "-m64", "-pthread", "-fsigned-char", "-funsigned-char", "-fms-extensions"];

impl Context {
    pub fn of_file(path: &Path, text: &str) -> Self {
        let folder = std::path::absolute(path).ok().and_then(|own| Some(own.parent()?.to_owned()));
        Self { language: Language::of(path, text), folder, ..Self::default() }
    }

    /// For code that comes from no file of the user's.
    pub fn untrusted(language: Language) -> Self {
        Self { language, trust: Trust::Nothing { users_code: String::new() }, ..Self::default() }
    }

    /// Takes what matters from a compiler's command line, whose paths start at `folder`.
    pub fn add_flags(&mut self, arguments: &[String], folder: &Path) {
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(argument) = arguments.next() {
            if let Some(flag) = BARE_FLAGS.into_iter().find(|flag| *flag == argument) {
                self.flags.push((flag, String::new()));
            } else if matches!(argument, "-Xclang" | "-include-pch" | "-o" | "-MF" | "-MT") {
                arguments.next();
            } else if let Some((flag, joined)) = (PATH_FLAGS.into_iter().chain(VALUE_FLAGS))
                .find_map(|flag| Some((flag, argument.strip_prefix(flag)?)))
            {
                let Some(value) =
                    Some(joined).filter(|own| !own.is_empty()).or_else(|| arguments.next())
                else {
                    break;
                };
                let path = std::path::absolute(folder.join(value)).unwrap_or_default();
                // A header that is not there is looked for on the include path.
                let is_path = PATH_FLAGS.contains(&flag) && (flag != "-include" || path.exists());
                self.flags
                    .push((flag, if is_path { path.display().to_string() } else { value.into() }));
            }
        }
    }

    pub(crate) fn include_folders(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.flags.iter().filter(|(flag, _)| PATH_FLAGS[..4].contains(flag));
        self.folder.clone().into_iter().chain(named.map(|(_, path)| path.into()))
    }

    /// For gcc and clang. Each value is joined to its flag, so that none can pass for a flag itself.
    pub(crate) fn compiler_flags(&self) -> Vec<String> {
        let folder = self.folder.iter().map(|folder| format!("-iquote{}", folder.display()));
        let mut flags: Vec<_> =
            folder.chain(self.flags.iter().map(|(flag, value)| format!("{flag}{value}"))).collect();
        if self.trust != Trust::Suppressions {
            // No search of the text could find one that is pasted together by a macro.
            flags.extend(["-D_Pragma(x)=", "-U__clang_analyzer__"].map(str::to_owned));
        }
        flags
    }
}
