//! Dominators and dominance frontiers.
//!
//! This is Lengauer and Tarjan's algorithm. petgraph has only the iterative one, which takes quadratic
//! time on a long function whose every check ends in `goto out`.

use crate::limits::MAX_SOURCES;

const NONE: usize = usize::MAX;

/// The dominator tree of a graph, and its dominance frontiers.
pub struct Dominance {
    /// The nodes that each one immediately dominates.
    pub children: Vec<Vec<usize>>,
    /// For each node, the joins where its dominance ends.
    pub frontiers: Vec<Vec<usize>>,
    /// This is false if a frontier was cut at [`MAX_SOURCES`].
    pub is_whole: bool,
}

impl Dominance {
    /// Nodes that `root` cannot reach are joined to it first: dead code, and in a reversed graph, the
    /// heads of loops that never end.
    pub fn new(mut successors: Vec<Vec<usize>>, root: usize) -> Self {
        let count = successors.len();
        let unreached = unreached_heads(&successors, root);
        successors[root].extend(unreached);
        let predecessors = reversed(&successors);
        let dominators = immediate_dominators(&successors, &predecessors, root);

        let (mut children, mut frontiers) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let mut is_whole = true;
        for join in (0..count).filter(|&node| node != root) {
            children[dominators[join]].push(join);
            for &(mut node) in &predecessors[join] {
                while node != dominators[join] && frontiers[node].last() != Some(&join) {
                    if frontiers[node].len() == MAX_SOURCES {
                        is_whole = false;
                        break;
                    }
                    frontiers[node].push(join);
                    node = dominators[node];
                }
            }
        }
        Self { children, frontiers, is_whole }
    }
}

/// The same graph with every edge turned round.
pub fn reversed(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (from, targets) in successors.iter().enumerate() {
        for &to in targets {
            predecessors[to].push(from);
        }
    }
    predecessors
}

/// The fewest and earliest nodes from which all that `root` misses can be reached.
fn unreached_heads(successors: &[Vec<usize>], root: usize) -> Vec<usize> {
    let searches_needed = |starts: &mut dyn Iterator<Item = usize>| -> Vec<usize> {
        let mut seen = vec![false; successors.len()];
        search(successors, root, &mut seen);
        starts.filter(|&start| !search(successors, start, &mut seen).is_empty()).collect()
    };
    // A later search can reach an earlier one's start, and never the other way round.
    let starts = searches_needed(&mut (0..successors.len()));
    if starts.is_empty() { starts } else { searches_needed(&mut starts.into_iter().rev()) }
}

/// For each node, the lowest-numbered one that it reaches.
pub fn earliest_reached(successors: &[Vec<usize>]) -> Vec<usize> {
    let (predecessors, count) = (reversed(successors), successors.len());
    let (mut earliest, mut seen) = (vec![0; count], vec![false; count]);
    for target in 0..count {
        for (node, _) in search(&predecessors, target, &mut seen) {
            earliest[node] = target;
        }
    }
    earliest
}

/// The unseen nodes that `start` reaches, depth first, each with its parent.
fn search(successors: &[Vec<usize>], start: usize, seen: &mut [bool]) -> Vec<(usize, usize)> {
    if seen[start] {
        return Vec::new();
    }
    let (mut order, mut left) = (Vec::new(), vec![(start, start)]);
    while let Some((node, parent)) = left.pop() {
        if !std::mem::replace(&mut seen[node], true) {
            order.push((node, parent));
            left.extend(successors[node].iter().map(|&next| (next, node)));
        }
    }
    order
}

fn immediate_dominators(
    successors: &[Vec<usize>],
    predecessors: &[Vec<usize>],
    root: usize,
) -> Vec<usize> {
    let count = successors.len();
    let order = search(successors, root, &mut vec![false; count]);
    let mut number = vec![0; count];
    for (at, &(node, _)) in order.iter().enumerate() {
        number[node] = at;
    }

    // From here on, nodes go by their numbers.
    let mut forest = Forest {
        semi: (0..count).collect(),
        least: (0..count).collect(),
        ancestor: vec![NONE; count],
        path: Vec::new(),
    };
    let (mut dominator, mut buckets) = (vec![0; count], vec![Vec::new(); count]);
    for (current, &(node, parent)) in order.iter().enumerate().skip(1).rev() {
        let parent = number[parent];
        for &predecessor in &predecessors[node] {
            let least = forest.least_above(number[predecessor]);
            forest.semi[current] = forest.semi[current].min(forest.semi[least]);
        }
        buckets[forest.semi[current]].push(current);
        forest.ancestor[current] = parent;
        for below in std::mem::take(&mut buckets[parent]) {
            let least = forest.least_above(below);
            dominator[below] = if forest.semi[least] < forest.semi[below] { least } else { parent };
        }
    }
    for current in 1..count {
        if dominator[current] != forest.semi[current] {
            dominator[current] = dominator[dominator[current]];
        }
    }
    let node_numbered = |number: usize| {
        let (node, _parent) = order[number];
        node
    };
    number.iter().map(|&current| node_numbered(dominator[current])).collect()
}

/// The forest of Lengauer and Tarjan's algorithm, with path compression. `semi` holds each node's
/// semidominator.
struct Forest {
    semi: Vec<usize>,
    least: Vec<usize>,
    ancestor: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The node with the least semidominator from `node` up to, but not at, its tree's root.
    fn least_above(&mut self, node: usize) -> usize {
        let mut at = node;
        while self.ancestor[at] != NONE && self.ancestor[self.ancestor[at]] != NONE {
            self.path.push(at);
            at = self.ancestor[at];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestor[below];
            if self.semi[self.least[above]] < self.semi[self.least[below]] {
                self.least[below] = self.least[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.least[node]
    }
}
