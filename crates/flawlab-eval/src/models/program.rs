//! `cmd:`, a program that reads questions and writes answers as JSON Lines.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::run::{ContextMode, Protocol};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, seed};
use flawlab_process::{Ending, Limits};
use serde_json::json;

use super::external::{External, id_of};
use super::program_scores::Scores;
use super::{Answerer, ModelOption, NamedFiles, Readiness, by_context};
use crate::{EvalError, Selection};

/// A larger program is told from another by its [`NamedFiles`] alone, whose hashes are remembered.
const HASHED_BYTES: u64 = 64 << 20;

pub struct Program {
    program: String,
    arguments: Vec<String>,
    limits: Limits,
    /// Of the program and its script, so that answers from before an edit do not mix with later ones.
    hash: String,
    files: NamedFiles,
    /// Whether the user has said from which score to flag.
    has_threshold: bool,
}

impl Program {
    /// `line` is a file, or words that are split as a shell would. No shell runs them.
    pub fn new(
        line: &str,
        output_bytes: u64,
        silence: Option<Duration>,
    ) -> Result<Self, ModelError> {
        let words = if Path::new(line).is_file() {
            Some(vec![line.to_owned()])
        } else {
            shlex::split(line)
        };
        let words =
            words.ok_or_else(|| ModelError::Invalid("the command has an unclosed quote".into()))?;
        let (program, arguments) = words
            .split_first()
            .ok_or_else(|| ModelError::Invalid("the command is empty".into()))?;

        // The other files are no part of the settings, since some may be logs that the program writes.
        let is_small_file = |word: &&String| {
            Path::new(word)
                .metadata()
                .is_ok_and(|found| found.is_file() && found.len() <= HASHED_BYTES)
        };
        let script = arguments.first().filter(|_| is_interpreter(program));
        let files = [Some(program), script].into_iter().flatten().filter(is_small_file);
        let hashes: Vec<_> =
            files.filter_map(|file| flawlab_store::sha256_of_file(Path::new(file)).ok()).collect();
        Ok(Self {
            program: program.clone(),
            arguments: arguments.to_vec(),
            limits: Limits { output_bytes, silence },
            // An interpreter may differ among the machines that share a run.
            files: NamedFiles::of(
                Some(&**program).filter(|name| !is_interpreter(name)),
                arguments,
            )?,
            has_threshold: false,
            hash: seed::hash(hashes.iter().map(String::as_str)),
        })
    }
}

fn is_interpreter(program: &str) -> bool {
    let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or(program);
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    ["env", "python", "sh", "bash", "node", "perl", "ruby", "Rscript", "julia"].contains(&name)
}

impl Answerer for Program {
    fn prepare(&mut self, _: &Selection, protocol: &Protocol) -> Result<(), EvalError> {
        self.has_threshold = protocol.threshold.is_some();
        Ok(())
    }

    fn identity(&self) -> BTreeMap<String, String> {
        BTreeMap::from([("files".into(), self.hash.clone())])
    }

    fn can_change_unseen(&self) -> bool {
        true
    }

    fn files(&self) -> Option<&NamedFiles> {
        Some(&self.files)
    }

    fn honours(&self, option: ModelOption) -> bool {
        option == ModelOption::Context
    }

    fn answers(&self, _: Task) -> bool {
        true
    }

    fn method(&self, _: Task) -> String {
        "answers of a program".into()
    }

    fn ready<'a>(&'a self, readiness: &Readiness<'a>) -> Box<dyn Predictor + 'a> {
        let &Readiness { key, settings, .. } = readiness;
        Box::new(ProgramPredictor { program: self, task: key.task, seed: settings.seed })
    }

    fn variants(&self, task: Task, context: ContextMode) -> Vec<Option<&str>> {
        by_context(task, context)
    }
}

struct ProgramPredictor<'a> {
    program: &'a Program,
    task: Task,
    seed: u64,
}

impl Predictor for ProgramPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        // Ids and row order give labels away. Hashed ids, in their own order, do not.
        let opaque = |input: &Input<'_>| {
            format!(
                "q{:016x}",
                seed::number(self.seed, &["opaque id", input.id, &input.repeat.to_string()])
            )
        };
        let mut waiting: BTreeMap<_, _> =
            inputs.iter().enumerate().map(|(position, input)| (opaque(input), position)).collect();
        let mut questions = String::new();
        for (id, &position) in &waiting {
            let mut question = json!({"id": id, "task": self.task, "code": inputs[position].code});
            if let Some(context) = &inputs[position].context {
                question["context"] = json!(context);
            }
            questions += &format!("{question}\n");
        }

        let (mut line_number, mut first_fault, mut first_noise) = (0, None, None);
        let mut scores = Scores::new(self.program.has_threshold, sink);
        let mut take_line = |line: &[u8]| {
            line_number += 1;
            let line = String::from_utf8_lossy(line);
            let line = line.trim_start_matches('\u{feff}').trim();
            let placed =
                |fault: &str| format!("line {line_number} of its output: `{line:.60}` {fault}");
            let record = serde_json::from_str(line).ok();
            match record.and_then(|record| Some((waiting.remove(&id_of(&record)?)?, record))) {
                Some((position, record)) => {
                    let input = &inputs[position];
                    let answer = External::parse(&record).map_or_else(
                        |fault| Answer::failed(Outcome::Unparsable, fault),
                        |external| input.in_original_lines(external.answer(self.task, input.code)),
                    );
                    scores.take(position, answer);
                }
                None if line.starts_with('{') => {
                    first_fault.get_or_insert_with(|| placed("is no answer to an open question"));
                }
                // Libraries print banners. They matter only if nothing else comes.
                None if !line.is_empty() => {
                    first_noise.get_or_insert_with(|| placed("is not a JSON object"));
                }
                None => {}
            }
        };

        let Program { program, arguments, limits, .. } = self.program;
        let mut command = Command::new(program);
        command.args(arguments);
        let ending = flawlab_process::converse(
            command,
            questions.into_bytes(),
            *limits,
            &|| cancel.is_cancelled(),
            &mut take_line,
        );
        scores.finish()?;
        let fault = match ending
            .map_err(|cause| ModelError::Invalid(format!("cannot run `{program}`: {cause}")))?
        {
            Ending::Cancelled => return Ok(()),
            Ending::TooMuchOutput => {
                return Err(ModelError::Invalid(format!(
                    "its output passed the limit of {} bytes (--max-reply-bytes)",
                    limits.output_bytes
                )));
            }
            Ending::TooMuchMemory | Ending::TooManyProcesses => Some("it met a limit".to_owned()),
            Ending::Silent | Ending::TimedOut => {
                Some("it wrote nothing for longer than --timeout".to_owned())
            }
            Ending::Exited(status) if !status.success() => Some(format!("it ended with {status}")),
            Ending::Exited(_) => {
                first_fault.or(first_noise.filter(|_| waiting.len() == inputs.len()))
            }
        };
        let rest = match fault {
            Some(fault) => Answer::failed(Outcome::Error, fault),
            None => Answer::failed(Outcome::NotAnalysed, "the program gave no answer for this id"),
        };
        waiting.into_values().for_each(|position| sink(position, rest.clone(), None));
        Ok(())
    }
}
