//! Calls of functions and macros that neither the file nor a rule describes.

use super::interpreter::{Call, Interpreter, Operand};
use crate::file::Syntax;
use crate::file::names::{self, Check};
use crate::state::{Facts, Place, Relation, Sign, Value};

impl Interpreter<'_> {
    /// Such a call gives a trusted result, and may change or check what it gets.
    pub fn call_unknown(&mut self, call: &Call<'_>) -> Value {
        let is_discarded = self.tree.kind(self.tree.parent(call.node)) == "expression_statement";
        let mut result = Value::default();
        for argument in &call.arguments {
            self.check_by_name(call, argument, is_discarded, &mut result);
            self.change_unseen(call, argument, is_discarded);
        }
        if let Some(object) = &call.object {
            self.forget_text(object);
        }
        self.has_ended |= self.may_refuse(call);
        result
    }

    fn check_by_name(
        &mut self,
        call: &Call<'_>,
        argument: &Operand,
        is_discarded: bool,
        result: &mut Value,
    ) {
        let (value, operator) =
            (&argument.value, self.tree.operator(self.tree.bare(argument.node)));
        // A macro such as `REQUIRE(n < size)` leaves the function on one of the outcomes.
        if Relation::parse(operator).is_some() || matches!(operator, "&&" | "||" | "!") {
            self.state.learn(&value.evidence.0.iter().map(|&(_, id, facts)| (id, facts)).collect());
        }
        let everything =
            [value.lessons(Facts::ALL), self.contents(value).lessons(Facts::ALL)].concat();
        let (signs, lessons): (&[Sign], _) = match names::check(call.name) {
            Some(Check::Enforces) => return self.state.learn(&everything),
            Some(Check::Status) if is_discarded => return self.state.learn(&everything),
            Some(Check::Status) => (&Sign::ALL, everything),
            Some(Check::TrueIfSafe) => (&[Sign::Negative, Sign::Positive], everything),
            Some(Check::TrueIfUnsafe) => (&[Sign::Zero], everything),
            // Whatever it is called, a function whose result is tested may compare a number or a length.
            None => (
                &Sign::ALL,
                [value.lessons(Facts::OF_NUMBERS), self.contents(value).lessons(Facts::SHORT)]
                    .concat(),
            ),
        };
        signs.iter().for_each(|&sign| result.evidence.add(sign, &lessons));
    }

    fn change_unseen(&mut self, call: &Call<'_>, argument: &Operand, is_discarded: bool) {
        let (tree, node, value) = (self.tree, self.tree.bare(argument.node), &argument.value);
        let is_address = tree.kind(node) == "pointer_expression" && tree.operator(node) == "&";
        let is_macro = !call.name.contains(char::is_lowercase);
        if is_address && !value.is_offset {
            value.targets.iter().for_each(|&cell| self.write(cell, Value::default()));
        } else if is_macro && value.targets.is_empty() && (is_discarded || !value.is_tainted()) {
            // A macro can assign to a variable.
            if let Some(location) = self.plain_location(node) {
                self.write(location.cells[0], Value::default());
            }
        } else {
            self.forget_text(argument);
        }
    }

    /// Whether the call may be how a check gives up, as in `if (n > size) die("too long");`. It must
    /// end a branch that has only calls, so that nothing is lost if it does return.
    fn may_refuse(&self, call: &Call<'_>) -> bool {
        let tree = self.tree;
        let is_fatal = call.arguments.first().is_some_and(|level| tree.text(level.node) == "FATAL");
        let statement = tree.ancestors(call.node).find(|&around| tree.operator(around) != "<<");
        let Some(statement) = statement.filter(|&it| tree.kind(it) == "expression_statement")
        else {
            return false;
        };
        let is_output = |other: usize| {
            let callee = tree.children(other).next().and_then(|call| tree.field(call, "function"));
            let name = callee.and_then(|callee| tree.last_name(callee));
            name.is_some_and(|name| {
                names::only_reports(name)
                    || matches!(name, "fprintf" | "perror" | "fputs" | "puts" | "free" | "close")
            })
        };
        let block = tree.parent(statement);
        let ends_branch = tree.is(statement, "consequence")
            || tree.is(block, "consequence")
                && tree.children(block).take_while(|&it| it != statement).all(is_output)
                && tree.children(block).last() == Some(statement);
        ends_branch && call.object.is_none() && (is_fatal || !names::only_reports(call.name))
    }

    /// Forgets the characters of a buffer that a call may fill.
    pub fn forget_text(&mut self, buffer: &Operand) {
        for &cell in &buffer.value.targets {
            let is_literal = matches!(self.cells.place(cell), Place::Literal(_));
            if let Some(value) =
                self.state.get(cell).filter(|value| value.text.is_some() && !is_literal)
            {
                self.state.set(cell, Value { text: None, ..value.clone() });
            }
        }
    }
}
