//! One analyzer: where it is, and whether it works.

use std::path::PathBuf;
use std::sync::OnceLock;

use flawlab_core::Cancel;
use flawlab_core::finding::Family;
use flawlab_process::capture;
use serde::Serialize;

use super::dialect::dialects;
use super::run::{Job, Said, Trouble};
use super::{DEFAULT_BOUNDS, clang, cppcheck, gcc, infer};
use crate::{Context, Language};

const FLAWED: &str = "int flawed(void) {\n    int *p = 0;\n    return *p;\n}\n";
const SOUND: &str = "int sound(void) {\n    int n = 0, *p = &n;\n    return *p;\n}\n";

/// In the order in which their words are preferred for a finding that several share.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Gcc,
    Clang,
    Cppcheck,
    Infer,
}

impl Tool {
    pub const ALL: [Self; 4] = [Self::Gcc, Self::Clang, Self::Cppcheck, Self::Infer];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gcc => "gcc",
            Self::Clang => "clang",
            Self::Cppcheck => "cppcheck",
            Self::Infer => "infer",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    /// Names another program than the one on `PATH`.
    pub fn variable(self) -> String {
        format!("FLAWLAB_{}", self.name().to_uppercase())
    }

    pub fn advice(self) -> String {
        let how = match self {
            Self::Gcc => {
                "Install version 10 or later with `apt install gcc`, `dnf install gcc` or `brew install gcc`"
            }
            Self::Clang => {
                "Install it with `apt install clang`, `dnf install clang` or `xcode-select --install`"
            }
            Self::Cppcheck => {
                "Install it with `apt install cppcheck`, `dnf install cppcheck` or `brew install cppcheck`"
            }
            Self::Infer => "Download a release from https://github.com/facebook/infer/releases",
        };
        format!("{how}, or name its program in {}.", self.variable())
    }

    pub(super) fn compiles(self) -> bool {
        matches!(self, Self::Gcc | Self::Clang)
    }
}

pub(super) struct Installed {
    pub tool: Tool,
    pub program: PathBuf,
    pub version: String,
    /// Why it cannot tell flawed code from sound.
    fault: OnceLock<Option<String>>,
    /// gcc is often installed without its compiler of C++.
    has_cpp: OnceLock<bool>,
    /// Those that this version of clang has.
    pub checkers: OnceLock<clang::Checkers>,
}

impl Installed {
    pub(super) fn find(tool: Tool) -> Option<Self> {
        let name = std::env::var_os(tool.variable()).filter(|own| !own.is_empty());
        let name = PathBuf::from(name.unwrap_or_else(|| tool.name().into()));
        let program = match name.components().count() {
            // A relative entry of PATH would run a program from the project that is being scanned.
            1 => std::env::split_paths(&std::env::var_os("PATH")?)
                .filter(|folder| folder.is_absolute())
                .map(|folder| folder.join(&name))
                .find(|path| path.is_file())?,
            _ => std::path::absolute(name).ok().filter(|path| path.is_file())?,
        };
        let mut found = Self {
            tool,
            program,
            version: String::new(),
            fault: OnceLock::new(),
            has_cpp: OnceLock::new(),
            checkers: OnceLock::new(),
        };
        let said = found.ask(&["--version"]);
        let first_line = said.lines().next().unwrap_or_default();
        // On macOS, `gcc` is another name for clang.
        if tool == Tool::Gcc && first_line.contains("clang") {
            return None;
        }
        found.version = version_in(first_line, tool);
        Some(found)
    }

    /// What it prints about itself. One that prints nothing will fail its self-check.
    pub(super) fn ask(&self, arguments: &[&str]) -> String {
        let mut command = DEFAULT_BOUNDS.command(&self.program);
        command.args(arguments);
        let ran = capture(command, DEFAULT_BOUNDS, &|| false);
        ran.map(|ran| String::from_utf8_lossy(&ran.stdout).into_owned()).unwrap_or_default()
    }

    pub(super) fn major_version(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    pub(super) fn reads(&self, language: Language) -> bool {
        let has_cpp = || self.ask(&["-x", "c++", "-E", "-dM", "-"]).contains("__cplusplus");
        self.tool != Tool::Gcc || language == Language::C || *self.has_cpp.get_or_init(has_cpp)
    }

    /// Does `work` in each dialect until the text compiles. If it never does, the first one says why.
    fn in_dialects(&self, job: &Job<'_>, work: impl Fn(&Job<'_>) -> Result<Said, Trouble>) -> Said {
        let mut rejection = None;
        for dialect in dialects(self, job.context) {
            match work(&Job { dialect: &dialect, ..*job }) {
                Ok(said) => return said,
                Err(trouble) if trouble.may_depend_on_dialect() => {
                    _ = rejection.get_or_insert(trouble)
                }
                Err(trouble) => return rejection.unwrap_or(trouble).or_lack_of_space().into(),
            }
        }
        Said { findings: Vec::new(), trouble: rejection }
    }

    fn run(&self, job: &Job<'_>) -> Said {
        let analyse = match self.tool {
            Tool::Gcc => gcc::analyse,
            Tool::Clang => clang::analyse,
            Tool::Cppcheck => cppcheck::analyse,
            Tool::Infer => infer::analyse,
        };
        self.in_dialects(job, |job| analyse(self, job))
    }

    pub(super) fn analyse(&self, job: &Job<'_>) -> Said {
        match self.fault() {
            None => self.run(job),
            Some(fault) => {
                let reason = format!("{fault}; mend it, or leave it out with --analyzers");
                Trouble::Failed(reason).or_lack_of_space().into()
            }
        }
    }

    pub(super) fn compile(&self, job: &Job<'_>) -> Said {
        self.in_dialects(job, |job| {
            let flags = job.compiler_arguments(&["-fsyntax-only", "-w"]);
            job.folder("")?.run(&self.program, flags)?.compiled(job).map(|()| Said::default())
        })
    }

    fn fault(&self) -> Option<&str> {
        let check = || {
            let (context, cancel) = (&Context::default(), &Cancel::default());
            let said = super::side_by_side([FLAWED, SOUND].into_iter(), |text| {
                self.run(&Job { text, context, dialect: &[], bounds: DEFAULT_BOUNDS, cancel })
            });
            let fault = match said.iter().find_map(|own| own.trouble.as_ref()) {
                Some(trouble) => trouble.to_string(),
                None if said[0].findings.iter().all(|own| own.family() != Family::Null) => {
                    "it missed a plain null dereference".into()
                }
                None if !said[1].findings.is_empty() => "it found fault with sound code".into(),
                None => return None,
            };
            Some(format!("it failed its self-check: {fault}"))
        };
        self.fault.get_or_init(check).as_deref()
    }
}

/// gcc puts its version after its packager's, and the others before.
fn version_in(line: &str, tool: Tool) -> String {
    let line =
        if tool == Tool::Gcc { line.rsplit_once(") ").map_or(line, |own| own.1) } else { line };
    let mut words = line.split_whitespace().map(|word| word.trim_start_matches('v'));
    let word = words.find(|word| word.starts_with(|own: char| own.is_ascii_digit()));
    let number =
        word.and_then(|word| word.split(|own: char| !own.is_ascii_digit() && own != '.').next());
    number.unwrap_or("unknown").to_owned()
}

/// What `doctor` says of one analyzer.
#[derive(Debug, Clone, Serialize)]
pub struct Health {
    pub name: &'static str,
    /// `ready`, `broken` or `missing`.
    pub status: &'static str,
    pub version: Option<String>,
    pub path: Option<String>,
    /// What is wrong, or how to install it.
    pub advice: Option<String>,
}

impl Health {
    pub(super) fn of(tool: Tool, installed: Option<&Installed>) -> Self {
        let (status, advice) = match installed.map(Installed::fault) {
            None => ("missing", Some(tool.advice())),
            Some(Some(fault)) => ("broken", Some(fault.to_owned())),
            Some(None) => ("ready", None),
        };
        let path = installed.map(|own| own.program.display().to_string());
        Self {
            name: tool.name(),
            status,
            version: installed.map(|own| own.version.clone()),
            path,
            advice,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_among_the_packagers_words() {
        for (tool, line, version) in [
            (Tool::Gcc, "gcc-12 (Debian 12.2.0-14+deb12u1) 12.2.0", "12.2.0"),
            (Tool::Gcc, "gcc (GCC) 15.1.1 20250425 (Red Hat 15.1.1-1)", "15.1.1"),
            (Tool::Clang, "Ubuntu clang version 18.1.3 (1ubuntu1)", "18.1.3"),
            (Tool::Infer, "Infer version v1.2.0-4c53e80", "1.2.0"),
            (Tool::Cppcheck, "", "unknown"),
        ] {
            assert_eq!(version_in(line, tool), version);
        }
    }
}
