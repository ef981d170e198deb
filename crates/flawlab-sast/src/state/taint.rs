//! One piece of untrusted data, and the way that it has come.

use std::hash::Hash;
use std::rc::Rc;

use xxhash_rust::xxh3::Xxh3;

use super::facts::Facts;
use super::range::Bound;
use crate::rules::Origin;

/// A trace keeps its first steps and its last one.
const LONGEST_TRACE: usize = 12;

/// Tells one piece of input from another. Its copies share it, so that a check of one holds for all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id {
    pub root: Root,
    /// It is 0 for all that was read, and otherwise names a field or a word of that.
    pub part: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Root {
    /// One of the pieces that the caller passed. They are numbered so that two calls can look alike.
    Passed(usize),
    /// A source, by its node and the calls through which its data was returned.
    Read(u64),
}

impl Id {
    pub fn whole(root: Root) -> Self {
        Self { root, part: 0 }
    }

    /// The part of the same input that `name` stands for.
    pub fn part(self, name: impl Hash) -> Self {
        Self { part: hash(name), ..self }
    }
}

impl Root {
    pub fn read_at(place: impl Hash) -> Self {
        Self::Read(hash(place))
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.digest()
}

#[derive(Debug, Clone)]
pub(crate) struct Taint {
    pub id: Id,
    pub origin: Origin,
    /// What holds for this copy, beside what the state knows of its id.
    pub facts: Facts,
    /// The most characters that it can have.
    pub longest: Bound,
    pub setting: Setting,
    /// For data that a caller passed, the trace starts in this function.
    pub trace: Rc<[Step]>,
}

/// Which way the data came changes nothing about the harm that it can do.
impl PartialEq for Taint {
    fn eq(&self, other: &Self) -> bool {
        let key =
            |taint: &Self| (taint.id, taint.origin, taint.facts, taint.longest, taint.setting);
        key(self) == key(other)
    }
}

/// What the program takes the data for, and where it stands in a longer text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Setting {
    /// Whether the program put words of its own around it.
    pub is_embedded: bool,
    pub quote: Option<char>,
    pub folder: Folder,
    /// Whether it was read as a password.
    pub is_password: bool,
}

/// The folder whose name comes just before the data.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Folder {
    #[default]
    None,
    Variable,
    Fixed,
}

impl Setting {
    pub fn or(self, other: Self) -> Self {
        Self {
            is_embedded: self.is_embedded || other.is_embedded,
            quote: self.quote.or(other.quote),
            folder: self.folder.max(other.folder),
            is_password: self.is_password || other.is_password,
        }
    }
}

/// One place that the data passes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Step {
    pub node: usize,
    pub kind: StepKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StepKind {
    Read(Origin),
    /// The node is what it is stored in.
    Stored,
    /// The node is the function that it is passed to.
    Passed,
    Returned,
}

impl Taint {
    pub fn new(origin: Origin, node: usize, longest: Bound) -> Self {
        Self {
            id: Id::whole(Root::read_at(node)),
            origin,
            facts: Facts::NONE,
            longest,
            setting: Setting::default(),
            trace: Rc::new([Step { node, kind: StepKind::Read(origin) }]),
        }
    }

    /// Adds steps to the trace. One that a loop repeats is listed once.
    pub fn follow(&mut self, steps: &[Step]) {
        let mut trace = self.trace.to_vec();
        for step in steps {
            if !trace.contains(step) {
                trace.truncate(LONGEST_TRACE - 1);
                trace.push(*step);
            }
        }
        self.trace = trace.into();
    }

    /// Merges another copy of the same data into this one.
    pub fn absorb(&mut self, other: &Self) {
        if !(self.facts - other.facts).is_empty() {
            self.trace = Rc::clone(&other.trace);
        }
        self.facts = self.facts & other.facts;
        self.longest = self.longest.greater(other.longest);
        self.setting = self.setting.or(other.setting);
    }
}
