//! What one forward pass computes.

use std::iter::successors;

use flawlab_kernels::Sight;

/// The most tokens in a pass of several texts: enough to pay for reading the weights.
pub(crate) const PASS_TOKENS: usize = 1024;

/// Cuts `items` into runs that make a pass each.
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

/// Continuations of a sequence that are tried side by side, each blind to the others. Node 0 is
/// the sequence's last token.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tree {
    /// The parent and token of nodes 1 and up. Parents come before their children.
    branches: Vec<(usize, u32)>,
    /// How many of the first nodes the cache holds from earlier passes.
    kept: usize,
}

impl Tree {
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

    /// The child of `parent` for `token`, made if there is none.
    pub(crate) fn child(&mut self, parent: usize, token: u32) -> usize {
        let known = self.branches.iter().position(|&branch| branch == (parent, token));
        1 + known.unwrap_or_else(|| {
            self.branches.push((parent, token));
            self.branches.len() - 1
        })
    }

    /// The nodes from a child of the root down to `node`.
    fn path(&self, node: usize) -> Vec<usize> {
        let upwards = successors(Some(node), |node| Some(self.branches[node.checked_sub(1)?].0));
        let mut path: Vec<_> = upwards.take_while(|&node| node > 0).collect();
        path.reverse();
        path
    }
}

/// One sequence's rows in a forward pass.
pub(crate) struct Piece<'a, Cache> {
    pub cache: &'a mut Cache,
    /// How many of the sequence's first tokens are an encoder's. Their slots in the cache hold
    /// what the decoder reads of them, and they come in one piece with the token after them.
    pub source: usize,
    /// How many of the sequence's tokens the cache holds.
    pub known: usize,
    /// The next tokens: at least one, unless the tree keeps its root. The cache holds them afterwards.
    pub tokens: &'a [u32],
    /// The nodes after which logits are wanted. `None` in the middle of a prompt.
    pub tree: Option<&'a Tree>,
}

impl<Cache> Piece<'_, Cache> {
    fn branches(&self) -> &[(usize, u32)] {
        self.tree.map_or(&[], |tree| &tree.branches[tree.kept_branches()..])
    }

    /// Where in the cache its first row goes.
    pub(super) fn first_slot(&self) -> usize {
        self.known + self.tree.map_or(0, Tree::kept_branches)
    }

    /// The part that is the decoder's.
    pub(super) fn past_source(&mut self) -> Piece<'_, Cache> {
        let &mut Self { source, known, tokens, tree, .. } = self;
        let tokens = &tokens[source.saturating_sub(known)..];
        Piece { cache: self.cache, source, known: known.max(source), tokens, tree }
    }

    pub(crate) fn rows(&self) -> usize {
        self.tokens.len() + self.branches().len()
    }

    /// How many rows need logits. They are the last ones.
    pub(crate) fn rows_read(&self) -> usize {
        self.tree.map_or(0, Tree::new_nodes)
    }

    pub(super) fn row_tokens(&self) -> impl Iterator<Item = u32> {
        self.tokens.iter().copied().chain(self.branches().iter().map(|&(_, token)| token))
    }

    /// What each row attends to: itself and what precedes it, at most `span` tokens in all.
    pub(crate) fn sights(&self, span: Option<usize>) -> Vec<Sight> {
        let span = span.unwrap_or(usize::MAX);
        let end = self.known + self.tokens.len();
        let range = move |end: usize, span| end.saturating_sub(span).max(self.source)..end;
        let trunk = (self.known..end).map(|position| Sight {
            range: range(position + 1, span),
            branch: Vec::new(),
            position,
        });
        let branches = self.tree.into_iter().flat_map(|tree| {
            (1 + tree.kept_branches()..tree.nodes()).map(move |node| {
                let path = tree.path(node);
                let seen = &path[path.len().saturating_sub(span)..];
                let branch = seen.iter().map(|node| end + node - 1).collect();
                Sight {
                    range: range(end, span - seen.len()),
                    branch,
                    position: end + path.len() - 1,
                }
            })
        });
        trunk.chain(branches).collect()
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        self.sights(None).into_iter().map(|sight| sight.position - self.source)
    }
}
