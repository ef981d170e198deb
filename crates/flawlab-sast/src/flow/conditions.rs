//! What each outcome of a condition shows.

use super::interpreter::{Interpreter, Operand};
use crate::file::{Syntax, Type};
use crate::flaw::FlawKind;
use crate::rules::Failure;
use crate::state::{Bound, Evidence, Facts, Lessons, Range, Relation, Role, Sign, Value};

/// A condition as a comparison. One that is no comparison is compared with 0.
struct Comparison {
    node: usize,
    left: Operand,
    relation: Relation,
    right: Operand,
}

impl Comparison {
    /// Each operand with its relation to the other one, if the condition has this outcome.
    fn sides(&self, outcome: bool) -> [(&Operand, Relation, &Operand); 2] {
        let relation = if outcome { self.relation } else { self.relation.negated() };
        [(&self.left, relation, &self.right), (&self.right, relation.mirrored(), &self.left)]
    }
}

impl Interpreter<'_> {
    /// Goes on as if the condition had this outcome, and says whether it can.
    pub fn assume(&mut self, node: usize, outcome: bool) -> bool {
        let comparison = self.comparison(node);
        let sides = comparison.sides(outcome);
        if !sides.iter().all(|&(side, relation, other)| is_possible(side, relation, other)) {
            return false;
        }
        let lessons = self.lessons(&comparison, outcome);
        for (side, relation, other) in sides {
            self.refine(comparison.node, side, relation, other);
        }
        self.state.learn(&lessons);
        true
    }

    /// The value of a condition that is stored or returned, with what it will show once it is tested.
    pub fn truth_of(&mut self, node: usize) -> Value {
        let (comparison, mut value) = (self.comparison(node), Value::within(Range::between(0, 1)));
        value.evidence.add(Sign::Zero, &self.lessons(&comparison, false));
        value.evidence.add(Sign::Positive, &self.lessons(&comparison, true));
        value
    }

    fn comparison(&mut self, mut node: usize) -> Comparison {
        let (tree, mut is_negated) = (self.tree, false);
        loop {
            node = match (tree.kind(node), tree.operator(node), tree.children(node).last()) {
                ("parenthesized_expression", _, Some(inner)) => inner,
                ("unary_expression", "!" | "not", Some(inner)) => {
                    is_negated = !is_negated;
                    inner
                }
                _ => break,
            };
        }
        let operands = tree.field(node, "left").zip(tree.field(node, "right"));
        let (left, relation, right) = match Relation::parse(tree.operator(node)).zip(operands) {
            Some((relation, (left, right))) => (self.operand(left), relation, self.operand(right)),
            // The root stands for the 0 that the source does not have.
            None => (
                self.operand(node),
                Relation::Unequal,
                Operand { node: 0, value: Value::number(0) },
            ),
        };
        let relation = if is_negated { relation.negated() } else { relation };
        let comparison = Comparison { node, left, relation, right };
        for (side, relation, other) in comparison.sides(true) {
            self.screen_character(side, relation, other);
            // A test for 0 is often tied to another condition, as in `op == '/' && b == 0`.
            if other.value.range.constant() == Some(0)
                && matches!(relation, Relation::Equal | Relation::Unequal)
                && tree.operator(tree.parent(node)) == "&&"
            {
                self.state.screen(&side.value.lessons(Facts::NOT_ZERO));
            }
            self.check_test_of_result(node, side, relation, other);
        }
        comparison
    }

    fn lessons(&mut self, comparison: &Comparison, outcome: bool) -> Lessons {
        let mut lessons = Lessons::new();
        for (side, relation, other) in comparison.sides(outcome) {
            let (value, limit) = (&side.value, &other.value);
            let range = value.range.refined(relation, limit.range);
            let is_not_zero = relation == Relation::Unequal && limit.range.constant() == Some(0);
            let signs = Sign::ALL
                .into_iter()
                .filter(|&sign| sign.is_possible(range) && !(is_not_zero && sign == Sign::Zero));
            lessons.extend(Evidence::shared(signs.map(|sign| value.evidence.of_sign(sign))));

            if let Role::Length { of, .. } = &value.role
                && relation.limits_above()
            {
                lessons.extend(of.iter().map(|taint| (taint.id, Facts::SHORT)));
            }
            if relation == Relation::Equal && self.static_type(side.node) == Type::String {
                if !self.contents(limit).is_tainted() {
                    lessons.extend(self.contents(value).lessons(Facts::ALL));
                }
            } else if value.role != Role::Counter
                && limit.role != Role::Counter
                && !self.counts_up_to(comparison.node, other, side)
            {
                let mut facts = Facts::NONE;
                if relation.limits_above() {
                    facts |= Facts::HAS_UPPER_BOUND;
                }
                if relation.limits_below() || relation.limits_above() && limit.is_unsigned {
                    facts |= Facts::HAS_LOWER_BOUND;
                }
                let is_vague = relation != Relation::Unequal && limit.range.constant().is_none();
                if is_not_zero || is_vague || !range.allows(0) {
                    facts |= Facts::NOT_ZERO;
                }
                lessons.extend(value.lessons(facts));
            }
        }
        lessons
    }

    /// Whether the comparison is all the condition of a loop that counts up to an untrusted number.
    fn counts_up_to(&self, comparison: usize, counter: &Operand, limit: &Operand) -> bool {
        let tree = self.tree;
        let around = tree.ancestors(comparison).find(|&around| tree.bare(around) == around);
        around
            .is_some_and(|around| matches!(tree.kind(around), "for_statement" | "while_statement"))
            && matches!(tree.operator(comparison), "<" | "<=")
            && tree.is(counter.node, "left")
            && tree.kind(counter.node) == "identifier"
            && (!counter.value.is_tainted() || counter.value.role == Role::Counter)
            && limit.value.is_tainted()
    }

    /// Narrows the range of a variable that is compared.
    fn refine(&mut self, comparison: usize, side: &Operand, relation: Relation, other: &Operand) {
        let limit = self.range_of(&other.value);
        if let Role::Length { of, is_exact } = &side.value.role
            && relation.limits_above()
        {
            let longest = Range::NOT_NEGATIVE.refined(relation, limit).high.value();
            for taint in of {
                self.state.checks(taint.id).longest = longest.filter(|_| *is_exact);
            }
        }
        if other.value.role == Role::Counter || self.counts_up_to(comparison, other, side) {
            return;
        }
        let Some(location) = self.plain_location(side.node) else { return };
        let cell = location.cells[0];
        let mut value = self.read(cell).converted(location.declared);
        if self.counts_up_to(comparison, side, other) && relation.limits_above() {
            let gap = Bound::At(i64::from(relation == Relation::Less));
            value.range.high = limit.high.with(gap, i64::checked_sub);
            let taints = other.value.taints.clone();
            value =
                Value { taints, role: Role::Counter, tested_bounds: Facts::OF_NUMBERS, ..value };
        } else if value.is_tainted() || self.state.get(cell).is_some() {
            let own = self.range_of(&value);
            value.range = own.refined(relation, limit);
            if relation.limits_above() {
                value.tested_bounds |= Facts::HAS_UPPER_BOUND;
                // A negative number becomes a huge one when it is compared with an unsigned one.
                if (side.value.is_unsigned || other.value.is_unsigned) && own.reaches_below_zero() {
                    value.range.low = Bound::At(0);
                }
            }
            if relation.limits_below() {
                value.tested_bounds |= Facts::HAS_LOWER_BOUND;
            }
            if matches!(value.role, Role::Result(_)) {
                value.role = Role::Plain;
            }
        } else {
            return;
        }
        self.state.set(cell, value);
    }

    /// Reports a test that cannot tell whether the call that gave `result` has failed.
    fn check_test_of_result(
        &mut self,
        test: usize,
        result: &Operand,
        relation: Relation,
        other: &Operand,
    ) {
        let Role::Result(callee) = result.value.role else { return };
        let name = self.file.macros.alias(self.tree.last_name(callee).unwrap_or_default());
        let failure = self.rules.results.all(name).find_map(|rule| rule.fails_with);
        let is_equality = matches!(relation, Relation::Equal | Relation::Unequal);
        let is_sign_test = matches!(relation, Relation::Less | Relation::AtLeast);
        let truth = match (failure, other.value.range.constant()) {
            (Some(Failure::MinusOne), Some(0)) if is_equality => {
                "gives -1 when it fails, and not 0"
            }
            (Some(Failure::MinusOne | Failure::Negative), Some(0))
                if is_sign_test && result.value.is_unsigned =>
            {
                "gives -1 when it fails, which an unsigned variable cannot hold"
            }
            (Some(Failure::Zero), Some(0)) if is_sign_test => "gives 0 when it fails",
            (Some(Failure::Zero), Some(-1)) if is_equality => "gives 0 when it fails",
            (Some(Failure::EndOfFile), Some(0)) if is_equality => {
                "gives -1 at the end of the input, and not 0"
            }
            (Some(Failure::NotOne), Some(0)) if is_equality => {
                "gives -1 on an error, which this takes for success"
            }
            (Some(Failure::Null), Some(0)) if is_sign_test => {
                "gives NULL when it fails, which is not below 0"
            }
            (Some(Failure::Null), Some(-1)) => "gives NULL when it fails, and not -1",
            (Some(Failure::ShortCount), Some(0)) if is_sign_test => "never gives less than 0",
            (Some(Failure::ShortCount), Some(-1)) if is_equality => "never gives -1",
            _ => return,
        };
        let tree = self.tree;
        let operand = tree.bare(result.node);
        let is_deliberate = match tree.kind(operand) {
            // A descriptor that is not kept is meant to become standard input.
            "call_expression" => failure == Some(Failure::MinusOne),
            _ if result.value.is_unsigned && is_sign_test => false,
            // A later test may tell the other values apart.
            _ => self
                .is_compared_later(tree.text(tree.field(operand, "left").unwrap_or(operand)), test),
        };
        if !is_deliberate {
            self.report(
                test,
                FlawKind::WrongTest,
                format!("this test misses a failure: `{name}` {truth}"),
            );
        }
    }

    fn is_compared_later(&self, variable: &str, test: usize) -> bool {
        let tree = self.tree;
        (tree.syntax[test].end..tree.syntax[self.function().node].end).any(|node| {
            Relation::parse(tree.operator(node)).is_some()
                && tree.children(node).any(|operand| tree.text(operand) == variable)
        })
    }
}

fn is_possible(side: &Operand, relation: Relation, other: &Operand) -> bool {
    let is_mixed = |one: &Operand, other: &Operand| {
        one.value.is_unsigned && other.value.range.reaches_below_zero()
    };
    is_mixed(side, other)
        || is_mixed(other, side)
        || !side.value.range.refined(relation, other.value.range).is_empty()
}
