//! Files that another user can replace between a check and a use, or create first.

use super::interpreter::{Call, Interpreter, Operand};
use crate::file::Syntax;
use crate::flaw::FlawKind;
use crate::rules::{Action, Origin};
use crate::state::Value;

const SHARED_FOLDERS: [&str; 3] = ["/tmp/", "/var/tmp/", "/dev/shm/"];

/// A use that is more lines than this after a check seldom depends on it.
const FARTHEST_USE: u32 = 20;
const LONGEST_HELPER: usize = 10;

/// How a call uses a file.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    /// Its owner, mode or length is changed.
    Change,
    /// It is written, but must exist.
    Write,
    Create,
    /// The call refuses a link or a file that exists, or its flags are not known.
    Guarded,
}

impl Interpreter<'_> {
    pub fn touch_file(&mut self, call: &Call<'_>, action: Action, name: &Operand) {
        let contents = self.contents(&name.value);
        if action == Action::CheckFile {
            // What the call writes is its second argument.
            call.at(2)
                .iter()
                .flat_map(|status| &status.value.targets)
                .for_each(|&cell| self.write(cell, Value::default()));
            for &cell in &name.value.targets {
                let value = self.read(cell);
                self.state.set(cell, Value { file_check: Some(call.node), ..value });
            }
            return;
        }
        let used = if action == Action::ChangeFile { Use::Change } else { self.use_of(call) };
        if used == Use::Guarded {
            return;
        }
        let temporary = contents.taints.iter().find(|taint| taint.origin == Origin::TemporaryName);
        let pattern = contents.text.as_ref().map_or("", |text| &text.pattern);
        if let Some(taint) = temporary.filter(|_| used != Use::Read) {
            self.report_taint(
                call.node,
                FlawKind::TemporaryFile,
                taint,
                "is opened without `O_EXCL`",
            );
        } else if used == Use::Create
            && SHARED_FOLDERS.iter().any(|folder| pattern.starts_with(folder))
        {
            let message =
                "a file with a predictable name is created in a shared folder, without `O_EXCL`";
            self.report(call.node, FlawKind::TemporaryFile, message.to_owned());
        }
        if let Some(check) =
            contents.file_check.filter(|&check| self.relies_on(check, call.node, used))
        {
            let (name, line) = (self.file.quote(name.node), self.tree.syntax[check].line);
            let message = format!(
                "the file {name} can be replaced between its check on line {line} and this use"
            );
            self.report(call.node, FlawKind::Race, message);
        }
    }

    fn use_of(&mut self, call: &Call<'_>) -> Use {
        let Some(mode) = call.at(2).filter(|_| !matches!(call.name, "creat" | "ofstream")) else {
            return Use::Create;
        };
        if let Some(mode) = self.contents(&mode.value).constant_text() {
            return match mode {
                _ if mode.contains('x') => Use::Guarded,
                _ if mode.contains(['w', 'a']) => Use::Create,
                _ if mode.contains('+') => Use::Write,
                _ => Use::Read,
            };
        }
        let has = |flag| self.tree.text(mode.node).contains(flag);
        if has("O_EXCL") || has("O_NOFOLLOW") {
            Use::Guarded
        } else if has("O_CREAT") {
            Use::Create
        } else if has("O_WRONLY") || has("O_RDWR") {
            Use::Write
        } else if has("O_RDONLY") {
            Use::Read
        } else {
            Use::Guarded
        }
    }

    /// Whether the check decides that the use at `node` is allowed. Asking whether a file exists, or
    /// how large it is, and then reading it is harmless.
    fn relies_on(&self, check: usize, node: usize, used: Use) -> bool {
        let tree = self.tree;
        let lines = tree.syntax[node].line.checked_sub(tree.syntax[check].line);
        let function = tree.ancestors(check).last().unwrap_or(check);
        let is_elsewhere = tree.ancestors(node).last() != Some(function);
        // A short function that does the check has no other purpose.
        let (is_near, around) = if is_elsewhere {
            (tree.text(function).lines().count() <= LONGEST_HELPER, tree.text(function))
        } else {
            let between = tree.source.get(self.file.start(check)..self.file.start(node));
            (lines.is_some_and(|lines| lines <= FARTHEST_USE), between.unwrap_or_default())
        };
        let is_about_trust =
            ["st_uid", "S_ISLNK", "S_IFLNK", "S_IWOTH"].iter().any(|word| around.contains(word))
                || around.contains("lstat") && around.contains("S_ISREG");
        let is_discarded = tree.kind(tree.parent(check)) == "expression_statement";
        let is_about_rights = ["R_OK", "W_OK"].iter().any(|right| tree.text(check).contains(right));
        is_near
            && (is_about_trust
                || is_about_rights
                || matches!(used, Use::Write | Use::Create) && !is_discarded)
    }
}
