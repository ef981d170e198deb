//! What is known of one variable, of one expression, or of the contents of one buffer.

use super::cells::Cell;
use super::facts::Facts;
use super::range::{Bound, Range};
use super::taint::{Id, Step, StepKind, Taint};
use super::text::Text;
use crate::file::{Room, Type};

/// These keep the cost of a value from growing with the function.
const MOST_TAINTS: usize = 6;
const MOST_TARGETS: usize = 4;

/// The default is a value of which nothing is known, and which is trusted.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Value {
    pub taints: Vec<Taint>,
    pub role: Role,

    pub range: Range,
    /// The bounds that come from a test of this very number, and can thus be judged.
    pub tested_bounds: Facts,
    pub is_unsigned: bool,
    pub evidence: Evidence,

    pub targets: Vec<Cell>,
    /// Whether it points past the start of its targets.
    pub is_offset: bool,
    pub room: Option<Room>,
    /// The facts that hold of a target whenever it is the one that is pointed to.
    pub target_facts: Vec<(Cell, Lessons)>,

    pub text: Option<Text>,
    /// The call that tested the file of this name.
    pub file_check: Option<usize>,
}

/// What a value is, where some rule needs to know.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Role {
    #[default]
    Plain,
    /// Bytes that become a number only once they are read with a type.
    Bytes,
    /// The `argv` of `main`, whose elements are told apart.
    Arguments,
    Function(usize),
    /// The result of the call at this node, which has not been tested yet.
    Result(usize),
    Socket,
    /// The length of an untrusted text. It is exact until something is added to it.
    Length {
        of: Vec<Taint>,
        is_exact: bool,
    },
    /// The counter of a loop that runs as often as untrusted data says.
    Counter,
    /// The product of an untrusted number that has no upper bound.
    Product,
}

/// Facts, each about one piece of input.
pub(crate) type Lessons = Vec<(Id, Facts)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sign {
    Negative,
    Zero,
    Positive,
}

impl Sign {
    pub const ALL: [Self; 3] = [Self::Negative, Self::Zero, Self::Positive];

    pub fn is_possible(self, range: Range) -> bool {
        match self {
            Self::Negative => range.low.value().is_none_or(|low| low < 0),
            Self::Zero => range.allows(0),
            Self::Positive => range.high.value().is_none_or(|high| high > 0),
        }
    }
}

/// What the sign of a value says about some input. It is how the result of a check is carried
/// through flags and returns to the branch that acts on it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Evidence(pub Vec<(Sign, Id, Facts)>);

impl Evidence {
    pub fn add(&mut self, sign: Sign, lessons: &Lessons) {
        let lessons = lessons.iter().filter(|(_, facts)| !facts.is_empty());
        self.0.extend(lessons.map(|&(id, facts)| (sign, id, facts)));
    }

    pub fn of_sign(&self, wanted: Sign) -> Lessons {
        let entries = self.0.iter().filter(|(sign, ..)| *sign == wanted);
        entries.map(|&(_, id, facts)| (id, facts)).collect()
    }

    /// The facts that all the cases share.
    pub fn shared(mut cases: impl Iterator<Item = Lessons>) -> Lessons {
        let total = |lessons: &Lessons, wanted: Id| {
            let own = lessons.iter().filter(|(id, _)| *id == wanted);
            own.fold(Facts::NONE, |all, &(_, facts)| all | facts)
        };
        let first = cases.next().unwrap_or_default();
        let mut shared = Vec::from_iter(first.iter().map(|&(id, _)| (id, total(&first, id))));
        shared.sort_by_key(|&(id, _)| id);
        shared.dedup();
        for case in cases {
            shared.iter_mut().for_each(|(id, facts)| *facts = *facts & total(&case, *id));
        }
        shared
    }
}

impl Value {
    pub fn number(value: i64) -> Self {
        Self::within(Range::between(value, value))
    }

    pub fn within(range: Range) -> Self {
        Self { range, ..Self::default() }
    }

    pub fn pointer(target: Cell) -> Self {
        Self { targets: vec![target], ..Self::default() }
    }

    pub fn bytes(taints: Vec<Taint>) -> Self {
        Self { taints, role: Role::Bytes, ..Self::default() }
    }

    pub fn is_tainted(&self) -> bool {
        !self.taints.is_empty()
    }

    pub fn constant_text(&self) -> Option<&str> {
        self.text.as_ref()?.constant()
    }

    /// The same facts for each piece of input in it.
    pub fn lessons(&self, facts: Facts) -> Lessons {
        self.taints.iter().map(|taint| (taint.id, facts)).collect()
    }

    pub fn facts_of_target(&self, target: Cell) -> Lessons {
        let found = self.target_facts.iter().find(|(cell, _)| *cell == target);
        found.map(|(_, lessons)| lessons.clone()).unwrap_or_default()
    }

    pub fn add_taint(&mut self, taint: Taint) {
        let has_room = self.taints.len() < MOST_TAINTS;
        match self.taints.iter_mut().find(|known| known.id == taint.id) {
            Some(known) => known.absorb(&taint),
            None if has_room => self.taints.push(taint),
            None => {}
        }
    }

    pub fn with_facts(mut self, facts: Facts) -> Self {
        self.taints.iter_mut().for_each(|taint| taint.facts |= facts);
        self
    }

    pub fn with_step(mut self, node: usize, kind: StepKind) -> Self {
        self.taints.iter_mut().for_each(|taint| taint.follow(&[Step { node, kind }]));
        self
    }

    /// The contents of a buffer, once they are cut to a length.
    pub fn cut_to(mut self, longest: Bound) -> Self {
        for taint in &mut self.taints {
            taint.longest = taint.longest.limited(longest, i64::min);
        }
        self
    }

    /// The value once it is stored in, or cast to, this type.
    pub fn converted(mut self, to: Type) -> Self {
        match to {
            Type::Integer(integer) => {
                if self.role == Role::Bytes {
                    self.role = Role::Plain;
                    self.range = if self.is_tainted() { Range::OPEN } else { Range::default() };
                }
                if !integer.is_signed && self.range.low == Bound::Open {
                    self.tested_bounds = Facts::NONE;
                }
                self.range = self.range.converted(integer);
                Self { is_unsigned: !integer.is_signed, targets: Vec::new(), room: None, ..self }
            }
            Type::Pointer { width } => {
                let room = self.room.and_then(|room| match width {
                    _ if room.width == width => Some(room),
                    _ => Some(Room { length: room.bytes()?.checked_div(width?)?, width }),
                });
                Self { room, ..self }
            }
            Type::Float => Self { taints: self.taints, ..Self::default() },
            Type::Array { .. } | Type::String | Type::FileStream | Type::Unknown => self,
        }
    }

    /// What is known of a value that is either this one or `other`.
    pub fn join(mut self, other: &Self) -> Self {
        let is_null = |value: &Self| value.targets.is_empty() && value.range.constant() == Some(0);
        match (self.is_tainted(), other.is_tainted()) {
            (true, false) => {}
            (false, true) => {
                (self.tested_bounds, self.role) = (other.tested_bounds, other.role.clone())
            }
            _ => {
                self.tested_bounds = self.tested_bounds & other.tested_bounds;
                self.role = if self.role == other.role { self.role } else { Role::Plain };
            }
        }
        if is_null(&self) {
            self.room = other.room;
        } else if !is_null(other) && self.room != other.room {
            self.room = None;
        }
        for taint in &other.taints {
            self.add_taint(taint.clone());
        }
        self.targets.extend(&other.targets);
        self.targets.sort_unstable();
        self.targets.dedup();
        self.targets.truncate(MOST_TARGETS);
        Self {
            range: self.range.join(other.range),
            is_unsigned: self.is_unsigned || other.is_unsigned,
            evidence: if self.evidence == other.evidence {
                self.evidence
            } else {
                Evidence::default()
            },
            is_offset: self.is_offset || other.is_offset,
            text: self.text.zip(other.text.as_ref()).and_then(|(one, other)| one.join(other)),
            file_check: self.file_check.and(other.file_check),
            target_facts: Vec::new(),
            ..self
        }
    }
}
