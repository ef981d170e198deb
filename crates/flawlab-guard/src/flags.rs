//! The flags of a compiler that say what a text means.
//!
//! All others are dropped, since some of them run programs.

use std::path::Path;

use crate::{BuildContext, Trust};

const FOLDER_FLAGS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
const HEADER_FLAGS: [&str; 2] = ["-include", "-imacros"];
const SYSROOT: &str = "--sysroot=";
pub(crate) const STANDARD: &str = "-std=";

/// Each spelling of a flag that takes a value, and the spelling that is kept. The value is joined
/// to it, or follows an `=`, or is the next argument. A spelling comes before any that it starts with.
const WITH_VALUE: [(&str, &str); 19] = [
    ("-I", "-I"),
    ("-D", "-D"),
    ("-U", "-U"),
    ("-std=", STANDARD),
    ("-isystem-after", "-idirafter"),
    ("-isystem", "-isystem"),
    ("-cxx-isystem", "-isystem"),
    ("-iquote", "-iquote"),
    ("-idirafter", "-idirafter"),
    ("-include", "-include"),
    ("-imacros", "-imacros"),
    ("-isysroot", SYSROOT),
    ("--sysroot", SYSROOT),
    ("--include-directory-after", "-idirafter"),
    ("--include-directory", "-I"),
    ("--include", "-include"),
    ("--define-macro", "-D"),
    ("--undefine-macro", "-U"),
    ("--std", STANDARD),
];
/// These change a type's size or sign, what is defined, or what compiles. gcc and clang know all.
const BARE: [&str; 14] = [
    "-m32",
    "-m64",
    "-pthread",
    "-fsigned-char",
    "-funsigned-char",
    "-fno-signed-char",
    "-fno-unsigned-char",
    "-fshort-enums",
    "-fshort-wchar",
    "-fwrapv",
    "-fms-extensions",
    "-fgnu89-inline",
    "-fno-exceptions",
    "-fpermissive",
];
/// Code with intrinsics does not compile without these.
const X86: [&str; 18] = [
    "-march=native",
    "-msse2",
    "-msse3",
    "-mssse3",
    "-msse4.1",
    "-msse4.2",
    "-mavx",
    "-mavx2",
    "-mavx512f",
    "-mavx512bw",
    "-mavx512vl",
    "-mfma",
    "-mbmi",
    "-mbmi2",
    "-maes",
    "-msha",
    "-mpclmul",
    "-mpopcnt",
];
/// The argument after one of these is no flag of the compiler's, whatever it looks like.
const WITH_IGNORED_VALUE: [&str; 9] =
    ["-o", "-MF", "-MT", "-MQ", "-include-pch", "-Xlinker", "-Xassembler", "-Xanalyzer", "-mllvm"];

/// The arguments, with those for the preprocessor or for clang's front end taken out of their wrappers.
fn unwrapped(arguments: &[String]) -> impl Iterator<Item = &str> {
    let passed = arguments.iter().filter(|word| *word != "-Xclang" && *word != "-Xpreprocessor");
    passed.flat_map(|word| match word.strip_prefix("-Wp,") {
        Some(list) => Vec::from_iter(list.split(',')),
        None => vec![&**word],
    })
}

/// Compilers keep a standard's working name after it is published, and older ones know no other.
fn working_name(standard: &str) -> String {
    let renamed = [("++20", "++2a"), ("++23", "++2b"), ("++26", "++2c"), ("23", "2x")];
    let found = renamed.iter().find_map(|(year, name)| Some((standard.strip_suffix(year)?, name)));
    found.map_or(standard.to_owned(), |(stem, name)| format!("{stem}{name}"))
}

impl BuildContext {
    /// Takes what matters from a compiler's command line, whose paths start at `folder`.
    pub fn add_flags(&mut self, arguments: &[String], folder: &Path) {
        let x86 = if cfg!(target_arch = "x86_64") { &X86[..] } else { &[] };
        let mut arguments = unwrapped(arguments);
        while let Some(argument) = arguments.next() {
            if let Some(flag) = BARE.iter().chain(x86).find(|flag| **flag == argument) {
                self.flags.push((flag, String::new()));
            } else if matches!(argument, "-ansi" | "--ansi") {
                self.flags.extend([(STANDARD, "c++98".into()), (STANDARD, "c90".into())]);
            } else if WITH_IGNORED_VALUE.contains(&argument) {
                arguments.next();
            } else if let Some((flag, joined)) = split_flag(argument) {
                let is_long = argument.starts_with("--");
                let value = match joined {
                    "" => arguments.next(),
                    _ if is_long => joined.strip_prefix('='),
                    _ => Some(joined),
                };
                if let Some(value) = value.and_then(|value| checked_value(flag, value, folder)) {
                    self.flags.push((flag, value));
                }
            }
        }
    }

    /// The folders, other than the system's, in which headers are looked for.
    pub(crate) fn include_folders(&self) -> impl Iterator<Item = std::path::PathBuf> {
        let named = self.flags.iter().filter(|(flag, _)| FOLDER_FLAGS.contains(flag));
        self.folder.clone().into_iter().chain(named.map(|(_, path)| path.into()))
    }

    /// The last standard that is named for this dialect. A scan of both C and C++ may be given one
    /// for the other.
    pub(crate) fn standard(&self) -> Option<&str> {
        let named = self.flags.iter().rev().filter(|(flag, _)| *flag == STANDARD);
        let is_cpp = self.dialect.is_cpp();
        named.map(|(_, name)| &**name).find(|name| name.contains("++") == is_cpp)
    }

    /// The flags for gcc and clang. Each value is joined to its flag, so that none can pass for a
    /// flag itself.
    pub(crate) fn compiler_flags(&self) -> Vec<String> {
        let folder = self.folder.iter().map(|folder| format!("-iquote{}", folder.display()));
        let standard = self.standard().map(|name| format!("{STANDARD}{}", working_name(name)));
        let others = self.flags.iter().filter(|(flag, _)| *flag != STANDARD);
        let others = others.map(|(flag, value)| format!("{flag}{value}"));
        let mut flags = Vec::from_iter(folder.chain(standard).chain(others));
        if self.trust != Trust::Suppressions {
            // No search of the text could find one that is pasted together by a macro.
            flags.extend(["-D_Pragma(x)=", "-U__clang_analyzer__"].map(str::to_owned));
        }
        flags
    }
}

/// The kept spelling of the flag that `argument` starts with, and the rest of the argument.
fn split_flag(argument: &str) -> Option<(&'static str, &str)> {
    WITH_VALUE.into_iter().find_map(|(spelt, flag)| Some((flag, argument.strip_prefix(spelt)?)))
}

/// The value as it is passed on, with a path made absolute. It is `None` if it is unsafe to pass on.
fn checked_value(flag: &str, value: &str, folder: &Path) -> Option<String> {
    let path = std::path::absolute(folder.join(value)).ok()?;
    // A header that is not there is looked for on the include path.
    let is_header_here = HEADER_FLAGS.contains(&flag) && path.exists();
    if FOLDER_FLAGS.contains(&flag) || flag == SYSROOT || is_header_here {
        return Some(path.display().to_string());
    }
    // A compiler hands the value to its next stage as an argument of its own, and that stage would
    // read any flags at all from an `@file`.
    (!value.is_empty() && !value.starts_with(['@', '-'])).then(|| value.to_owned())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use flawlab_lang::c::Dialect;

    use super::*;

    fn kept(line: &str, dialect: Dialect) -> String {
        let mut context =
            BuildContext { dialect, trust: Trust::Suppressions, ..BuildContext::default() };
        context.add_flags(&shlex::split(line).unwrap(), Path::new("/p"));
        context.compiler_flags().join(" ")
    }

    #[test]
    fn every_spelling_of_a_flag_is_kept_and_nothing_that_could_run_a_program() {
        for (line, expected) in [
            ("-Wp,-DA=1,-MD,x.d,-UB -Xpreprocessor -DC", "-DA=1 -UB -DC"),
            ("-Xclang -include-pch -Xclang a.pch -Xclang -include -Xclang a.h", "-includea.h"),
            ("--define-macro A --undefine-macro=B --include=c.h", "-DA -UB -includec.h"),
            ("--include-directory=i --sysroot r -isystem s", "-I/p/i --sysroot=/p/r -isystem/p/s"),
            ("-imacros m.h -fshort-enums -ansi", "-std=c90 -imacrosm.h -fshort-enums"),
            ("-std=c99 --std gnu23 -std=c++20", "-std=gnu2x"),
            ("-o -DA -Xlinker -Ub -Xclang -load -Xclang a.so -B. -specs=s -fplugin=p", ""),
            ("-D@more -U @more -include @more -include -pch --define-macro= -D", ""),
        ] {
            assert_eq!(kept(line, Dialect::C), expected, "{line}");
        }
        assert_eq!(kept("-std=c++23 -std=c11", Dialect::CPP), "-std=c++2b");
    }
}
