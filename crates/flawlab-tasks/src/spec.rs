//! What a task must say of itself.

use flawlab_core::generator::OutputConstraint;
use flawlab_core::predictor::Input;
use flawlab_core::seed::Stream;
use flawlab_core::{Answer, Sample};
use flawlab_run::{Case, Run};

use crate::read::{Ending, NoAnswer};
use crate::scoring::TaskScoring;
use crate::vote::{self, Ballot};

/// The built-in wording of a question.
#[derive(Debug, Clone, Copy)]
pub struct Template {
    /// Its key in a file of `--prompts`.
    pub key: &'static str,
    /// `{code}` stands for the function, and `{language}` for its language. Put the code between
    /// `// Code Start` and `// Code End`, by which readers notice a model that goes on with an example
    /// of its own.
    pub text: &'static str,
    /// Whether it serves the variant with context, and so holds `{context}` too.
    pub has_context: bool,
}

/// A baseline that answers by a fixed rule, and so needs no training data.
#[derive(Debug, Clone, Copy)]
pub struct RuleBaseline {
    /// Its name without the `null:`.
    pub name: &'static str,
    /// What it does, in a few words for reports.
    pub method: &'static str,
    /// Its answer, with lines in the original text. The second argument starts the random stream
    /// of this question.
    pub answer: fn(&Input<'_>, &dyn Fn() -> Stream) -> Answer,
}

/// One task: its ground truth, its prompt, how a reply is read, its baselines and its metrics.
///
/// The methods that have no default are enough for every kind of model to answer the task, and for
/// every kind of report to show it.
pub trait TaskSpec: Sync {
    /// The field that a sample needs in order to take part, for messages.
    fn truth_field(&self) -> &'static str;

    /// The right answer for `sample`, with lines in its original text. `None` if the sample does
    /// not say, and so cannot take part.
    fn truth(&self, sample: &Sample) -> Option<Answer>;

    /// Where a sample has several right answers, the one that `answer` is held against.
    fn truth_beside(&self, sample: &Sample, _answer: &Answer) -> Option<Answer> {
        self.truth(sample)
    }

    /// Replaces the truth of `sample` by what `corrected` says of it, if that says anything. This is
    /// how `report --labels` scores a run against other labels.
    fn correct(&self, sample: &mut Sample, corrected: &Sample);

    /// The field of [`Answer`] that answers the task. Answer files and programs use this name too.
    fn answer_field(&self) -> &'static str;

    /// The plain template, and perhaps one with context. A task that writes its own prompts has none.
    fn templates(&self) -> &'static [Template];

    /// Finds the answer in a model's own words, from which any reasoning is already gone. Lines are
    /// one-based in `code`, which is empty when it is not known. It must give back whatever
    /// [`reply_text`](Self::reply_text) writes, since it also reads a new task's field in answer files.
    fn read(&self, text: &str, ending: Ending, code: &str) -> Result<Answer, NoAnswer>;

    /// Why a reply in which [`read`](Self::read) found nothing has no answer.
    fn nothing_found(&self) -> &'static str {
        "the reply holds no answer"
    }

    /// `answer` as a model should write it, which is how few-shot examples show it.
    fn reply_text(&self, answer: &Answer) -> Option<String>;

    /// Its metrics, and how reports show them.
    fn scoring(&self) -> &'static dyn TaskScoring;

    /// The same for one run, whose samples may allow other metrics. It has the same type of mark.
    fn scoring_in(&self, _run: &Run) -> &'static dyn TaskScoring {
        self.scoring()
    }

    /// The names of the baselines that stand beside every model: `majority`, `nearest`, or some of
    /// the task's own [rules](Self::rule_baselines). `has_pairs` says whether the data holds fixes.
    fn default_baselines(&self, has_pairs: bool) -> &'static [&'static str];

    /// The task's baselines that need no training data.
    fn rule_baselines(&self) -> &'static [RuleBaseline] {
        &[]
    }

    /// Whether the answers fall into classes. Few-shot examples then show the classes in turn, and
    /// `null:majority` can answer.
    fn has_classes(&self) -> bool {
        false
    }

    /// Whether the answers are line numbers. Prompts then number the lines.
    fn answers_with_lines(&self) -> bool {
        false
    }

    /// The legal replies on data with these samples, for a task whose classes are no fixed few.
    fn open_classes(&self, _samples: &mut dyn Iterator<Item = &Sample>) -> Vec<String> {
        Vec::new()
    }

    /// The legal replies about `code`, for constrained decoding. `None` leaves the model free.
    fn constraint(&self, _code: &str, _open_classes: &[String]) -> Option<OutputConstraint> {
        None
    }

    /// How many tokens a local model's free reply may take, unless the user says otherwise.
    fn reply_tokens(&self) -> u32 {
        256
    }

    /// The words whose log-probabilities are wanted where a free reply gives one as its answer.
    fn score_words(&self) -> &'static [&'static str] {
        &[]
    }

    /// Adds to `answer` what the log-probabilities of the legal replies tell, such as a score.
    fn add_log_probs(&self, _answer: &mut Answer, _log_probs: &[f64]) {}

    /// The answer that the ballots elect. It is `None` if there are none.
    fn vote(&self, ballots: &[Ballot]) -> Option<Answer> {
        vote::plurality(ballots, |answer| self.reply_text(answer)).cloned()
    }

    /// The answer of `null:nearest`, which has found that `neighbour` is most like `input`.
    fn answer_like(&self, neighbour: &Sample, _input: &Input<'_>) -> Option<Answer> {
        self.truth(neighbour)
    }

    /// The answer that `hint` points to in the code itself, in a task whose answer is a part of the code.
    fn answer_by_hint(&self, _hint: &str, _input: &Input<'_>) -> Option<Answer> {
        None
    }

    /// Whether `sample` can take part.
    fn has_truth(&self, sample: &Sample) -> bool {
        self.truth(sample).is_some()
    }

    /// Whether `case` can take part, given that normalising may have removed its flaw lines.
    fn has_truth_in(&self, case: &Case) -> bool {
        let is_shown = |line: &u32| case.line_map.binary_search(line).is_ok();
        self.truth(&case.sample)
            .is_some_and(|truth| truth.lines.is_none_or(|lines| lines.iter().any(is_shown)))
    }
}
