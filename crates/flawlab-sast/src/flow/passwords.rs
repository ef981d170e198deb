//! Passwords that are stored, logged or sent as they were typed.

use super::interpreter::{Call, Interpreter, Operand};
use crate::file::{Syntax, names};
use crate::flaw::FlawKind;
use crate::rules::Origin;
use crate::state::{Facts, Taint, Value};

impl Interpreter<'_> {
    /// Whether the variable that a source fills, or the call that is the source, is for a password.
    pub fn names_password(&self, node: usize) -> bool {
        let tree = self.tree;
        let Some(callee) = tree.field(node, "function") else {
            return tree.last_name(node).is_some_and(names::is_typed_password);
        };
        let mut asked =
            tree.arguments(node).into_iter().filter_map(|argument| self.file.string(argument));
        tree.text(callee) == "getpass" || asked.any(|variable| names::is_typed_password(&variable))
    }

    /// Checks a call that writes to a file, a database, a log or a socket.
    pub fn check_written_password(&mut self, call: &Call<'_>) {
        let (stream, data) = match call.name {
            "fprintf" | "dprintf" | "write" | "send" | "sendto" => (call.at(1), call.after(1)),
            "fputs" | "fwrite" => {
                (call.arguments.last(), call.arguments.get(..1).unwrap_or_default())
            }
            "syslog" => (None, call.after(1)),
            "sqlite3_bind_text" if self.tree.text(self.function().node).contains("INSERT") => {
                (None, call.after(2))
            }
            _ => return,
        };
        // What a macro writes to is not known.
        if stream.is_some_and(|stream| stream.node == call.callee) {
            return;
        }
        let name = stream.and_then(|stream| self.tree.last_name(stream.node)).unwrap_or_default();
        let is_socket =
            stream.is_some_and(|stream| self.origin_of_stream(stream) == Origin::Remote);
        let (kind, harm) = match call.name {
            _ if name.to_lowercase().starts_with("std") || names::has_stem(name, &["pipe"]) => {
                return;
            }
            _ if call.name == "syslog" || names::has_stem(name, &["log"]) => {
                (FlawKind::LoggedPassword, "logged")
            }
            _ if call.name.starts_with("send") || is_socket => {
                (FlawKind::SentPassword, "sent without encryption")
            }
            _ => (FlawKind::StoredPassword, "stored as it is"),
        };
        if let Some(taint) = data.iter().find_map(|written| self.password_in(&written.value)) {
            self.report_taint(call.node, kind, &taint, &format!("is a password, and is {harm}"));
        }
    }

    /// A password that is compared with what a file holds is stored there as it is.
    pub fn check_password_from_file(&mut self, typed: &Operand, other: &Value) {
        let is_stored = other.taints.iter().any(|taint| taint.origin == Origin::File);
        if let Some(taint) = self.password_in(&typed.value).filter(|_| is_stored) {
            self.report_taint(
                typed.node,
                FlawKind::StoredPassword,
                &taint,
                "is a password, and is compared with one that a file holds as it is",
            );
        }
    }

    /// A password in what a pointer points to, or in a field of that.
    fn password_in(&mut self, pointer: &Value) -> Option<Taint> {
        let mut taints = self.contents(pointer).taints;
        for &target in &pointer.targets {
            for (field, _) in self.cells.fields(target) {
                let value = self.load(&self.whole(vec![field]));
                if value.room.is_some() {
                    taints.extend(self.contents(&value).taints);
                }
            }
        }
        // Arithmetic on its characters leaves something else, such as a hash.
        taints
            .into_iter()
            .find(|taint| taint.setting.is_password && !taint.facts.has(Facts::HARMLESS))
    }
}
