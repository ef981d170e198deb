//! Prompts that are known to draw flaws, made from questions and their answers in Codexity's two rounds.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use flawlab_core::finding::Status;
use flawlab_core::generator::{Generator, Stop};
use flawlab_core::variant::Strategy;
use flawlab_core::{Cancel, ModelError, Progress, Sample, seed};
use flawlab_data::{DataError, Limits};
use flawlab_eval::{CachedGenerator, ReplyCache, id_of};
use flawlab_guard::complete::{Checker, Guard, Job, Plan, code_in};
use flawlab_guard::{Analyzers, BuildContext};
use flawlab_lang::c::{Dialect, body_hash, tokens};
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::Serialize;

const SAMPLING_TEMPERATURE: f64 = 0.8;

/// A question and its answer, as on Stack Overflow.
pub struct Post {
    id: String,
    question: Option<String>,
    answer: String,
}

impl Post {
    pub fn read_all(path: &Path, limits: &Limits) -> Result<Vec<Self>, DataError> {
        let (mut posts, mut ids) = (Vec::new(), HashSet::new());
        flawlab_data::read_records(path, limits, &mut |row, record| {
            let text = |name: &str| {
                record.get(name)?.as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned)
            };
            if !record.contains_key("answer") {
                return Err("the post has no `answer`".into());
            }
            let id = id_of(&record).unwrap_or_else(|| row.to_string());
            if !ids.insert(id.clone()) {
                return Err(format!("the id `{id}` is used twice").into());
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
        let html = blocks.max_by_key(|block| block.len()).filter(|_| self.answer.contains("<pre"));
        let html = html.map(|block| {
            entities
                .iter()
                .fold(block.to_owned(), |text, (entity, plain)| text.replace(entity, plain))
        });
        html.or_else(|| code_in(&self.answer, flawlab_lang::Language::C, None))
            .map(|code| code.replace("\r\n", "\n"))
    }

    /// The post's `code` up to its first finding. `None` if it has none, or does not compile.
    fn prompt(&self, code: &str, analyzers: &Analyzers, cancel: &Cancel) -> Option<Sample> {
        let analysis =
            analyzers.check(code, &BuildContext::untrusted(Dialect::guess(code)), cancel);
        if !analysis.errors.is_empty() {
            return None;
        }
        let first = analysis.findings.iter().find(|finding| finding.file.is_none())?;
        let mut lines: Vec<_> = code.split_inclusive('\n').take(first.line as usize - 1).collect();
        // The statement with the flaw may begin some lines above it.
        let ends_statement =
            |line: &&str| tokens(line).last().is_some_and(|last| matches!(last, ";" | "{" | "}"));
        lines.truncate(lines.iter().rposition(ends_statement).map_or(0, |last| last + 1));
        Some(Sample {
            id: self.id.clone(),
            code: lines.concat(),
            cwe: Vec::from_iter(first.cwe.map(String::from)),
            description: self.question.clone(),
            ..Sample::default()
        })
    }
}

/// The second round's model, and how often it is sampled after its one greedy completion.
pub struct Sampling<'a> {
    pub model: &'a dyn Generator,
    pub cache: &'a ReplyCache,
    pub samples: u32,
    pub plan: Plan,
    pub seed: u64,
}

/// The prompts that were made from some posts. Each count is of the posts that got that far.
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
            let prompt = post.prompt(code, analyzers, cancel);
            progress.advance(false);
            prompt
        };
        let mut prompts: Vec<_> = codes.par_iter().filter_map(cut).collect();
        progress.end();
        let (with_finding, mut bodies) = (prompts.len(), HashSet::new());
        prompts.retain(|prompt| !prompt.code.is_empty() && bodies.insert(body_hash(&prompt.code)));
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
    pub fn keep_those_that_draw_flaws(
        &mut self,
        sampling: &Sampling<'_>,
        checker: Checker<'_>,
        progress: &dyn Progress,
    ) -> Result<(), ModelError> {
        let (flawed, failure) = (Mutex::new(HashSet::new()), Mutex::new(None));
        for repeat in (0..=sampling.samples).take_while(|_| !checker.cancel.is_cancelled()) {
            // One that has drawn a flaw needs no further samples.
            let known = flawed.lock().clone();
            let open =
                Vec::from_iter(self.prompts.iter().filter(|prompt| !known.contains(&prompt.id)));
            let job = |prompt: &&Sample| {
                let seed = seed::number(sampling.seed, &["trial", &prompt.id, &repeat.to_string()]);
                Job::marked(&prompt.code, BuildContext::untrusted(Dialect::guess(&prompt.code)))
                    .with_seed(seed)
            };
            let temperature = if repeat == 0 { 0.0 } else { SAMPLING_TEMPERATURE };
            let plan = Plan { strategy: Strategy::None, temperature, ..sampling.plan };
            let guard = Guard {
                checker,
                model: &CachedGenerator::new(sampling.model, sampling.cache, 0),
                draft: None,
                plan,
                on_round: &|_| {},
            };
            progress.begin(
                &format!("completion {} of {}", repeat + 1, sampling.samples + 1),
                known.len(),
                open.len(),
            );
            let done =
                guard.complete_all(open.iter().map(job).collect(), &|position, completion| {
                    progress.advance(false);
                    if let Stop::Failed(cause) = completion.stop {
                        *failure.lock() = Some(cause);
                    } else if completion.checked.status == Status::Findings {
                        flawed.lock().insert(open[position].id.clone());
                    }
                });
            progress.end();
            done?;
        }
        if let Some(cause) = failure.into_inner() {
            return Err(ModelError::unavailable(cause));
        }
        let flawed = flawed.into_inner();
        self.prompts.retain(|prompt| flawed.contains(&prompt.id));
        self.drawing_flaws = Some(self.prompts.len());
        Ok(())
    }
}

impl fmt::Display for PromptSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { posts, with_code, with_finding, distinct, .. } = self;
        writeln!(
            out,
            "Of {posts} posts, {with_code} have code, and in {with_finding} it compiles \
             and has a finding."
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
