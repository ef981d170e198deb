//! Untrusted text that is taken for a command, a query, a path or a format.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use regex::Regex;

use super::interpreter::{Call, Interpreter, Operand};
use crate::file::Type;
use crate::flaw::FlawKind;
use crate::rules::{Origin, Sink, SinkKind};
use crate::state::{Cell, Facts, Folder, Place, Taint, Value};

/// The name of the field in which a list of arguments keeps the one that a shell runs.
const SCRIPT: &str = "-c";

static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    // Without capitals, only a clause tells a statement from an English sentence.
    let in_capitals =
        r"SELECT .+ FROM .|INSERT INTO .|UPDATE [^ ]+ SET .|DELETE FROM .|DROP TABLE .";
    let with_clause = r"(select .+ from|delete from) [^ ]+ where .|insert into .+values *\(|update [^ ]+ set [^ ]+ *=";
    Regex::new(&format!("(?s)^ *({in_capitals}|(?i:{with_clause}))")).expect("the pattern is valid")
});

impl Interpreter<'_> {
    pub fn check_sink(&mut self, call: &Call<'_>, sink: &Sink) {
        let Some(argument) = call.at(sink.argument.get()) else { return };
        // Many classes have a method `open`, and only that of a file takes a path.
        if call.name == ".open"
            && call.object.as_ref().is_some_and(|it| self.static_type(it.node) != Type::FileStream)
        {
            return;
        }
        match sink.kind {
            SinkKind::Allocation => self.check_allocation(call.node, argument),
            SinkKind::Length => {
                self.check_length(call, argument, call.at(sink.buffer.map(NonZeroUsize::get)))
            }
            SinkKind::Index => {
                let list = Operand { node: call.callee, value: Value::default() };
                self.check_index(call.node, &list, Type::Pointer { width: None }, argument);
            }
            SinkKind::Password | SinkKind::Key => {
                self.check_secret_argument(call, sink.kind, argument)
            }
            kind => self.check_injection(call, kind, &argument.value),
        }
        if sink.kind == SinkKind::Program {
            let script = self.shell_script(&call.arguments);
            self.check_injection(call, SinkKind::Command, &script.unwrap_or_default());
        }
    }

    fn check_injection(&mut self, call: &Call<'_>, kind: SinkKind, text: &Value) {
        let (flaw, use_of_it) = match kind {
            SinkKind::Command => (FlawKind::Command, "a shell command"),
            SinkKind::Program => (FlawKind::Program, "the name of a program"),
            SinkKind::Library => (FlawKind::Library, "the name of a library"),
            SinkKind::Sql => (FlawKind::Sql, "an SQL statement"),
            SinkKind::Ldap => (FlawKind::Ldap, "an LDAP filter"),
            SinkKind::Path => (FlawKind::Path, "a path"),
            _ => (FlawKind::Format, "the format"),
        };
        let contents = self.contents(text);
        if let Some(taint) = self.harmful(&contents, kind) {
            let harm =
                format!("becomes part of {use_of_it} in `{}`", call.name.trim_start_matches('.'));
            self.report_taint(call.node, flaw, taint, &harm);
        }
    }

    /// A text that reads as SQL is run somewhere, even if the function that gets it is not known to.
    pub fn check_statements(&mut self, call: &Call<'_>) {
        for argument in &call.arguments {
            let contents = self.contents(&argument.value);
            if contents
                .text
                .as_ref()
                .is_some_and(|text| contents.is_tainted() && STATEMENT.is_match(&text.pattern))
                && let Some(taint) = self.harmful(&contents, SinkKind::Sql)
            {
                let harm = format!(
                    "is part of an SQL statement that `{}` gets",
                    call.name.trim_start_matches('.')
                );
                self.report_taint(call.node, FlawKind::BuiltSql, taint, &harm);
            }
        }
    }

    fn harmful<'v>(&self, text: &'v Value, kind: SinkKind) -> Option<&'v Taint> {
        text.taints.iter().find(|taint| {
            let facts = self.state.facts(taint);
            is_meant_to_be_limited(taint, facts, kind) && !is_safe(taint, facts, kind)
        })
    }

    /// The argument after `-c`, among these or in a list among them.
    fn shell_script(&mut self, arguments: &[Operand]) -> Option<Value> {
        for (position, argument) in arguments.iter().enumerate() {
            if matches!(self.contents(&argument.value).constant_text(), Some("-c" | "/c" | "/C")) {
                return Some(arguments.get(position + 1)?.value.clone());
            }
            for &list in &argument.value.targets {
                let field = self.cells.cell(Place::Field(list, SCRIPT));
                if let Some(script) = self.state.get(field) {
                    return Some(script.clone());
                }
            }
        }
        None
    }

    /// Notes which of the `items` of a list a shell would run.
    pub fn note_shell_script(&mut self, list: Cell, items: &[Operand]) {
        if let Some(script) = self.shell_script(items) {
            let field = self.cells.cell(Place::Field(list, SCRIPT));
            self.write(field, script);
        }
    }
}

/// Whoever runs a program may tell it which file to open. That is a flaw only if the program
/// shows that it meant to limit the choice, or if the input comes from someone else.
fn is_meant_to_be_limited(taint: &Taint, facts: Facts, kind: SinkKind) -> bool {
    let setting = taint.setting;
    match (taint.origin, kind) {
        (Origin::WeakRandom | Origin::TemporaryName, _) => false,
        (Origin::Archive, SinkKind::Path) => setting.folder != Folder::None,
        (Origin::Remote | Origin::Archive, _) => true,
        (Origin::Parameter, SinkKind::Command) => setting.is_embedded,
        (Origin::Parameter, SinkKind::Sql | SinkKind::Ldap) => setting.quote.is_some(),
        (Origin::Parameter, _) => false,
        (_, SinkKind::Format) => true,
        (Origin::Preference, _) => false,
        (Origin::Stdin, _) => true,
        (Origin::FileName, SinkKind::Path) => false,
        (_, SinkKind::Path) => setting.folder == Folder::Fixed || facts.has(Facts::FENCED),
        (_, SinkKind::Program | SinkKind::Library) => false,
        (_, SinkKind::Sql) => setting.is_embedded,
        _ => true,
    }
}

fn is_safe(taint: &Taint, facts: Facts, kind: SinkKind) -> bool {
    let lacks = |characters| facts.has(Facts::without(characters));
    let is_in = |quote| taint.setting.quote == Some(quote);
    facts.has(Facts::safe_for(kind))
        || match kind {
            // Code that looks for single quotes either refuses them or quotes the text itself.
            SinkKind::Command => {
                lacks(";|&$`") || lacks("'") && !is_in('"') || is_in('"') && lacks("\"$`")
            }
            SinkKind::Sql => lacks(if is_in('"') { "\"" } else { "'" }),
            SinkKind::Ldap => lacks("*()"),
            SinkKind::Path => facts.has(Facts::NO_PARENT) || lacks(".") || lacks("/"),
            SinkKind::Format => lacks("%"),
            _ => false,
        }
}
