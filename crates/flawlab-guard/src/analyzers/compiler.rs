//! Questions to the compiler that are no analysis: what a text expands to, and what it leaves undefined.

use flawlab_core::Cancel;

use super::dialect::dialects;
use super::preprocess::line_marker;
use super::run::{Job, Ran};
use super::tool::Installed;
use super::{Analyzers, CompileError};
use crate::disarm::disarm;
use crate::{Bounds, Context};

pub(crate) struct Compiler<'a> {
    program: &'a Installed,
    context: &'a Context,
    dialects: Vec<Vec<String>>,
    bounds: Bounds,
    cancel: &'a Cancel,
}

/// A text after preprocessing.
#[derive(Default, PartialEq)]
pub(crate) struct Expanded {
    /// What each of its own lines became. Those that were left out are empty.
    pub lines: Vec<String>,
    pub headers: String,
}

impl Analyzers {
    pub(crate) fn compiler<'a>(
        &'a self,
        context: &'a Context,
        cancel: &'a Cancel,
    ) -> Option<Compiler<'a>> {
        let program = self.compiler_for(context.language)?;
        Some(Compiler {
            program,
            context,
            dialects: dialects(program, context),
            bounds: self.bounds,
            cancel,
        })
    }
}

/// Each method fails with the reason, if the compiler could not be run to its end.
impl Compiler<'_> {
    fn run<T>(
        &self,
        text: &str,
        dialect: &[String],
        flags: &[&str],
        read: impl FnOnce(&Job<'_>, Ran) -> T,
    ) -> Result<T, String> {
        let text = disarm(text, self.context).map_err(|error| error.message)?;
        let job = Job {
            text: &text,
            context: self.context,
            dialect,
            bounds: self.bounds,
            cancel: self.cancel,
        };
        let ran = job
            .folder("")
            .and_then(|folder| folder.run(&self.program.program, job.compiler_arguments(flags)));
        Ok(read(&job, ran.map_err(|trouble| trouble.to_string())?))
    }

    /// As far as the preprocessor got, since the start of a program may leave an `#if` open.
    pub fn expand(&self, text: &str) -> Result<Expanded, String> {
        self.run(text, &self.dialects[0], &["-E"], |job, ran| {
            let lines = vec![String::new(); job.text.split('\n').count()];
            let mut expanded = Expanded { lines, ..Expanded::default() };
            let (mut number, mut is_header) = (1, false);
            for line in ran.stdout.lines() {
                if let Some((next, file)) = line_marker(line) {
                    (number, is_header) = (next as usize, file != job.file_name());
                    continue;
                }
                let place = match is_header {
                    true => Some(&mut expanded.headers),
                    false => expanded.lines.get_mut(number.wrapping_sub(1)),
                };
                if let Some(place) =
                    place.filter(|_| !line.trim().is_empty() && !line.starts_with('#'))
                {
                    place.extend([line, " "]);
                }
                number += 1;
            }
            expanded
        })
    }

    /// With calls to undeclared functions, which compilers before 2024 let pass in C.
    pub fn strict_errors(&self, text: &str) -> Result<Vec<CompileError>, String> {
        let flags = ["-fsyntax-only", "-Werror=implicit-function-declaration"];
        let mut errors = Vec::new();
        for dialect in &self.dialects {
            errors = self.run(text, dialect, &flags, |job, ran| Vec::from_iter(ran.errors(job)))?;
            if errors.iter().all(|error| error.message.contains("implicit-function-declaration")) {
                break;
            }
        }
        Ok(errors)
    }

    /// Whether the C library defines this function. Only a program of our own is linked, and never run.
    pub fn is_in_c_library(&self, name: &str) -> Result<bool, String> {
        let program = format!(
            "extern char symbol __asm__(\"{name}\");\nint main(void) {{ return symbol; }}\n"
        );
        let flags = ["-fPIC", "-o", "linked", "-pthread", "-Wl,--no-as-needed", "-lm"];
        self.run(&program, &self.dialects[0], &flags, |_, ran| ran.succeeded)
    }
}
