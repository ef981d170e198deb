//! A sequence classifier, whose classes answer detection or assessment.

use std::collections::BTreeMap;

use flawlab_core::classifier::{Classified, Classifier};
use flawlab_core::generator::Observed;
use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Severity, Task, Usage, seed};
use flawlab_run::{Cache, Cacheable, RunSettings};
use flawlab_tasks::read::Ending;
use flawlab_tasks::read_text;

use crate::model::{Model, ModelOption, PredictorContext, batches};
use crate::unknown_tokens::UnknownTokens;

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

/// A classifier whose classes answer no task.
#[derive(Debug, thiserror::Error)]
#[error(
    "its classes ({}) are neither two, for detect, nor severities, for assess, nor CWEs, for classify; \
     name them as Low, Medium and High or as CWE-787 in config.json's id2label if they are",
    .0.join(", ")
)]
struct UnknownClasses(Vec<String>);

/// A classifier, and what its classes mean.
pub struct ClassifierModel {
    classifier: Box<dyn Classifier>,
    meaning: Meaning,
}

#[derive(Debug, PartialEq)]
enum Meaning {
    Verdict { vulnerable: usize },
    Ratings(Vec<Severity>),
    Cwes(Vec<String>),
}

impl Meaning {
    fn of(names: &[String]) -> Option<Self> {
        let cwe = |name: &String| {
            let is_id = name.to_lowercase().starts_with("cwe");
            read_text(Task::Classify, name, Ending::Finished, "").cwe.filter(|_| is_id)
        };
        if let Some(cwes) = names.iter().map(cwe).collect() {
            return Some(Self::Cwes(cwes));
        }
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
        let probabilities: Vec<_> = log_probs.iter().map(|log_prob| log_prob.exp()).collect();
        match self {
            Self::Verdict { vulnerable } => {
                let score = probabilities.get(*vulnerable).copied();
                Answer { label: score.map(|score| score >= 0.5), score, ..Answer::default() }
            }
            Self::Ratings(ratings) => {
                // "High" and "Critical" are one rating.
                let probability = |rating: &Severity| {
                    ratings
                        .iter()
                        .zip(&probabilities)
                        .filter(|(class, _)| *class == rating)
                        .map(|(_, probability)| probability)
                        .sum::<f64>()
                };
                let severity = Severity::ALL
                    .into_iter()
                    .max_by(|a, b| probability(a).total_cmp(&probability(b)));
                Answer { severity, ..Answer::default() }
            }
            Self::Cwes(cwes) => {
                let best = cwes.iter().zip(&probabilities).max_by(|(_, a), (_, b)| a.total_cmp(b));
                Answer { cwe: best.map(|(cwe, _)| cwe.clone()), ..Answer::default() }
            }
        }
    }
}

impl ClassifierModel {
    pub fn new(classifier: Box<dyn Classifier>) -> Result<Self, ModelError> {
        let names = classifier.classes();
        let meaning = Meaning::of(names)
            .ok_or_else(|| ModelError::invalid(UnknownClasses(names.to_vec())))?;
        Ok(Self { classifier, meaning })
    }
}

impl Model for ClassifierModel {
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
            Meaning::Cwes(_) => Task::Classify,
        }
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        Ok(Box::new(ClassifierPredictor {
            model: self,
            settings: context.settings,
            cache: context.cache.files(),
            unknown: UnknownTokens::default(),
        }))
    }

    fn method(&self, _context: &PredictorContext<'_>) -> String {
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
            Meaning::Cwes(cwes) => format!("classifier of {} CWEs", cwes.len()),
        }
    }
}

struct ClassifierPredictor<'a> {
    model: &'a ClassifierModel,
    settings: &'a RunSettings,
    cache: &'a Cache,
    unknown: UnknownTokens,
}

impl ClassifierPredictor<'_> {
    fn answer(&self, code: &str, classified: &Classified, cached: bool) -> Answer {
        self.unknown.note(classified.unknown_tokens.into(), classified.tokens.into());
        let seen =
            code.get(..classified.bytes_read).filter(|read| read.len() < code.trim_end().len());
        if seen.is_some() && self.settings.skip_long {
            return Answer::failed(Outcome::TooLong, "the function does not fit the model's input");
        }
        if !classified.is_repeatable() {
            return Answer::failed(Outcome::Error, "the model's output is not a finite number");
        }
        Answer {
            cut: seen.is_some(),
            seen: seen.map(seed::short_hash),
            usage: Some(Usage { input_tokens: classified.tokens.into(), output_tokens: 0 }),
            seconds: Some(classified.seconds),
            cached,
            ..self.model.meaning.answer(&classified.log_probs)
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
        let (classifier, max_tokens) = (&self.model.classifier, self.settings.max_input);
        for (start, batch) in batches(inputs, cancel) {
            let requests = batch.iter().map(|input| ((input.code, max_tokens), input.repeat));
            self.cache.get_or_send(
                &classifier.identity(),
                requests.collect(),
                |misses, keep| {
                    let codes: Vec<_> = misses.iter().map(|&(code, _)| code).collect();
                    classifier.classify(&codes, max_tokens, cancel, keep)
                },
                &|index, classified, cached| {
                    sink(start + index, self.answer(batch[index].code, &classified, cached), None);
                },
            )?;
        }
        Ok(())
    }

    fn observed(&self) -> Option<Observed> {
        self.unknown.observed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(names: &str, probabilities: &[f64]) -> Option<Answer> {
        let meaning = Meaning::of(&names.split(' ').map(str::to_owned).collect::<Vec<_>>())?;
        Some(
            meaning.answer(
                &probabilities.iter().map(|probability| probability.ln()).collect::<Vec<_>>(),
            ),
        )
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
        let rating =
            |names, probabilities| answer(names, probabilities).and_then(|answer| answer.severity);
        assert_eq!(rating("LABEL_0 LABEL_1 LABEL_2", &[0.5, 0.3, 0.2]), Some(Severity::Low));
        assert_eq!(
            rating("CRITICAL HIGH LOW MEDIUM", &[0.25, 0.25, 0.1, 0.4]),
            Some(Severity::High)
        );
        assert_eq!(rating("contradiction neutral entailment", &[0.5, 0.3, 0.2]), None);
    }
}
