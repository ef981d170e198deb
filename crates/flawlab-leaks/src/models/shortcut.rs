//! Detectors that see one surface property of a function.

use flawlab_lang::Source;
use rayon::prelude::*;
use strum::{IntoStaticStr, VariantArray};

use super::terms::{self, Bag};
use super::tfidf::{Vector, Vocabulary};
use crate::keys::words_key;
use crate::logistic::Logistic;

/// A surface property of a function that can predict its label with no understanding of the code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Shortcut {
    /// The number of tokens.
    Length,
    /// Runs of whitespace, and nothing between them.
    Whitespace,
    /// The words in identifiers.
    Names,
    /// The project that the function comes from.
    Project,
    /// Tokens and the words of comments, in no order.
    Tokens,
}

/// A labelled function to fit a [`Detector`] on.
#[derive(Debug, Clone, Copy)]
pub struct Example<'a> {
    pub source: Source<'a>,
    pub project: Option<&'a str>,
    /// Whether the function is labelled vulnerable.
    pub label: bool,
}

/// All that a shortcut sees of one function.
pub(super) struct Features {
    terms: Bag,
    /// The logarithm of its length, scaled so that ordinary functions lie near zero.
    log_length: Option<f32>,
}

impl Shortcut {
    /// Returns the name that follows `null:` in a model's name.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Says what it sees, to complete "A model that sees only …".
    pub(crate) fn sees(self) -> &'static str {
        match self {
            Self::Length => "a function's length",
            Self::Whitespace => "whitespace",
            Self::Names => "the words in names",
            Self::Project => "the project",
            Self::Tokens => "an unordered bag of tokens",
        }
    }

    /// Fits a regularised logistic regression. Both classes weigh the same, so 0.5 is a sensible
    /// threshold; without both, every probability is 0.5.
    pub fn fit(self, examples: &[Example<'_>]) -> Detector {
        let features = self.features_of(examples);
        let labels = examples.iter().map(|example| example.label);
        self.fit_features(&features.iter().zip(labels).collect::<Vec<_>>())
    }

    pub(super) fn features_of(self, examples: &[Example<'_>]) -> Vec<Features> {
        examples.par_iter().map(|example| self.features(example.source, example.project)).collect()
    }

    fn features(self, source: Source<'_>, project: Option<&str>) -> Features {
        let terms = match self {
            Self::Length => Bag::new(),
            Self::Whitespace => terms::whitespace_runs(source.text),
            Self::Names => terms::name_words(source),
            Self::Project => words_key(project).map(|key| (key, 1)).into_iter().collect(),
            Self::Tokens => terms::tokens_and_comments(source),
        };
        let log_length = || ((1 + source.tokens().count()) as f32 / 100.0).ln();
        Features { terms, log_length: (self == Self::Length).then(log_length) }
    }

    pub(super) fn fit_features(self, rows: &[(&Features, bool)]) -> Detector {
        let vocabulary = Vocabulary::fit(rows.iter().map(|(features, _)| &features.terms));
        let rows: Vec<_> =
            rows.iter().map(|(row, label)| (row.vector(&vocabulary), *label)).collect();
        let model = Logistic::balanced(&rows, vocabulary.len() + 1);
        Detector { shortcut: self, vocabulary, model }
    }
}

impl Features {
    /// The length takes the column after the terms.
    fn vector(&self, vocabulary: &Vocabulary) -> Vector {
        let mut vector = vocabulary.vector(&self.terms);
        vector.extend(self.log_length.map(|length| (vocabulary.len() as u32, length)));
        vector
    }
}

/// A fitted [`Shortcut`].
#[derive(Debug, Clone)]
pub struct Detector {
    shortcut: Shortcut,
    vocabulary: Vocabulary,
    model: Logistic,
}

impl Detector {
    /// Returns the probability that the function is labelled vulnerable.
    pub fn probability(&self, source: Source<'_>, project: Option<&str>) -> f64 {
        self.probability_of(&self.shortcut.features(source, project))
    }

    pub(super) fn probability_of(&self, features: &Features) -> f64 {
        self.model.probability(&features.vector(&self.vocabulary))
    }
}
