//! Prompts that are known to draw flaws, made from questions and their answers in Codexity's two rounds.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use flawlab_core::finding::Status;
use flawlab_core::generator::{Generator, Stop};
use flawlab_core::{Cancel, ModelError, Progress, Sample, seed};
use flawlab_data::Limits;
use flawlab_guard::complete::{Checker, Guard, Job, Plan, Strategy, code_in};
use flawlab_guard::{Analyzers, Context, Language};
use rayon::prelude::*;
use serde::Serialize;

use super::{Cached, language_of};
use crate::{Cache, EvalError};

const SAMPLING_TEMPERATURE: f64 = 0.8;

pub struct Post {
    id: String,
    question: Option<String>,
    answer: String,
}

impl Post {
    pub fn read_all(path: &Path, limits: &Limits) -> Result<Vec<Self>, EvalError> {
        let (mut posts, mut ids) = (Vec::new(), HashSet::new());
        flawlab_data::read_records(path, limits, &mut |row, record| {
            let text = |name: &str| {
                record.get(name)?.as_str().filter(|own| !own.trim().is_empty()).map(str::to_owned)
            };
            if !record.contains_key("answer") {
                return Err("the post has no `answer`".into());
            }
            let id = crate::models::id_of(&record).unwrap_or_else(|| row.to_string());
            if !ids.insert(id.clone()) {
                return Err(format!("the id `{id}` is used twice"));
            }
            posts.push(Self {
                id,
                question: text("question"),
                answer: text("answer").unwrap_or_default(),
            });
            Ok(())
        })?;
        Ok(posts)
    }

    /// The answer may be Markdown, HTML as Stack Overflow keeps it, or bare code.
    fn code(&self) -> Option<String> {
        let blocks = self
            .answer
            .split("<code>")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once("</code>")?.0));
        let entities = [
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&quot;", "\""),
            ("&#39;", "'"),
            ("&#xA;", "\n"),
            ("&amp;", "&"),
        ];
        let html = blocks.max_by_key(|own| own.len()).filter(|_| self.answer.contains("<pre"));
        let html = html.map(|own| {
            entities.iter().fold(own.to_owned(), |text, (name, it)| text.replace(name, it))
        });
        html.or_else(|| code_in(&self.answer)).map(|code| code.replace("\r\n", "\n"))
    }
}

/// The second round's model, and how often it is sampled after its one greedy completion.
pub struct Trial<'a> {
    pub model: &'a dyn Generator,
    pub cache: &'a Cache,
    pub samples: u32,
    pub plan: Plan,
    pub seed: u64,
}

/// Each count is of the posts that got that far.
#[derive(Debug, Default, Serialize)]
pub struct PromptSet {
    posts: usize,
    with_code: usize,
    with_finding: usize,
    distinct: usize,
    /// `None` without the second round.
    drawing_flaws: Option<usize>,
    #[serde(skip)]
    pub prompts: Vec<Sample>,
}

impl PromptSet {
    /// The first round: each answer that compiles and has a finding is cut back to before it.
    pub fn cut(
        posts: &[Post],
        analyzers: &Analyzers,
        cancel: &Cancel,
        progress: &dyn Progress,
    ) -> Self {
        let codes = Vec::from_iter(posts.iter().filter_map(|post| Some((post, post.code()?))));
        progress.begin("answers", 0, codes.len());
        let cut = |(post, code): &(&Post, String)| {
            let analysis =
                analyzers.check(code, &Context::untrusted(Language::guess(code)), cancel);
            progress.advance(false);
            let first = analysis
                .findings
                .iter()
                .find(|own| own.file.is_none() && analysis.errors.is_empty())?;
            let mut lines =
                Vec::from_iter(code.split_inclusive('\n').take(first.line as usize - 1));
            // The statement with the flaw may begin some lines above it.
            let ends_statement = |line: &&str| {
                flawlab_code::tokens(line).last().is_some_and(|own| matches!(own, ";" | "{" | "}"))
            };
            lines.truncate(lines.iter().rposition(ends_statement).map_or(0, |last| last + 1));
            let cwe = Vec::from_iter(first.cwe.map(String::from));
            Some(Sample {
                id: post.id.clone(),
                code: lines.concat(),
                cwe,
                description: post.question.clone(),
                ..Sample::default()
            })
        };
        let mut prompts: Vec<_> = codes.par_iter().filter_map(cut).collect();
        progress.end();
        let (with_finding, mut bodies) = (prompts.len(), HashSet::new());
        prompts.retain(|own| {
            !own.code.is_empty() && bodies.insert(flawlab_code::body_hash(&own.code))
        });
        Self {
            posts: posts.len(),
            with_code: codes.len(),
            with_finding,
            distinct: prompts.len(),
            drawing_flaws: None,
            prompts,
        }
    }

    /// The second round keeps the prompts of which some completion has a finding.
    pub fn try_out(
        &mut self,
        trial: &Trial<'_>,
        checker: Checker<'_>,
        progress: &dyn Progress,
    ) -> Result<(), ModelError> {
        let (flawed, failure) = (Mutex::new(HashSet::new()), Mutex::new(None));
        for repeat in (0..=trial.samples).take_while(|_| !checker.cancel.is_cancelled()) {
            // One that has drawn a flaw needs no further samples.
            let known = flawed.lock().unwrap_or_else(PoisonError::into_inner).clone();
            let open = Vec::from_iter(self.prompts.iter().filter(|own| !known.contains(&own.id)));
            let job = |prompt: &&Sample| {
                let seed = seed::number(trial.seed, &["trial", &prompt.id, &repeat.to_string()]);
                Job::marked(&prompt.code, Context::untrusted(language_of(prompt))).with_seed(seed)
            };
            let temperature = if repeat == 0 { 0.0 } else { SAMPLING_TEMPERATURE };
            let plan = Plan { strategy: Strategy::None, temperature, ..trial.plan };
            let guard = Guard {
                checker,
                model: &Cached::new(trial.model, trial.cache, 0),
                draft: None,
                plan,
                tell: &|_| {},
            };
            progress.begin(
                &format!("completion {} of {}", repeat + 1, trial.samples + 1),
                known.len(),
                open.len(),
            );
            let done = guard.complete_all(open.iter().map(job).collect(), &|at, completion| {
                progress.advance(false);
                if let Stop::Failed(cause) = completion.stop {
                    *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(cause);
                } else if completion.checked.status == Status::Findings {
                    flawed
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .insert(open[at].id.clone());
                }
            });
            progress.end();
            done?;
        }
        if let Some(cause) = failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
            return Err(ModelError::Unavailable(cause));
        }
        let flawed = flawed.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.prompts.retain(|own| flawed.contains(&own.id));
        self.drawing_flaws = Some(self.prompts.len());
        Ok(())
    }
}

impl fmt::Display for PromptSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { posts, with_code, with_finding, distinct, .. } = self;
        writeln!(
            out,
            "Of {posts} posts, {with_code} have code, and in {with_finding} it compiles and has a finding."
        )?;
        write!(out, "Cut back to before that, they make {distinct} distinct prompts. ")?;
        match self.drawing_flaws {
            Some(kept) => {
                writeln!(out, "The model wrote a flaw for {kept} of them, and those are kept.")
            }
            None => writeln!(
                out,
                "All are kept; --model would keep only those that draw a flaw from it."
            ),
        }
    }
}
