//! Running the traced build, and reading which functions it called.

use flawlab_process::Mount;

use super::{Bench, Build, read_left, said};
use crate::entry::reach::{Trace, Traced, plain_name};
use crate::error::Result;
use crate::oracle::{Oracle, tidy};

/// How long a run that makes no progress is traced. Naming its functions takes part of that.
const PATIENCE_SECONDS: &str = "6";

impl Bench<'_> {
    /// `None` if the run left no whole trace.
    pub fn trace(&self, build: &Build, name: &str, input: &[u8]) -> Result<Option<Trace>> {
        let (folder, path) =
            (tempfile::tempdir_in(self.scratch.path())?, self.scratch.path().join("input"));
        std::fs::write(&path, input)?;
        let mounts = vec![
            Mount::read_only(build.folder.join("out"), "/out"),
            Mount::read_only(path, "/input"),
            Mount::writable(folder.path(), "/trace"),
            Mount::writable(folder.path(), "/oracle"),
        ];
        let time = self.workshop.times.run * 3;
        let ran = self.execute(mounts, &["/kit/run-traced", PATIENCE_SECONDS], time)?;
        let text = read_left(&folder.path().join("trace")).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        self.log(
            format!("{}-{name}", build.variant),
            &format!("{text}\n--- output ---\n{}", said(&ran)),
        );
        let has_ended = ran.code().is_some() || self.plan.oracle == Oracle::Resource;
        Ok(read(&text, build).filter(|trace| has_ended && !trace.calls.is_empty()))
    }
}

fn read(text: &str, build: &Build) -> Option<Trace> {
    let address = |text: &str| u64::from_str_radix(text, 16).ok();
    let mut trace = Trace::default();
    for line in text.lines() {
        match Vec::from_iter(line.splitn(5, '\t'))[..] {
            ["function", at, path, line, symbol] => {
                let file = tidy(path).strip_prefix("/src/").map(str::to_owned);
                let file = file.filter(|path| build.tree.files.contains(path));
                let traced =
                    Traced { name: plain_name(symbol).into(), file, line: line.parse().ok()? };
                trace.functions.insert(address(at)?, traced);
            }
            ["call", caller, callee] => trace.calls.push((address(caller)?, address(callee)?)),
            [kind, text] if kind != "overflow" => trace.notes.push((kind.into(), text.into())),
            _ => return None,
        }
    }
    Some(trace)
}
