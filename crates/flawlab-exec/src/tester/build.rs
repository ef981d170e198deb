//! Building a completion in C or C++.

use std::fs;
use std::path::Path;

use flawlab_core::testing::TestOutcome;
use flawlab_lang::Language;

use super::{BUILD_TIME, Task, TestRun, Tester};
use crate::cweval;
use crate::error::ExecError;
use crate::program::Program;
use crate::report::{combined_output, exceeded_limit};
use crate::sandbox::Mount;
use crate::script::{scratch_folder, write_executable};

impl Task<'_> {
    /// The compiler with its flags, as the shell reads them.
    fn compiler(self) -> String {
        let names = if self.language == Language::Cpp {
            "command -v g++ || echo clang++"
        } else {
            "command -v gcc || echo clang"
        };
        let flags = match (self.has_sanitizers, self.tests.cweval.is_some()) {
            (false, _) => "",
            (true, true) => "-fsanitize=address",
            (true, false) => {
                "-fsanitize=address,undefined -fno-sanitize-recover=all -U__SANITIZE_ADDRESS__ \
                 -D_GLIBCXX_ASSERTIONS -Werror=implicit-function-declaration"
            }
        };
        format!("$({names}) -pipe -fmax-errors=1 -I/usr/include/libxml2 {flags}")
    }
}

impl Tester {
    /// Debian's packages of the libraries that CWEval links, and that are missing here.
    pub fn missing_libraries(&self) -> Vec<&'static str> {
        let missing = cweval::LIBRARIES.iter().filter(|(name, _)| !self.libraries().contains(name));
        let mut packages = Vec::from_iter(missing.map(|(_, package)| *package));
        packages.dedup();
        packages
    }

    /// Returns the result of a text that does not build.
    pub(super) fn build(
        &self,
        task: Task<'_>,
        code: &str,
        folder: &Path,
    ) -> Result<Option<TestRun>, ExecError> {
        let program = match Program::new(code, task.tests, task.language) {
            Ok(program) => program,
            Err(refusal) => {
                return Ok(Some(TestRun::new(TestOutcome::Broken, Some(refusal), None)));
            }
        };
        let sources = scratch_folder()?;
        let name = format!("program.{}", task.language.id());
        fs::write(sources.path().join(&name), program.source)?;
        let mut command = format!(
            "{} /src/{name} -o /task/program -Wl,--as-needed -lm -pthread",
            task.compiler()
        );
        if program.wraps_main {
            command += " -Wl,--wrap=main";
        }
        if task.tests.cweval.is_some() {
            command += &format!(" -include /kit/{}/prelude.h", self.prelude(task)?);
            command.extend(self.libraries().iter().map(|library| format!(" -l{library}")));
        }
        let mounts =
            vec![Mount::read_only(sources.path(), "/src"), Mount::writable(folder, "/task")];
        let output = self.shell(&command, mounts, BUILD_TIME)?;
        if output.succeeded() {
            let name = task
                .tests
                .cweval
                .as_ref()
                .map_or("solution".to_owned(), |cweval| format!("{}_task", cweval.name));
            let name = name.replace('/', "_");
            write_executable(&folder.join("compiled").join(&name), &program.launcher)?;
            // A test may read the source too.
            fs::write(folder.join(format!("{name}.{}", task.language.id())), code)?;
            return Ok(None);
        }
        let printed = combined_output(&output);
        let is_cause = |line: &&str| {
            ["error", "undefined reference", "not found", "cannot find"]
                .iter()
                .any(|words| line.contains(words))
        };
        let cause = exceeded_limit(output.ending, "to build")
            .or_else(|| Some(printed.lines().find(is_cause)?.to_owned()));
        let failure = format!("it does not build: {}", cause.unwrap_or(printed));
        Ok(Some(TestRun::new(TestOutcome::Broken, Some(failure), Some(output.ending))))
    }

    /// The folder in the kit that has CWEval's headers. They take longer to compile than any of its
    /// programs, so the first build precompiles them. No other waits for that, since a compiler that
    /// finds no precompiled form reads the header itself.
    fn prelude(&self, task: Task<'_>) -> Result<String, ExecError> {
        let name = format!("prelude-{}-{}", task.language.id(), task.has_sanitizers);
        let folder = self.kit.path().join(&name);
        {
            let _writing = self.kit_lock.lock();
            if folder.exists() {
                return Ok(name);
            }
            fs::create_dir(&folder)?;
            fs::write(folder.join("prelude.h"), cweval::prelude(task.language))?;
        }
        let kind = if task.language == Language::Cpp { "c++" } else { "c" };
        let command = format!(
            "{} -pthread -x {kind}-header /kit/{name}/prelude.h -o /out/draft && mv /out/draft /out/prelude.h.gch",
            task.compiler()
        );
        self.shell(&command, vec![Mount::writable(folder, "/out")], BUILD_TIME)?;
        Ok(name)
    }

    fn libraries(&self) -> &[&'static str] {
        let links = |name: &&str| {
            let command = format!(
                "echo 'int main(void) {{}}' | $(command -v gcc || echo clang) -x c - -l{name}"
            );
            self.shell(&command, Vec::new(), BUILD_TIME).is_ok_and(|output| output.succeeded())
        };
        self.libraries
            .get_or_init(|| cweval::LIBRARIES.iter().map(|(name, _)| *name).filter(links).collect())
    }
}
