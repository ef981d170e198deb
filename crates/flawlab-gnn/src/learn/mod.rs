//! Training. A [`Student`] has the training split's lexicon, and makes lessons of functions. With
//! the words' vectors and a network it becomes a [`Learner`].

mod learner;
mod optimizer;
mod second_stage;
mod smote;
mod triplet;

use flawlab_core::Cancel;
use flawlab_core::trained::Settings;
use flawlab_graph::GraphError;
use rayon::prelude::*;

pub use self::learner::Learner;
pub use self::second_stage::SecondStage;
#[cfg(test)]
pub(crate) use self::triplet::triplet_loss;
use crate::error::GnnError;
use crate::lexicon::{Census, Corpus, Lexicon};
use crate::model::Model;
use crate::networks::Design;
use crate::outline::Outline;

pub struct Student {
    design: Design,
    lexicon: Lexicon,
    settings: Settings,
}

pub struct Lesson {
    pub(crate) outline: Outline,
    pub vulnerable: bool,
}

impl Lesson {
    pub fn nodes(&self) -> usize {
        self.outline.nodes.len()
    }

    /// What the network reads: the words, the kinds of the nodes and the edges.
    pub fn input(&self) -> Vec<u32> {
        let Outline { words, nodes, edges, .. } = &self.outline;
        let nodes = nodes.iter().flat_map(|node| [node.kind, node.words.start, node.words.end]);
        let edges = edges.iter().flat_map(|edge| [edge.kind.into(), edge.from, edge.to]);
        words.iter().copied().chain(nodes).chain(edges).collect()
    }

    pub fn is_cut(&self) -> bool {
        self.outline.is_cut
    }
}

impl Student {
    /// Takes the functions of the training split, and no others.
    pub fn new(settings: &Settings, training: &[&str]) -> Result<Self, GnnError> {
        let design = Design::of(settings)?;
        let counted = training.par_iter().fold(Census::default, |mut census, code| {
            // One without a graph has nothing to count, and `lesson` says why.
            let _ = Outline::of(code, design.architecture, settings.max_input, &mut census);
            census
        });
        let lexicon = counted.reduce(Census::default, Census::merged).lexicon(design.kinds());
        Ok(Self { design, lexicon, settings: settings.clone() })
    }

    pub fn lesson(&self, code: &str, vulnerable: bool) -> Result<Lesson, GraphError> {
        let (architecture, most) = (self.design.architecture, self.settings.max_input);
        Ok(Lesson {
            outline: Outline::of(code, architecture, most, &mut &self.lexicon)?,
            vulnerable,
        })
    }

    /// Learns the words' vectors from `training`.
    pub fn begin(self, training: &[Lesson], cancel: &Cancel) -> Result<Learner, GnnError> {
        let Self { design, lexicon, settings } = self;
        let texts = training.iter().map(|lesson| &lesson.outline.words[..]).collect();
        let corpus = Corpus::new(texts, lexicon.lists.words.len() + 1);
        let vectors =
            corpus.vectors(design.architecture, design.vector_size(), settings.seed, cancel);
        if cancel.is_cancelled() {
            return Err(GnnError::Cancelled);
        }
        Ok(Learner::new(Model::untrained(design, lexicon, vectors, settings.seed), &settings))
    }
}
