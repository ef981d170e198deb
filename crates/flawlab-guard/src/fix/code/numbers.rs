//! The values of constant expressions.

use flawlab_lang::c::tokens;
use tree_sitter::Node;

use super::Unit;
use super::types::Type;
use super::unit::only;
use super::variables::Variable;
use crate::syntax::parts;

/// How many names may stand for each other.
pub(super) const MOST_STEPS: u32 = 5;
/// The most tokens that a constant may have, once its macros are expanded.
const MOST_TOKENS: usize = 100;
/// Integer types in which every constant here fits. One that is only added to does not wrap to 0
/// before memory runs out.
const WIDE_TYPES: [&str; 6] = ["int", "long", "long int", "long long", "size_t", "ssize_t"];

/// The value of an expression, if it is the same in every build and fits an `int`.
pub(in crate::fix) fn constant<'t>(unit: &Unit<'t>, expression: Node<'t>) -> Option<i32> {
    evaluate(unit, expression, MOST_STEPS)
}

fn evaluate<'t>(unit: &Unit<'t>, expression: Node<'t>, steps: u32) -> Option<i32> {
    let (mut words, steps) = (Vec::new(), steps.checked_sub(1)?);
    tokens(unit.text(expression))
        .try_for_each(|word| expand(unit, word, &mut words, MOST_STEPS))?;
    let mut parser = Parser { unit, place: expression, words: &words, steps };
    parser.sum().filter(|_| parser.words.is_empty())
}

/// Macros are expanded as tokens, since `N * 2` is 12 where `N` is `4 + 4`.
fn expand<'u>(
    unit: &'u Unit<'_>,
    word: &'u str,
    words: &mut Vec<&'u str>,
    steps: u32,
) -> Option<()> {
    if !unit.is_macro(word) {
        words.push(word);
        return (words.len() <= MOST_TOKENS).then_some(());
    }
    let (body, steps) = (unit.definitions.fixed(word)?, steps.checked_sub(1)?);
    body.iter().try_for_each(|word| expand(unit, word, words, steps))
}

struct Parser<'u, 't> {
    unit: &'u Unit<'t>,
    /// Where the names are looked up.
    place: Node<'t>,
    words: &'u [&'u str],
    steps: u32,
}

impl<'t> Parser<'_, 't> {
    fn take(&mut self, expected: &[&str]) -> bool {
        let is_next = self.words.starts_with(expected);
        self.words = &self.words[if is_next { expected.len() } else { 0 }..];
        is_next
    }

    fn sum(&mut self) -> Option<i32> {
        let mut value = self.product()?;
        loop {
            if self.take(&["+"]) {
                value = value.checked_add(self.product()?)?;
            } else if self.take(&["-"]) {
                // Below 0, the result would depend on whether the operands are signed.
                value = value.checked_sub(self.product()?).filter(|&left| left >= 0)?;
            } else {
                return Some(value);
            }
        }
    }

    fn product(&mut self) -> Option<i32> {
        let mut value = self.operand()?;
        while self.take(&["*"]) {
            value = value.checked_mul(self.operand()?)?;
        }
        Some(value)
    }

    fn operand(&mut self) -> Option<i32> {
        if self.take(&["sizeof", "(", "char", ")"]) {
            return Some(1);
        }
        let word = *self.words.split_off_first()?;
        match word {
            "(" => self.sum().filter(|_| self.take(&[")"])),
            "-" => self.operand()?.checked_neg(),
            "false" | "EXIT_SUCCESS" => Some(0),
            "true" | "EXIT_FAILURE" => Some(1),
            _ => integer(word).or_else(|| self.named(word)),
        }
    }

    fn named(&self, name: &str) -> Option<i32> {
        let unit = self.unit;
        let global = || Variable::global(unit, name);
        if let Some(variable) = Variable::local(unit, name, self.place).or_else(global) {
            let value = variable.only_value(unit).filter(|_| is_wide(unit, variable))?;
            return evaluate(unit, value, self.steps).filter(|&value| value >= 0);
        }
        // An enumerator counts on from the last one before it that has a value.
        let enumerator = only(&unit.enumerators, name)?;
        let list = parts(enumerator.parent()?);
        let earlier = list.iter().rev().skip_while(|&&other| other != enumerator);
        for (other, distance) in earlier.zip(0..) {
            if other.kind() != "enumerator" || unit.is_macro(unit.text(*other)) {
                return None;
            }
            if let Some(value) = other.child_by_field_name("value") {
                return evaluate(unit, value, self.steps)?.checked_add(distance);
            }
        }
        i32::try_from(list.iter().position(|&other| other == enumerator)?).ok()
    }
}

fn integer(word: &str) -> Option<i32> {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
    match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hexadecimal) => i32::from_str_radix(hexadecimal, 16).ok(),
        None => i32::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

pub(super) fn is_wide<'t>(unit: &Unit<'t>, variable: Variable<'t>) -> bool {
    Type::of_variable(unit, variable)
        .is_some_and(|found| found.layers.is_empty() && WIDE_TYPES.contains(&unit.text(found.base)))
}
