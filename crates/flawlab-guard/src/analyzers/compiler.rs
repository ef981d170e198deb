//! Questions to the compiler that are no analysis: what a text expands to, and what it leaves undefined.

use flawlab_core::Cancel;
use flawlab_process::Bounds;

use super::error::AnalyzerError;
use super::job::AnalysisJob;
use super::preprocess::{Section, sections};
use super::program::{Output, Program, WorkDir};
use crate::suppressions::strip_suppressions;
use crate::{BuildContext, CompileError};

/// gcc or clang, set up for the texts of one context.
pub(crate) struct Compiler<'a> {
    pub(super) program: &'a Program,
    pub(super) context: &'a BuildContext,
    /// The flags of each standard to try. There is at least one.
    pub(super) standards: Vec<Vec<String>>,
    pub(super) bounds: Bounds,
    pub(super) cancel: &'a Cancel,
}

/// A text after preprocessing.
pub(crate) struct Expanded {
    /// What each of its lines became. Those that were left out are empty.
    pub lines: Vec<String>,
    /// What all its headers became.
    pub headers: String,
}

impl Compiler<'_> {
    /// Preprocesses `text` as far as that goes, since the start of a program may leave an `#if` open.
    pub fn expand(&self, text: &str) -> Result<Expanded, AnalyzerError> {
        self.run(text, &self.standards[0], &["-E"], |job, output| {
            let lines = vec![String::new(); job.text.split('\n').count()];
            let mut expanded = Expanded { lines, headers: String::new() };
            for Section { file, lines } in sections(&output.stdout, job.file_name()) {
                for (number, line) in lines.into_iter().filter(|(_, line)| !line.starts_with('#')) {
                    if file != job.file_name() {
                        expanded.headers.extend([line, " "]);
                    } else if let Some(index) = number.checked_sub(1)
                        && let Some(expansion) = expanded.lines.get_mut(index as usize)
                    {
                        expansion.extend([line, " "]);
                    }
                }
            }
            expanded
        })
    }

    /// The errors in `text`, including calls to undeclared functions, which compilers before 2024
    /// let pass in C.
    pub fn strict_errors(&self, text: &str) -> Result<Vec<CompileError>, AnalyzerError> {
        let flags = ["-fsyntax-only", "-Werror=implicit-function-declaration"];
        let mut errors: Vec<CompileError> = Vec::new();
        for standard in &self.standards {
            errors = self
                .run(text, standard, &flags, |job, output| output.compile_errors(job).collect())?;
            if errors.iter().all(|error| error.message.contains("implicit-function-declaration")) {
                break;
            }
        }
        Ok(errors)
    }

    /// Whether the C library defines this function. Only a program of our own is linked, and never run.
    pub fn is_in_c_library(&self, name: &str) -> Result<bool, AnalyzerError> {
        let program = format!(
            "extern char symbol __asm__(\"{name}\");\nint main(void) {{ return symbol; }}\n"
        );
        let flags = ["-fPIC", "-o", "linked", "-pthread", "-Wl,--no-as-needed", "-lm"];
        self.run(&program, &self.standards[0], &flags, |_, output| output.succeeded)
    }

    fn run<T>(
        &self,
        text: &str,
        standard_flags: &[String],
        flags: &[&str],
        read: impl FnOnce(&AnalysisJob<'_>, Output) -> T,
    ) -> Result<T, AnalyzerError> {
        let Self { program, context, bounds, cancel, .. } = *self;
        let text = strip_suppressions(text, context).map_err(AnalyzerError::ForbiddenInclude)?;
        let job = AnalysisJob { text: &text, context, standard_flags, bounds, cancel };
        let output = WorkDir::new(&job)?.run(program, &job.compiler_arguments(flags))?;
        Ok(read(&job, output))
    }
}
