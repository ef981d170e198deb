//! Secrets that are constant or predictable.

use super::interpreter::{Call, Interpreter, Operand};
use crate::file::Syntax;
use crate::file::names;
use crate::flaw::{Flaw, FlawKind};
use crate::rules::{Origin, SinkKind};
use crate::state::{Taint, Value};

const WEAK: &str = "is used for a secret";

impl Interpreter<'_> {
    /// Checks the password or the key that a call is given.
    pub fn check_secret_argument(&mut self, call: &Call<'_>, kind: SinkKind, secret: &Operand) {
        let contents = self.contents(&secret.value);
        if let Some(taint) = predictable(&contents) {
            self.report_taint(call.node, FlawKind::Randomness, taint, WEAK);
        }
        let (flaw, word) = match kind {
            SinkKind::Key => (FlawKind::Key, "key"),
            _ => (FlawKind::Password, "password"),
        };
        self.report_constant(
            secret,
            &contents,
            flaw,
            format!("the {word} that `{}` is given stands in the code", call.name),
        );
    }

    /// Checks a comparison of a password with a constant.
    pub fn check_compared_password(&mut self, one: &Operand, other: &Operand) {
        for (input, constant) in [(one, other), (other, one)] {
            let name = self.tree.last_name(input.node).unwrap_or_default();
            let is_password =
                names::credential(name).is_some() || matches!(name, "pass" | "pwd" | "pw");
            let contents = self.contents(&constant.value);
            self.check_password_from_file(input, &contents);
            // A marker such as `*` or `x` stands for a password that is kept elsewhere.
            let is_word = contents.constant_text().is_some_and(|text| {
                !text.starts_with(['/', '-'])
                    && !matches!(text, "quit" | "exit" | "none")
                    && text.chars().filter(|one| one.is_alphanumeric()).count() >= 3
            });
            if is_password && is_word && self.contents(&input.value).constant_text().is_none() {
                let message =
                    format!("`{name}` is compared with a credential that stands in the code");
                self.report_constant(constant, &contents, FlawKind::Password, message);
            }
        }
    }

    fn report_constant(
        &mut self,
        secret: &Operand,
        contents: &Value,
        kind: FlawKind,
        message: String,
    ) {
        let Some(text) = contents
            .text
            .as_ref()
            .filter(|text| text.constant().is_some_and(|text| !text.is_empty()))
        else {
            return;
        };
        let literal = self.tree.bare(secret.node);
        let start = if self.tree.kind(literal) == "string_literal" {
            self.file.start(literal)
        } else {
            text.start
        };
        self.flaws.push(Flaw { start, kind, message, taint: None });
    }

    /// Checks a value that is stored in a variable, or in a buffer, which `target` names.
    pub fn check_stored_secret(&mut self, target: usize, value: &Value, is_buffer: bool) {
        let Some(taint) = predictable(value) else { return };
        let name = self.tree.last_name(target).unwrap_or_default();
        if names::must_be_unpredictable(name, is_buffer) || is_buffer && self.makes_secret() {
            self.report_taint(target, FlawKind::Randomness, taint, WEAK);
        }
    }

    pub fn check_returned_secret(&mut self, statement: usize, value: &Value) {
        if let Some(taint) = predictable(value).filter(|_| self.makes_secret()) {
            self.report_taint(statement, FlawKind::Randomness, taint, WEAK);
        }
    }

    /// Whether the function has a name such as `generate_token`.
    fn makes_secret(&self) -> bool {
        let name = self.function().name;
        names::must_be_unpredictable(name, names::has_stem(name, &["gen", "make", "create", "new"]))
    }
}

pub(super) fn predictable(value: &Value) -> Option<&Taint> {
    value.taints.iter().find(|taint| taint.origin == Origin::WeakRandom)
}
