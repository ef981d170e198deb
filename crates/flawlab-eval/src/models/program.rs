//! `cmd:`, a program that reads questions and writes answers as JSON Lines.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use flawlab_core::generator::Observed;
use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, seed};
use flawlab_lang::c::Dialect;
use flawlab_process::{Ending, Invocation, PipeLimits};
use parking_lot::Mutex;
use serde_json::json;

use super::external::{ExternalAnswer, id_of};
use super::program_scores::Scores;
use crate::model::{Model, ModelOption, PredictorContext};
use crate::named_files::NamedFiles;
use crate::score_scale::{Scale, ScaleEvidence};

/// A larger program is told from another by its [`NamedFiles`] alone, whose hashes are remembered.
const HASHED_BYTES: u64 = 64 << 20;

/// Why a program cannot answer at all.
#[derive(Debug, thiserror::Error)]
enum ProgramError {
    #[error("the command has an unclosed quote")]
    UnclosedQuote,
    #[error("the command is empty")]
    Empty,
    #[error("cannot run `{program}`: {source}")]
    Spawn { program: String, source: std::io::Error },
    #[error("its output passed the limit of {limit} bytes (--max-reply-bytes)")]
    TooMuchOutput { limit: u64 },
}

/// A program of the user's, which is started once for each series of questions.
pub struct Program {
    program: String,
    arguments: Vec<String>,
    limits: PipeLimits,
    /// A hash of the program and its script keeps answers from before an edit apart from later ones.
    hash: String,
    files: NamedFiles,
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
        let words = words.ok_or_else(|| ModelError::invalid(ProgramError::UnclosedQuote))?;
        let (program, arguments) =
            words.split_first().ok_or_else(|| ModelError::invalid(ProgramError::Empty))?;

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
            limits: PipeLimits { output_bytes, silence },
            // An interpreter may differ among the machines that share a run.
            files: NamedFiles::of(
                Some(&**program).filter(|name| !is_interpreter(name)),
                arguments,
            )?,
            hash: seed::hash(hashes.iter().map(String::as_str)),
        })
    }
}

fn is_interpreter(program: &str) -> bool {
    let name = Path::new(program).file_name().and_then(|name| name.to_str()).unwrap_or(program);
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    ["env", "python", "sh", "bash", "node", "perl", "ruby", "Rscript", "julia"].contains(&name)
}

impl Model for Program {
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
        matches!(option, ModelOption::Context | ModelOption::Related)
    }

    fn answers(&self, _task: Task) -> bool {
        true
    }

    fn method(&self, _context: &PredictorContext<'_>) -> String {
        "answers of a program".into()
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        Ok(Box::new(ProgramPredictor {
            program: self,
            name: &context.key.model,
            task: context.key.task,
            seed: context.settings.seed,
            has_threshold: context.protocol.threshold.is_some(),
            evidence: context.earlier.scale,
            scale: Mutex::new(None),
        }))
    }
}

struct ProgramPredictor<'a> {
    program: &'a Program,
    name: &'a str,
    task: Task,
    seed: u64,
    /// Whether the user has said from which score to flag.
    has_threshold: bool,
    /// What the run's stored scores show of their scale.
    evidence: ScaleEvidence,
    /// The scale that was found when the program ended.
    scale: Mutex<Option<Scale>>,
}

impl ProgramPredictor<'_> {
    /// Ids and row order give labels away. Hashed ids, in their own order, do not.
    fn opaque_id(&self, input: &Input<'_>) -> String {
        let hash = seed::number(self.seed, &["opaque id", input.id, &input.repeat.to_string()]);
        format!("q{hash:016x}")
    }

    fn question(&self, id: &str, input: &Input<'_>) -> String {
        let mut question = json!({"id": id, "task": self.task, "code": input.code});
        // A program that is told no language may take the code for C or C++.
        if Dialect::of(input.language).is_none() {
            question["language"] = json!(input.language);
        }
        if let Some(context) = &input.context {
            question["context"] = json!(context);
        }
        if let Some(related) = input.related {
            question["related"] = json!(related.shown);
        }
        format!("{question}\n")
    }
}

impl Predictor for ProgramPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let waiting: BTreeMap<_, _> =
            inputs.iter().map(|input| self.opaque_id(input)).zip(0..).collect();
        let questions: String =
            waiting.iter().map(|(id, &position)| self.question(id, &inputs[position])).collect();
        let mut output = Output {
            task: self.task,
            inputs,
            waiting,
            scores: Scores::new(self.has_threshold, self.evidence, sink),
            lines_read: 0,
            first_stray_answer: None,
            first_noise: None,
        };

        let Program { program, arguments, limits, .. } = self.program;
        let mut command = Command::new(program);
        command.args(arguments);
        let ending = flawlab_process::pipe_through(
            // The arguments may hold a key, and the run's name for the model holds none.
            Invocation::logged_as(command, self.name),
            questions.into_bytes(),
            *limits,
            &|| cancel.is_cancelled(),
            &mut |line| output.take_line(line),
        );
        let Output { waiting, scores, first_stray_answer, first_noise, .. } = output;
        let has_succeeded = matches!(&ending, Ok(Ending::Exited(status)) if status.success());
        *self.scale.lock() = scores.finish(has_succeeded || waiting.is_empty())?;
        let ending = ending.map_err(|source| {
            ModelError::invalid(ProgramError::Spawn { program: program.clone(), source })
        })?;
        let failure = match ending {
            Ending::Cancelled => return Ok(()),
            Ending::TooMuchOutput => {
                let limit = limits.output_bytes;
                return Err(ModelError::invalid(ProgramError::TooMuchOutput { limit }));
            }
            Ending::TooMuchMemory | Ending::TooManyProcesses => Some("it met a limit".to_owned()),
            Ending::Silent | Ending::TimedOut => {
                Some("it wrote nothing for longer than --timeout".to_owned())
            }
            Ending::Exited(status) if !status.success() => Some(format!("it ended with {status}")),
            // Libraries print banners. They matter only if nothing else came.
            Ending::Exited(_) => {
                first_stray_answer.or(first_noise.filter(|_| waiting.len() == inputs.len()))
            }
        };
        let unanswered = match failure {
            Some(reason) => Answer::failed(Outcome::Error, reason),
            None => Answer::failed(Outcome::NotAnalysed, "the program gave no answer for this id"),
        };
        for position in waiting.into_values() {
            sink(position, unanswered.clone(), None);
        }
        Ok(())
    }

    fn observed(&self) -> Option<Observed> {
        self.scale.lock().and_then(Scale::observed)
    }
}

/// What one start of a program has written so far.
struct Output<'a> {
    task: Task,
    inputs: &'a [Input<'a>],
    /// The position of each open question, by the id that the program knows it by.
    waiting: BTreeMap<String, usize>,
    scores: Scores<'a>,
    lines_read: usize,
    first_stray_answer: Option<String>,
    first_noise: Option<String>,
}

impl Output<'_> {
    fn take_line(&mut self, line: &[u8]) {
        self.lines_read += 1;
        let number = self.lines_read;
        let decoded = match flawlab_store::text::decode(line) {
            Ok(decoded) => decoded,
            Err(error) => {
                self.first_noise
                    .get_or_insert_with(|| format!("line {number} of its output: {error}"));
                return;
            }
        };
        let line = decoded.text.trim();
        let fault = |what: &str| format!("line {number} of its output: `{line:.60}` {what}");
        if let Ok(record) = serde_json::from_str(line)
            && let Some(position) = id_of(&record).and_then(|id| self.waiting.remove(&id))
        {
            let input = &self.inputs[position];
            let answer = match ExternalAnswer::parse(&record) {
                Ok(external) => input.in_original_lines(external.answer(self.task, input.code)),
                Err(error) => Answer::failed(Outcome::Unparsable, error.to_string()),
            };
            self.scores.take(position, answer);
        } else if line.starts_with('{') {
            self.first_stray_answer
                .get_or_insert_with(|| fault("is no answer to an open question"));
        } else if !line.is_empty() {
            self.first_noise.get_or_insert_with(|| fault("is not a JSON object"));
        }
    }
}
