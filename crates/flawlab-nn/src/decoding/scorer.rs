//! The log-probabilities of many continuations, from as few forward passes as hold their tree.

use super::Logits;
use crate::model::TokenTree;

/// Scores paths of tokens that could follow a sequence.
pub(super) struct ContinuationScorer<'a> {
    paths: Vec<Vec<u32>>,
    /// Tokens that must not follow a path for it to count, if any.
    not_followed_by: Option<&'a [u32]>,
    /// The most nodes in one pass.
    most_nodes: usize,
    tree: TokenTree,
    /// For each path in the tree, the nodes along it from the root.
    routes: Vec<Vec<usize>>,
    log_probs: Vec<f64>,
}

impl<'a> ContinuationScorer<'a> {
    pub(super) fn new(
        paths: Vec<Vec<u32>>,
        not_followed_by: Option<&'a [u32]>,
        most_nodes: usize,
    ) -> Self {
        let mut scorer = Self {
            paths,
            not_followed_by,
            most_nodes,
            tree: TokenTree::default(),
            routes: Vec::new(),
            log_probs: Vec::new(),
        };
        scorer.build_tree();
        scorer
    }

    pub(super) fn tree(&self) -> &TokenTree {
        &self.tree
    }

    pub(super) fn path(&self, index: usize) -> &[u32] {
        &self.paths[index]
    }

    /// Takes the logits of the tree. Returns each path's log-probability once all are known.
    pub(super) fn advance(&mut self, logits: &[Logits<'_>]) -> Option<Vec<f64>> {
        for (path, route) in self.paths[self.log_probs.len()..].iter().zip(&self.routes) {
            let steps = path.iter().zip(route).map(|(&token, &node)| logits[node].log_prob(token));
            let ending = self.not_followed_by.zip(route.last());
            let ending = ending.map(|(tokens, &node)| logits[node].log_prob_except(&[tokens]));
            self.log_probs.push(steps.chain(ending).sum());
        }
        self.build_tree();
        self.routes.is_empty().then(|| self.log_probs.clone())
    }

    /// Makes the tree of the next paths.
    fn build_tree(&mut self) {
        self.tree = TokenTree::default();
        self.routes.clear();
        for path in &self.paths[self.log_probs.len()..] {
            if self.tree.nodes() >= self.most_nodes {
                break;
            }
            // A last token is fed to the model only if what follows it matters.
            let fed = path.len().saturating_sub(usize::from(self.not_followed_by.is_none()));
            let mut route = vec![0];
            for (depth, &token) in path[..fed].iter().enumerate() {
                route.push(self.tree.child(route[depth], token));
            }
            self.routes.push(route);
        }
    }
}
