//! One command of a `compile_commands.json`, as the way in which its file is compiled.

use std::path::{Path, PathBuf};

use flawlab_lang::c::Dialect;
use serde::Deserialize;

use super::response_files::ResponseFiles;
use crate::BuildContext;

/// Programs that run the compiler after them, and whose names could pass for a compiler's.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "icerun"];
/// A variable that a command sets, and the flag that does the same for each folder in it.
const PATH_VARIABLES: [(&str, &str); 3] =
    [("CPATH", "-I"), ("C_INCLUDE_PATH", "-isystem"), ("CPLUS_INCLUDE_PATH", "-isystem")];
/// The flags of Microsoft's compiler after their `/` or `-`, and the same for gcc.
const MICROSOFT_FLAGS: [(&str, &str); 8] = [
    ("external:I", "-isystem"),
    ("imsvc", "-isystem"),
    ("std:", "-std="),
    ("FI", "-include"),
    ("TP", "-xc++"),
    ("I", "-I"),
    ("D", "-D"),
    ("U", "-U"),
];

/// One entry of a `compile_commands.json`.
#[derive(Deserialize)]
pub(super) struct Entry {
    pub directory: PathBuf,
    pub file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Entry {
    /// `folder` is where the command runs. The language is C++ only where the command says so.
    pub(super) fn context(&self, folder: &Path, responses: &mut ResponseFiles) -> BuildContext {
        let mut context = BuildContext::default();
        let listed = self.arguments.clone().filter(|arguments| !arguments.is_empty());
        let Some(words) = listed.or_else(|| shlex::split(self.command.as_ref()?)) else {
            context.problems.push("its compile command is missing, or has an open quote".into());
            return context;
        };
        let (folder, words) = match &words[..] {
            [cd, into, and, rest @ ..] if cd == "cd" && and == "&&" => (folder.join(into), rest),
            all => (folder.to_owned(), all),
        };
        let mut words = responses.expand(words, &folder, &mut context.problems);
        let at = words.iter().position(|word| is_compiler(word)).unwrap_or(0);
        let compiler = words.get(at).map(|word| program_name(word)).unwrap_or_default();
        let from_variables = Vec::from_iter(words[..at].iter().flat_map(|word| path_flags(word)));
        if matches!(&*compiler, "cl" | "clang-cl") {
            words = words.iter().map(|word| in_gccs_spelling(word)).collect();
        }
        words.extend(from_variables);
        context.add_flags(&words, &folder);
        let is_cpp =
            named_language(&words).map_or(compiler.contains("++"), |name| name.starts_with("c++"));
        context.dialect = if is_cpp { Dialect::CPP } else { Dialect::C };
        context
    }
}

fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    name.trim_end_matches(".exe").to_owned()
}

fn is_compiler(word: &str) -> bool {
    let name = program_name(word);
    let has_such_a_name =
        name == "cl" || ["cc", "++", "clang"].iter().any(|part| name.contains(part));
    has_such_a_name && !word.starts_with('-') && !word.contains('=') && !LAUNCHERS.contains(&&*name)
}

fn path_flags(assignment: &str) -> Vec<String> {
    let Some((name, folders)) = assignment.split_once('=') else { return Vec::new() };
    let flags = PATH_VARIABLES.iter().filter(|(variable, _)| *variable == name);
    let folders = || folders.split(':').filter(|folder| !folder.is_empty());
    flags.flat_map(|(_, flag)| folders().map(move |folder| format!("{flag}{folder}"))).collect()
}

fn in_gccs_spelling(word: &str) -> String {
    let translated = word.strip_prefix(['/', '-']).and_then(|flag| {
        MICROSOFT_FLAGS.iter().find_map(|(theirs, ours)| {
            let value = flag.strip_prefix(theirs)?.replace("c++latest", "c++23");
            // `/Users/…` is a path, and no macro that is undefined.
            (*ours != "-U" || !value.contains('/')).then(|| format!("{ours}{value}"))
        })
    });
    translated.unwrap_or_else(|| word.to_owned())
}

/// What the first `-x` names.
fn named_language(words: &[String]) -> Option<&str> {
    let at = words.iter().position(|word| word == "-x" || word.starts_with("-xc"))?;
    if words[at] == "-x" { words.get(at + 1).map(String::as_str) } else { Some(&words[at][2..]) }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn the_compiler_is_found_behind_launchers_and_decides_the_language() {
        for (command, dialect, flags) in [
            ("ccache g++ -DA -c a.c", Dialect::CPP, "-DA"),
            ("/opt/c++/bin/ccache /opt/c++/bin/gcc -I c++ a.c", Dialect::C, "-I/p/c++"),
            ("env CPATH=x:/y distcc clang++-18 -x c a.c", Dialect::C, "-I/p/x -I/y"),
            ("cd sub && sh ../libtool --tag=CC cc -xc++ -Ii a.c", Dialect::CPP, "-I/p/sub/i"),
            ("cl.exe /TP /DA=1 /I i /FIp.h /Users/a.c", Dialect::CPP, "-DA=1 -I/p/i -includep.h"),
        ] {
            let (directory, file) = Default::default();
            let entry =
                Entry { directory, file, arguments: Some(vec![]), command: Some(command.into()) };
            let context = entry.context(Path::new("/p"), &mut ResponseFiles::default());
            let kept = context.flags.iter().map(|(flag, value)| format!("{flag}{value}"));
            assert_eq!((context.dialect, &*Vec::from_iter(kept).join(" ")), (dialect, flags));
        }
    }
}
