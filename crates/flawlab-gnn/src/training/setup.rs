//! What training needs before there are weights: the network's sizes and its lexicon.

use flawlab_core::Cancel;
use flawlab_graph::GraphError;
use flawlab_lang::Language;
use flawlab_lang::c::Dialect;
use flawlab_run::trained::TrainSettings;
use rayon::prelude::*;

use super::example::GraphExample;
use super::trainer::GraphTrainer;
use crate::error::GnnError;
use crate::input_graph::InputGraph;
use crate::lexicon::{Corpus, Lexicon, WordCounts, word_vectors};
use crate::model::Model;
use crate::networks::NetworkConfig;

/// The settings and the lexicon of a network that is about to be trained. It turns functions into
/// training examples.
pub struct GraphTrainingSetup {
    config: NetworkConfig,
    lexicon: Lexicon,
    settings: TrainSettings,
}

/// Refuses a language that has no code graphs, which is any but C and C++.
pub fn check_language(language: Language) -> Result<Dialect, GnnError> {
    Dialect::of(language).ok_or(GnnError::UnsupportedLanguage(language))
}

impl GraphTrainingSetup {
    /// Builds the lexicon from the functions of the training split, which must be the only ones
    /// given.
    pub fn new(settings: &TrainSettings, training: &[&str]) -> Result<Self, GnnError> {
        let config = NetworkConfig::of(settings)?;
        let counted = training.par_iter().fold(WordCounts::default, |mut counts, code| {
            // A function without a graph has nothing to count, and `example` says why.
            let _ = InputGraph::of(code, config.architecture, settings.max_input, &mut counts);
            counts
        });
        let lexicon =
            counted.reduce(WordCounts::default, WordCounts::merged).lexicon(config.kinds());
        Ok(Self { config, lexicon, settings: settings.clone() })
    }

    /// Makes a training example of a C or C++ function, which is normalised already.
    pub fn example(&self, code: &str, vulnerable: bool) -> Result<GraphExample, GraphError> {
        let max_nodes = self.settings.max_input;
        let input_graph =
            InputGraph::of(code, self.config.architecture, max_nodes, &mut &self.lexicon)?;
        Ok(GraphExample { input_graph, vulnerable })
    }

    /// Learns the word vectors from `training`, and initialises the network.
    pub fn into_trainer(
        self,
        training: &[GraphExample],
        cancel: &Cancel,
    ) -> Result<GraphTrainer, GnnError> {
        let Self { config, lexicon, settings } = self;
        let texts = training.iter().map(|example| &example.input_graph.words[..]).collect();
        let corpus = Corpus::new(texts, lexicon.lists.words.len() + 1);
        tracing::info!(words = lexicon.lists.words.len(), "learning word vectors");
        let vectors =
            word_vectors(&corpus, config.architecture, config.vector_size(), settings.seed, cancel);
        if cancel.is_cancelled() {
            return Err(GnnError::Cancelled);
        }
        Ok(GraphTrainer::new(Model::untrained(config, lexicon, vectors, settings.seed), &settings))
    }
}
