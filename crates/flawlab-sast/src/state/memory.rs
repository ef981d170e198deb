//! The values of all places at one point, and what checks have shown on the way there.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::cells::Cell;
use super::facts::Facts;
use super::range::Bound;
use super::taint::{Id, Root, Taint};
use super::value::{Evidence, Lessons, Sign, Value};

/// Past this many values, the trusted ones are forgotten, so that a step of a long function costs no
/// more than one of a short function.
const MOST_VALUES: usize = 192;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct State {
    values: BTreeMap<Cell, Rc<Value>>,
    /// An input has an entry on every path on which it was read.
    checks: BTreeMap<Id, Checks>,
}

/// What is known of one piece of input.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Checks {
    /// These facts hold on every path.
    pub known: Facts,
    /// These come from a loop over its characters. They count even on the path that skips the loop,
    /// since the text is empty there.
    pub screened: Facts,
    /// The limit that its length was compared with.
    pub longest: Option<i64>,
}

impl State {
    pub fn get(&self, cell: Cell) -> Option<&Value> {
        self.values.get(&cell).map(Rc::as_ref)
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        self.values.keys().copied()
    }

    pub fn set(&mut self, cell: Cell, value: Value) {
        if self.values.len() >= MOST_VALUES {
            self.values.retain(|_, value| value.is_tainted());
            while self.values.len() > MOST_VALUES / 2 {
                self.values.pop_first();
            }
            let roots = Vec::from_iter(self.taints().map(|taint| taint.id.root));
            self.checks
                .retain(|id, _| matches!(id.root, Root::Passed(_)) || roots.contains(&id.root));
        }
        self.values.insert(cell, Rc::new(value));
    }

    pub fn forget(&mut self, cell: Cell) {
        self.values.remove(&cell);
    }

    /// Whether a value is untrusted, or points to something that is.
    pub fn leads_to_input(&self, value: &Value) -> bool {
        let is_tainted = |&target: &Cell| self.get(target).is_some_and(Value::is_tainted);
        value.is_tainted() || value.targets.iter().any(is_tainted)
    }

    pub fn size(&self) -> usize {
        self.values.len() + self.checks.len()
    }

    fn taints(&self) -> impl Iterator<Item = &Taint> {
        self.values.values().flat_map(|value| &value.taints)
    }

    pub fn all_checks(&self) -> impl Iterator<Item = (Id, Checks)> {
        self.checks.iter().map(|(&id, &checks)| (id, checks))
    }

    pub fn checks(&mut self, id: Id) -> &mut Checks {
        self.checks.entry(id).or_default()
    }

    /// Notes that a source has given new data, for which the checks of its last data do not hold.
    pub fn renew(&mut self, root: Root) {
        let parts = self.checks.range_mut(Id::whole(root)..=Id { root, part: u64::MAX });
        parts.for_each(|(_, checks)| *checks = Checks::default());
        self.checks(Id::whole(root));
    }

    pub fn learn(&mut self, lessons: &Lessons) {
        lessons.iter().for_each(|&(id, facts)| self.checks(id).known |= facts);
    }

    pub fn screen(&mut self, lessons: &Lessons) {
        lessons.iter().for_each(|&(id, facts)| self.checks(id).screened |= facts);
    }

    /// All that holds for a piece of input here. What is known of a text holds for its parts too.
    pub fn facts(&self, taint: &Taint) -> Facts {
        let of =
            |id| self.checks.get(&id).map_or(Facts::NONE, |found| found.known | found.screened);
        taint.facts | of(taint.id) | (of(Id::whole(taint.id.root)) - Facts::OF_NUMBERS)
    }

    /// The most characters that a piece of input can have here.
    pub fn longest(&self, taint: &Taint) -> Bound {
        match self.checks.get(&taint.id).and_then(|checks| checks.longest) {
            Some(limit) => taint.longest.limited(Bound::At(limit), i64::min),
            None if self.facts(taint).has(Facts::SHORT) => Bound::Unknown,
            None => taint.longest,
        }
    }

    /// The value, with what is known here written into it, so that it stays true of this copy.
    pub fn settled(&self, mut value: Value) -> Value {
        for taint in &mut value.taints {
            taint.longest = self.longest(taint);
            taint.facts = self.facts(taint) - Facts::SHORT;
        }
        value
    }

    /// What is known where the paths of this state and of `other` meet.
    pub fn join(&self, other: &Self) -> Self {
        let mut joined = self.clone();
        for (id, theirs) in other.all_checks() {
            let ours = joined.checks.entry(id).or_insert(theirs);
            ours.known = ours.known & theirs.known;
            ours.screened |= theirs.screened;
            ours.longest = ours.longest.zip(theirs.longest).map(|(one, other)| one.max(other));
        }
        let lost = [self, other].map(|side| side.facts_missing_from(&joined));
        let unknown = Value::default();
        for cell in self.cells().chain(other.cells().filter(|&cell| self.get(cell).is_none())) {
            let sides = [self, other].map(|side| side.get(cell).unwrap_or(&unknown));
            let [ours, theirs] = sides;
            if std::ptr::eq(ours, theirs) || ours == theirs {
                continue;
            }
            let mut value = self.settled(ours.clone()).join(&other.settled(theirs.clone()));
            // A flag that differs between the paths remembers the facts that only one of them had.
            value.evidence = Evidence::default();
            for sign in Sign::ALL {
                let possible =
                    sides.iter().zip(&lost).filter(|(side, _)| sign.is_possible(side.range));
                let cases = possible
                    .map(|(side, lost)| [side.evidence.of_sign(sign), lost.clone()].concat());
                value.evidence.add(sign, &Evidence::shared(cases));
            }
            // So does a pointer, as after `if (strchr(name, '/')) name = "default";`.
            for &target in value.targets.iter().filter(|_| ours.targets != theirs.targets) {
                let pointing =
                    sides.iter().zip(&lost).filter(|(side, _)| side.targets.contains(&target));
                let cases = pointing
                    .map(|(side, lost)| [side.facts_of_target(target), lost.clone()].concat());
                value.target_facts.push((target, Evidence::shared(cases)));
            }
            value.target_facts.retain(|(_, lessons)| !lessons.is_empty());
            joined.values.insert(cell, Rc::new(value));
        }
        joined
    }

    fn facts_missing_from(&self, joined: &Self) -> Lessons {
        let known_there = |id| joined.checks.get(&id).map_or(Facts::NONE, |checks| checks.known);
        let missing = self.all_checks().map(|(id, checks)| (id, checks.known - known_there(id)));
        missing.filter(|(_, facts)| !facts.is_empty()).collect()
    }

    /// Gives up the bounds that have moved since `earlier`.
    pub fn widen(&mut self, earlier: &Self) {
        for (cell, value) in &mut self.values {
            let Some(before) = earlier.get(*cell).filter(|before| before.range != value.range)
            else {
                continue;
            };
            let value = Rc::make_mut(value);
            value.range = value.range.widened(before.range);
        }
    }
}
