//! The checks that make a text safe: searches, comparisons, and loops over its characters.

use super::interpreter::{Call, Interpreter, Operand};
use crate::file::{Syntax, literals};
use crate::rules::Action;
use crate::state::{Bound, Facts, Range, Relation, Sign, Value};

impl Interpreter<'_> {
    /// The result of a library function that tests argument `position` against the next one.
    pub fn check_text(
        &mut self,
        call: &Call<'_>,
        action: Action,
        position: usize,
    ) -> Option<Value> {
        let subject = call.at(position)?;
        let text = self.contents(&subject.value);
        let other = call.at(position + 1);
        let against = other.map(|other| self.contents(&other.value)).unwrap_or_default();
        let character =
            other.and_then(|other| char::from_u32(other.value.range.constant()?.try_into().ok()?));
        let needle = against.constant_text().map(str::to_owned).or(character.map(String::from));
        let mut result = Value::default();
        match action {
            Action::Compare | Action::CompareStart => {
                self.check_compared_password(subject, other?);
                let (input, known) =
                    if text.is_tainted() { (&text, &against) } else { (&against, &text) };
                let is_resolved = |facts: Facts| facts.has(Facts::RESOLVED);
                let facts = match action {
                    Action::Compare if !known.is_tainted() => Facts::ALL,
                    // The start of a path shows where it leads only once `..` has been resolved.
                    _ if input.taints.iter().all(|taint| is_resolved(taint.facts)) => {
                        Facts::SAFE_PATH
                    }
                    _ if known
                        .constant_text()
                        .is_some_and(|start| start.len() > 1 && start.starts_with('/')) =>
                    {
                        Facts::FENCED
                    }
                    _ => Facts::NONE,
                };
                let sign = if call.name == ".starts_with" { Sign::Positive } else { Sign::Zero };
                result.evidence.add(sign, &input.lessons(facts));
                if call.name == ".starts_with" {
                    result.range = Range::between(0, 1);
                }
            }
            Action::Validate => {
                let allowed =
                    needle.filter(|_| matches!(call.name, "strspn" | ".find_first_not_of"));
                // A list with no letter or digit only skips blanks, and so does `isspace`.
                let skips_blanks =
                    allowed.as_ref().is_some_and(|list| !list.contains(char::is_alphanumeric))
                        || self.tree.text(call.node).contains("isspace");
                if !skips_blanks {
                    let allowed = Facts::without(allowed.as_deref().unwrap_or_default());
                    self.state.screen(&text.lessons(facts_of_allowing(allowed)));
                }
            }
            Action::Classify => self.screen_element(subject, Facts::HARMLESS | Facts::OF_NUMBERS),
            // The input is looked up in a list, which may be one of allowed or of refused values.
            _ if !text.is_tainted() => {
                let listed =
                    text.constant_text().filter(|list| !list.contains(char::is_alphanumeric));
                let facts = listed.map_or(Facts::ALL, Facts::without);
                self.state.screen(&[other?.value.lessons(facts), against.lessons(facts)].concat());
            }
            Action::FindAny => {
                self.state.screen(
                    &text.lessons(needle.as_deref().map_or(Facts::HARMLESS, Facts::without)),
                );
            }
            _ => result = self.search(call, action, subject, text, needle.as_deref()),
        }
        Some(result)
    }

    /// A search that finds nothing shows that the text lacks what was looked for.
    fn search(
        &mut self,
        call: &Call<'_>,
        action: Action,
        subject: &Operand,
        text: Value,
        needle: Option<&str>,
    ) -> Value {
        let absent = match (action, needle) {
            (Action::SearchAny, Some(characters)) => Facts::without(characters),
            (_, Some(sequence)) => Facts::without_sequence(sequence),
            (_, None) => Facts::HARMLESS,
        };
        if text.taints.iter().all(|taint| taint.facts.has(Facts::RESOLVED)) {
            self.state.screen(&text.lessons(Facts::SAFE_PATH));
        }
        if needle.is_none() && self.tree.is_in_loop(call.node) {
            self.state.screen(&text.lessons(absent));
        }
        let lessons = text.lessons(absent);
        let (mut result, not_found) = match action {
            _ if call.name == ".find" => {
                (Value::within(Range { low: Bound::At(-1), high: Bound::Unknown }), Sign::Negative)
            }
            Action::Find => (Value::default(), Sign::Zero),
            // What follows the last match holds no other.
            Action::SearchLast => (
                self.new_buffer(call.node, Value { text: None, ..text.with_facts(absent) }),
                Sign::Zero,
            ),
            _ => (Value { is_offset: true, room: None, ..subject.value.clone() }, Sign::Zero),
        };
        result.evidence.add(not_found, &lessons);
        result
    }

    /// Notes the comparison of a character of the input with a literal one.
    pub fn screen_character(&mut self, side: &Operand, relation: Relation, other: &Operand) {
        let literal = self.tree.bare(other.node);
        if side.value.is_tainted() && self.tree.kind(literal) == "char_literal" {
            let character = self.character(literal);
            let is_equality = matches!(relation, Relation::Equal | Relation::Unequal);
            if !is_equality && character.contains(char::is_alphanumeric) {
                self.screen_element(side, Facts::HARMLESS);
            } else {
                self.screen_element(side, Facts::without(&character));
            }
        }
    }

    /// A `switch` compares its value with each of its cases.
    pub fn switch_on(&mut self, switch: usize, node: usize, value: &Value) {
        let tree = self.tree;
        let cases = tree.field(switch, "body").into_iter().flat_map(|body| tree.children(body));
        let labels = cases.filter_map(|case| tree.field(case, "value"));
        let characters = String::from_iter(labels.map(|label| self.character(label)));
        // A case for letters leaves all other characters to the default.
        let has_letters =
            tree.text(switch).contains("case 'a'") && tree.text(switch).contains("'z'");
        let facts = if has_letters { Facts::HARMLESS } else { Facts::without(&characters) };
        self.screen_element(&Operand { node, value: value.clone() }, facts);
        self.state.learn(&value.lessons(Facts::OF_NUMBERS));
    }

    /// A test of one element says something about all the text only if a loop repeats it.
    fn screen_element(&mut self, element: &Operand, facts: Facts) {
        let (tree, node) = (self.tree, self.tree.bare(element.node));
        let is_fixed =
            tree.field(node, "index").is_some_and(|index| self.file.number(index).is_some());
        let is_repeated =
            tree.is_in_loop(node) || self.stack.len() > 1 && tree.kind(node) == "identifier";
        let facts = if is_repeated && !is_fixed && !self.only_counts_or_recases(node) {
            facts
        } else {
            facts & Facts::OF_NUMBERS
        };
        self.state.screen(&element.value.lessons(facts));
    }

    /// Whether the `if` that tests a character leaves the text as harmful as it was.
    fn only_counts_or_recases(&self, character: usize) -> bool {
        let tree = self.tree;
        let test =
            tree.ancestors(character).find(|&around| tree.kind(around).ends_with("_statement"));
        let Some(test) = test.filter(|&test| tree.kind(test) == "if_statement") else {
            return false;
        };
        let is_negated = tree
            .field(test, "condition")
            .is_some_and(|condition| tree.text(condition).contains('!'));
        let mut statements = tree.descendants(test).filter(|&node| {
            tree.kind(node).ends_with("_statement")
                && !matches!(tree.kind(node), "compound_statement" | "if_statement")
        });
        !is_negated
            && statements.all(|statement| {
                let is_count =
                    tree.children(statement).any(|it| tree.kind(it) == "update_expression");
                is_count
                    || ["tolower", "toupper"].iter().any(|name| tree.text(statement).contains(name))
            })
    }

    fn character(&self, literal: usize) -> String {
        let code = literals::number(self.tree.text(literal)).and_then(|code| code.try_into().ok());
        code.and_then(char::from_u32).map(String::from).unwrap_or_default()
    }
}

/// The facts of a text that has only letters, digits and the special characters in `allowed`.
pub(super) fn facts_of_allowing(allowed: Facts) -> Facts {
    let can_climb = allowed.has(Facts::without("./"));
    let lost = if can_climb { Facts::SAFE_PATH | Facts::NO_PARENT } else { Facts::NONE };
    Facts::HARMLESS - allowed - lost
}
