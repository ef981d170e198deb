//! A sequence classifier, whose classes answer detection or assessment.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use flawlab_core::classifier::{Classified, Classifier, unknown_warning};
use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::run::Settings;
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Severity, Task, Usage, seed};

use super::{Answerer, ModelOption, Readiness};
use crate::cache::{BATCH, Cache, Cacheable};

/// The words by which the name of a class says what it means, as their beginnings.
const VULNERABLE: [&str; 14] = [
    "vul",
    "insecure",
    "unsafe",
    "defect",
    "bug",
    "flaw",
    "bad",
    "malicious",
    "exploit",
    "risky",
    "cwe",
    "yes",
    "true",
    "pos",
];
const SAFE: [&str; 10] =
    ["safe", "secure", "clean", "benign", "good", "fixed", "patched", "normal", "false", "neg"];
const NEGATIONS: [&str; 5] = ["no", "non", "not", "none", "free"];

/// Whether a class of this name means vulnerable; `None` if the name does not say.
fn means_vulnerable(name: &str) -> Option<bool> {
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
    let has = |starts: &[&str]| {
        words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
    };
    let is_negated = words.iter().any(|word| NEGATIONS.contains(word));
    match &*name {
        "1" => Some(true),
        "0" | "no" => Some(false),
        _ if has(&VULNERABLE) => Some(!is_negated),
        _ => has(&SAFE).then_some(is_negated),
    }
}

/// A classifier, and what its classes mean.
pub struct Classes {
    classifier: Box<dyn Classifier>,
    meaning: Meaning,
}

#[derive(Debug, PartialEq)]
enum Meaning {
    Verdict { vulnerable: usize },
    Ratings(Vec<Severity>),
}

impl Meaning {
    fn of(names: &[String]) -> Option<Self> {
        let is_unnamed = names.iter().all(|name| name.starts_with("LABEL_"));
        match (names, names.iter().map(|name| Severity::from_name(name)).collect()) {
            (_, Some(ratings)) => Some(Self::Ratings(ratings)),
            // The second class is the vulnerable one, unless either name says otherwise.
            ([first, second], _) => {
                let is_first =
                    means_vulnerable(first).or(means_vulnerable(second).map(|second| !second));
                Some(Self::Verdict { vulnerable: usize::from(is_first != Some(true)) })
            }
            ([_, _, _], _) if is_unnamed => Some(Self::Ratings(Severity::ALL.into())),
            _ => None,
        }
    }

    fn answer(&self, log_probs: &[f64]) -> Answer {
        let chances: Vec<_> = log_probs.iter().map(|log_prob| log_prob.exp()).collect();
        match self {
            Self::Verdict { vulnerable } => {
                let score = chances.get(*vulnerable).copied();
                Answer { label: score.map(|score| score >= 0.5), score, ..Answer::default() }
            }
            Self::Ratings(ratings) => {
                // "High" and "Critical" are one rating.
                let chance = |rating: &Severity| {
                    ratings
                        .iter()
                        .zip(&chances)
                        .filter(|(own, _)| *own == rating)
                        .map(|(_, chance)| chance)
                        .sum::<f64>()
                };
                let severity =
                    Severity::ALL.into_iter().max_by(|a, b| chance(a).total_cmp(&chance(b)));
                Answer { severity, ..Answer::default() }
            }
        }
    }
}

impl Classes {
    pub fn new(classifier: Box<dyn Classifier>) -> Result<Self, ModelError> {
        let names = classifier.classes();
        let meaning = Meaning::of(names).ok_or_else(|| {
            ModelError::Invalid(format!(
                "its classes ({}) are neither two, for detect, nor severities, for assess; name them Low, Medium and High in config.json's id2label if they are",
                names.join(", ")
            ))
        })?;
        Ok(Self { classifier, meaning })
    }
}

impl Answerer for Classes {
    fn identity(&self) -> BTreeMap<String, String> {
        self.classifier.identity()
    }

    fn honours(&self, option: ModelOption) -> bool {
        option == ModelOption::InputLength
    }

    fn answers(&self, task: Task) -> bool {
        task == match self.meaning {
            Meaning::Verdict { .. } => Task::Detect,
            Meaning::Ratings(_) => Task::Assess,
        }
    }

    fn ready<'a>(&'a self, readiness: &Readiness<'a>) -> Box<dyn Predictor + 'a> {
        let &Readiness { settings, cache, unknown, .. } = readiness;
        Box::new(ClassifierPredictor { classes: self, settings, cache, unknown })
    }

    fn method(&self, _: Task) -> String {
        let names = self.classifier.classes();
        match &self.meaning {
            Meaning::Verdict { vulnerable } => {
                format!("classifier, whose class {} means vulnerable", names[*vulnerable])
            }
            Meaning::Ratings(ratings) => {
                let ratings: Vec<_> = ratings.iter().map(|rating| rating.name()).collect();
                format!(
                    "classifier, whose classes {} mean {}",
                    names.join(", "),
                    ratings.join(", ")
                )
            }
        }
    }
}

impl Cacheable for Classified {
    fn is_lasting(&self) -> bool {
        self.log_probs.iter().all(|log_prob| log_prob.is_finite())
    }
}

/// How much of its input a model's tokenizer lacks.
#[derive(Default)]
pub struct UnknownTokens {
    unknown: AtomicU64,
    all: AtomicU64,
}

impl UnknownTokens {
    pub fn note(&self, unknown: u64, all: u64) {
        self.unknown.fetch_add(unknown, Ordering::Relaxed);
        self.all.fetch_add(all, Ordering::Relaxed);
    }

    /// Only a model with a tokenizer counts any.
    pub fn were_counted(&self) -> bool {
        self.all.load(Ordering::Relaxed) > 0
    }

    pub fn warning(&self) -> Option<String> {
        unknown_warning(self.unknown.load(Ordering::Relaxed), self.all.load(Ordering::Relaxed))
    }
}

struct ClassifierPredictor<'a> {
    classes: &'a Classes,
    settings: &'a Settings,
    cache: &'a Cache,
    unknown: &'a UnknownTokens,
}

impl ClassifierPredictor<'_> {
    fn answer(&self, code: &str, classified: &Classified, cached: bool) -> Answer {
        self.unknown.note(classified.unknown_tokens.into(), classified.tokens.into());
        let seen =
            code.get(..classified.bytes_read).filter(|read| read.len() < code.trim_end().len());
        if seen.is_some() && self.settings.skip_long {
            return Answer::failed(Outcome::TooLong, "the function does not fit the model's input");
        }
        if !classified.is_lasting() {
            return Answer::failed(Outcome::Error, "the model's output is not a finite number");
        }
        Answer {
            cut: seen.is_some(),
            seen: seen.map(seed::short_hash),
            usage: Some(Usage { input_tokens: classified.tokens.into(), output_tokens: 0 }),
            seconds: Some(classified.seconds),
            cached,
            ..self.classes.meaning.answer(&classified.log_probs)
        }
    }
}

impl Predictor for ClassifierPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let (classifier, max_tokens) = (&self.classes.classifier, self.settings.max_input);
        for (batch, start) in
            inputs.chunks(BATCH).zip((0..).step_by(BATCH)).take_while(|_| !cancel.is_cancelled())
        {
            let requests =
                batch.iter().map(|input| ((input.code, max_tokens), input.repeat)).collect();
            self.cache.ask(
                &classifier.identity(),
                requests,
                |open, keep| {
                    classifier.classify(
                        &Vec::from_iter(open.iter().map(|(code, _)| *code)),
                        max_tokens,
                        cancel,
                        keep,
                    )
                },
                &|index, classified, cached| {
                    sink(start + index, self.answer(batch[index].code, &classified, cached), None)
                },
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(names: &str, chances: &[f64]) -> Option<Answer> {
        let meaning = Meaning::of(&names.split(' ').map(str::to_owned).collect::<Vec<_>>())?;
        Some(meaning.answer(&chances.iter().map(|chance| chance.ln()).collect::<Vec<_>>()))
    }

    #[test]
    fn classes_are_understood_by_their_names_or_else_their_order() {
        let flagged = |names| answer(names, &[0.2, 0.8]).unwrap().label.unwrap();
        assert_eq!(
            ["LABEL_0 LABEL_1", "safe vulnerable", "Vulnerable Safe"].map(flagged),
            [true, true, false]
        );
        let reversed = [
            "vulnerable_code safe_code",
            "BUG other",
            "CWE-787 benign",
            "not-safe safe",
            "True False",
        ];
        assert_eq!(reversed.map(flagged), [false; 5]);
        assert_eq!(["non-vulnerable vulnerable", "bug_free buggy"].map(flagged), [true; 2]);
        let rating = |names, chances| answer(names, chances).and_then(|answer| answer.severity);
        assert_eq!(rating("LABEL_0 LABEL_1 LABEL_2", &[0.5, 0.3, 0.2]), Some(Severity::Low));
        assert_eq!(
            rating("CRITICAL HIGH LOW MEDIUM", &[0.25, 0.25, 0.1, 0.4]),
            Some(Severity::High)
        );
        assert_eq!(rating("contradiction neutral entailment", &[0.5, 0.3, 0.2]), None);
    }
}
