//! What one forward pass computes.

use crate::error::{CheckpointError, Result};
use std::iter::successors;

use flawlab_kernels::AttentionMask;

/// The most tokens in a forward pass over several texts. It is enough to pay for reading the
/// weights.
pub(crate) const PASS_TOKENS: usize = 1024;

/// Refuses a token that the tokenizer knows but the embedding table lacks.
pub(crate) fn check_tokens(tokens: &[u32], vocab_size: usize) -> Result<()> {
    match tokens.iter().find(|&&token| token as usize >= vocab_size) {
        Some(&token) => Err(CheckpointError::TokenWithoutWeights { token }.into()),
        None => Ok(()),
    }
}

/// Cuts `items` into runs that each make one forward pass.
pub(crate) fn passes<T>(mut items: &[T], tokens: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut passes = Vec::new();
    while !items.is_empty() {
        let totals = items.iter().scan(0, |total, item| {
            *total += tokens(item);
            Some(*total)
        });
        let (pass, rest) =
            items.split_at(totals.take_while(|&total| total <= PASS_TOKENS).count().max(1));
        passes.push(pass);
        items = rest;
    }
    passes
}

/// Continuations of a sequence that are scored in one pass, with tree attention: each token attends
/// only to its ancestors. Node 0 is the sequence's last token.
#[derive(Debug, Clone, Default)]
pub(crate) struct TokenTree {
    /// The parent and token of nodes 1 and up. Parents come before their children.
    branches: Vec<(usize, u32)>,
    /// How many of the first nodes the cache holds from earlier passes.
    kept: usize,
}

impl TokenTree {
    /// The tree that only asks what follows the sequence.
    pub(crate) const ROOT: &Self = &Self { branches: Vec::new(), kept: 0 };

    pub(crate) fn nodes(&self) -> usize {
        1 + self.branches.len()
    }

    /// The nodes that the next pass computes. They are the last ones.
    pub(crate) fn new_nodes(&self) -> usize {
        self.nodes() - self.kept
    }

    /// Notes that every node so far has been computed, so that later passes compute only those that
    /// are added. The sequence must stay as it is for as long as this tree is in use.
    pub(crate) fn keep_computed(&mut self) {
        self.kept = self.nodes();
    }

    pub(crate) fn keeps_root(&self) -> bool {
        self.kept > 0
    }

    fn kept_branches(&self) -> usize {
        self.kept.saturating_sub(1)
    }

    /// Returns the child of `parent` for `token`, which is added if there is none.
    pub(crate) fn child(&mut self, parent: usize, token: u32) -> usize {
        let existing = self.branches.iter().position(|&branch| branch == (parent, token));
        let index = existing.unwrap_or_else(|| {
            self.branches.push((parent, token));
            self.branches.len() - 1
        });
        index + 1
    }

    /// The tokens that lead from the root to `node`.
    pub(crate) fn tokens_to(&self, node: usize) -> Vec<u32> {
        let branches = self.path(node).into_iter().map(|node| self.branches[node - 1]);
        branches.map(|(_, token)| token).collect()
    }

    /// The nodes from a child of the root down to `node`.
    pub(crate) fn path(&self, node: usize) -> Vec<usize> {
        let upwards = successors(Some(node), |node| {
            let (parent, _) = self.branches[node.checked_sub(1)?];
            Some(parent)
        });
        let mut path: Vec<_> = upwards.take_while(|&node| node > 0).collect();
        path.reverse();
        path
    }
}

/// One sequence's rows in a forward pass.
pub(crate) struct SequenceChunk<'a, Cache> {
    pub cache: &'a mut Cache,
    /// How many of the sequence's first tokens go to an encoder. Their slots in the cache hold the
    /// keys and values of cross-attention. They come in one chunk, with the token after them.
    pub encoder_len: usize,
    /// How many of the sequence's tokens the cache holds.
    pub cached: usize,
    /// The next tokens, which the cache holds afterwards. There is at least one, unless the tree
    /// keeps its root.
    pub tokens: &'a [u32],
    /// The nodes after which logits are wanted. It is `None` in the middle of a prompt.
    pub tree: Option<&'a TokenTree>,
}

impl<Cache> SequenceChunk<'_, Cache> {
    fn branches(&self) -> &[(usize, u32)] {
        self.tree.map_or(&[], |tree| &tree.branches[tree.kept_branches()..])
    }

    /// Where in the cache its first row goes.
    pub(super) fn first_slot(&self) -> usize {
        self.cached + self.tree.map_or(0, TokenTree::kept_branches)
    }

    /// The part that is the decoder's.
    pub(super) fn decoder_part(&mut self) -> SequenceChunk<'_, Cache> {
        let &mut Self { encoder_len, cached, tokens, tree, .. } = self;
        let tokens = &tokens[encoder_len.saturating_sub(cached)..];
        SequenceChunk {
            cache: self.cache,
            encoder_len,
            cached: cached.max(encoder_len),
            tokens,
            tree,
        }
    }

    pub(crate) fn rows(&self) -> usize {
        self.tokens.len() + self.branches().len()
    }

    /// How many rows need logits. They are the last ones.
    pub(crate) fn rows_read(&self) -> usize {
        self.tree.map_or(0, TokenTree::new_nodes)
    }

    pub(super) fn row_tokens(&self) -> impl Iterator<Item = u32> {
        self.tokens.iter().copied().chain(self.branches().iter().map(|&(_, token)| token))
    }

    /// The causal attention mask of each row. With a `sliding_window`, a row attends to at most
    /// that many tokens.
    pub(crate) fn masks(&self, sliding_window: Option<usize>) -> Vec<AttentionMask> {
        let sliding_window = sliding_window.unwrap_or(usize::MAX);
        let end = self.cached + self.tokens.len();
        let range = move |end: usize, sliding_window| {
            end.saturating_sub(sliding_window).max(self.encoder_len)..end
        };
        let trunk = (self.cached..end).map(|position| AttentionMask {
            range: range(position + 1, sliding_window),
            branch: Vec::new(),
            position,
        });
        let branches = self.tree.into_iter().flat_map(|tree| {
            (1 + tree.kept_branches()..tree.nodes()).map(move |node| {
                let path = tree.path(node);
                let seen = &path[path.len().saturating_sub(sliding_window)..];
                let branch = seen.iter().map(|node| end + node - 1).collect();
                AttentionMask {
                    range: range(end, sliding_window - seen.len()),
                    branch,
                    position: end + path.len() - 1,
                }
            })
        });
        trunk.chain(branches).collect()
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        self.masks(None).into_iter().map(|mask| mask.position - self.encoder_len)
    }
}
