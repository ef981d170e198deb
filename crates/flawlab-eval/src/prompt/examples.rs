//! Few-shot examples, which are drawn once for each seed and task, or retrieved for each sample.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use flawlab_core::predictor::{FixContext, Input};
use flawlab_core::{Answer, Task, seed};
use flawlab_lang::{Language, Normalize};
use flawlab_run::{RunSettings, SeriesKey};
use flawlab_tasks::spec;
use rand::seq::SliceRandom;

use crate::selection::{Grouped, Retriever, Selection, family};

/// How many examples stand before each question of a built-in template.
pub const DEFAULT_SHOTS: usize = 3;
/// Longer functions serve as examples only when there are no others: they crowd out the question.
const SHORT_BYTES: usize = 800;

/// The labelled samples that examples come from. Only the prompter can look inside, and it never
/// takes an example from the group that it asks about.
#[derive(Clone, Copy)]
pub struct ExamplePool<'a>(&'a Selection);

/// A function with its right answer, as a model should write it.
#[derive(Clone)]
pub(super) struct Example {
    group: u32,
    pub code: String,
    pub language: Language,
    pub context: Option<FixContext>,
    pub columns: BTreeMap<String, String>,
    pub reply: String,
}

/// A drawn example, and the one that takes its place when its own group is under test.
type Slot = (Example, Option<Example>);

/// The examples of one series.
pub(super) enum Examples<'a> {
    /// All the samples of one language get the same.
    Drawn(HashMap<Language, Vec<Slot>>),
    Retrieved {
        retriever: Retriever<'a>,
        key: SeriesKey,
        shots: usize,
    },
}

impl Default for Examples<'_> {
    fn default() -> Self {
        Self::Drawn(HashMap::new())
    }
}

impl<'a> ExamplePool<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        Self(selection)
    }

    /// What reports call the source of the examples of `task`. `None` if no sample can serve as one.
    pub fn source_name(self, task: Task) -> Option<&'static str> {
        let (samples, name) = self.0.example_source(task);
        (!samples.is_empty()).then_some(name)
    }

    /// The legal replies of a task whose classes depend on the data.
    pub(super) fn open_classes(self, task: Task) -> Vec<String> {
        spec(task).open_classes(&mut self.0.all_samples())
    }

    pub(super) fn examples(self, key: &SeriesKey, settings: &RunSettings) -> Examples<'a> {
        match settings.shots_for(key.task) {
            0 => Examples::default(),
            shots if settings.nearest_examples => Examples::Retrieved {
                retriever: self.0.retriever(key.task),
                key: key.clone(),
                shots,
            },
            _ => {
                let draw = |language| (language, self.draw(key, language, settings));
                Examples::Drawn(self.0.language_families(key.task).into_iter().map(draw).collect())
            }
        }
    }

    fn draw(self, key: &SeriesKey, language: Language, settings: &RunSettings) -> Vec<Slot> {
        let task = key.task;
        let (mut samples, _) = self.0.example_source(task);
        let is_in = |known: &&Grouped, language| family(known.sample.source().language) == language;
        // Where the source lacks the language, C stands in for it, or else whatever there is.
        let mut wanted = [language, Language::C].into_iter();
        if let Some(language) =
            wanted.find(|&wanted| samples.iter().any(|known| is_in(known, wanted)))
        {
            samples.retain(|known| is_in(known, language));
        }
        samples.sort_by_cached_key(|Grouped { sample, .. }| {
            let order = seed::number(settings.seed, &["example", task.name(), &sample.id]);
            (sample.code.len().max(SHORT_BYTES), order)
        });
        let candidates: Vec<_> =
            samples.into_iter().map(|known| (known, class(known, task))).collect();

        // The classes take turns, so that the examples favour no answer more than they must.
        let mut stream = seed::stream(settings.seed, &["example classes", task.name()]);
        let mut classes: Vec<_> = candidates.iter().map(|(_, class)| class).collect();
        classes.sort_unstable();
        classes.dedup();
        classes.shuffle(&mut stream);
        let shots = settings.shots_for(task).min(candidates.len());
        let mut wanted: Vec<_> = classes.into_iter().cycle().take(shots).collect();
        wanted.shuffle(&mut stream);

        let mut used_groups = HashSet::new();
        let mut next = |wanted: &Option<String>| {
            let unused =
                || candidates.iter().filter(|(known, _)| !used_groups.contains(&known.group));
            let usable = |(known, _): &(&Grouped, _)| example(known, key, self.0.normalize());
            let of_class = unused().filter(|(_, class)| class == wanted).find_map(usable);
            let found = of_class.or_else(|| unused().find_map(usable))?;
            used_groups.insert(found.group);
            Some(found)
        };
        let chosen: Vec<_> = wanted.iter().map_while(|class| next(class)).collect();
        let slots = chosen.into_iter().zip(wanted).map(|(example, class)| (example, next(class)));
        slots.collect()
    }
}

impl Examples<'_> {
    /// The fewest that any sample gets, before retrieved ones are fitted to its prompt.
    pub fn len(&self) -> usize {
        match self {
            Self::Drawn(slots) => slots.values().map(Vec::len).min().unwrap_or(0),
            Self::Retrieved { retriever, shots, .. } => retriever.len().min(*shots),
        }
    }

    /// The languages for which examples were drawn.
    pub fn languages(&self) -> Vec<Language> {
        match self {
            Self::Drawn(slots) => slots.keys().copied().collect(),
            Self::Retrieved { .. } => Vec::new(),
        }
    }

    /// Takes one drawn example from each language that has the most.
    pub fn drop_last(&mut self) {
        let Self::Drawn(slots) = self else { return };
        let most = slots.values().map(Vec::len).max().unwrap_or(0);
        slots.values_mut().for_each(|slots| slots.truncate(most.saturating_sub(1)));
    }

    /// The drawn examples for a sample of this language and group.
    pub fn drawn_for(&self, language: Language, group: Option<u32>) -> Vec<Cow<'_, Example>> {
        let Self::Drawn(slots) = self else { return Vec::new() };
        let slots = slots.get(&family(language)).into_iter().flatten();
        let examples = slots.filter_map(|(example, substitute)| {
            if Some(example.group) == group { substitute.as_ref() } else { Some(example) }
        });
        examples.map(Cow::Borrowed).collect()
    }

    /// The examples in the order of the prompt. The most similar one stands next to the question.
    pub fn for_input(&self, input: &Input<'_>) -> Vec<Cow<'_, Example>> {
        let Self::Retrieved { retriever, key, shots } = self else {
            return self.drawn_for(input.language, Some(input.group));
        };
        let nearest = retriever.nearest(input, *shots).into_iter().rev();
        nearest
            .filter_map(|known| example(known, key, retriever.normalize))
            .map(Cow::Owned)
            .collect()
    }
}

/// The right answer, for a task whose answers fall into classes.
fn class(known: &Grouped, task: Task) -> Option<String> {
    let spec = spec(task);
    if spec.has_classes() { spec.reply_text(&spec.truth(&known.sample)?) } else { None }
}

/// `None` if normalising leaves nothing to answer.
fn example(known: &Grouped, key: &SeriesKey, steps: Normalize) -> Option<Example> {
    let (sample, spec) = (&known.sample, spec(key.task));
    let code = sample.source().normalize(steps);
    let truth = spec.truth(sample)?;
    let shown_line = |line: &u32| Some(code.line_map.binary_search(line).ok()? as u32 + 1);
    let lines = truth.lines.as_ref().map(|lines| lines.iter().filter_map(shown_line).collect());
    let reply = spec.reply_text(&Answer { lines, ..truth })?;
    if reply.is_empty() || code.text.is_empty() {
        return None;
    }
    Some(Example {
        group: known.group,
        code: code.text,
        language: sample.source().language,
        context: key.variant.context.then(|| FixContext::of(sample)),
        columns: sample.columns.clone(),
        reply,
    })
}
