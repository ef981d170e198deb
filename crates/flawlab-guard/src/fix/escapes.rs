//! Whether anything else may still hold a pointer. An analyzer's leak can be a false one, and freeing
//! it would turn sound code into a use after free that no analyzer sees.

use tree_sitter::Node;

use super::variables::{declarator, parameters};
use crate::syntax::{Syntax, above, is_field, parts, within};

/// Functions of the C library and POSIX that keep no pointer.
#[rustfmt::skip]
const BORROWERS: &[&str] = &[
    "printf", "fprintf", "sprintf", "snprintf", "vsnprintf", "scanf", "fscanf", "sscanf", "puts", "fputs",
    "fputc", "putc", "fgetc", "getc", "fread", "fwrite", "fseek", "ftell", "feof", "ferror", "fflush",
    "rewind", "fileno", "perror", "free", "fclose", "fopen", "atoi", "atof", "qsort", "strlen", "strcmp",
    "strncmp", "strdup", "memcmp", "read", "write", "send", "sendto", "recv", "recvfrom", "stat", "fstat",
    "open", "close", "lseek", "mmap", "ioctl", "fcntl", "bind", "listen", "accept", "connect", "setsockopt",
];
/// These keep none either, but return a pointer into what they were given.
#[rustfmt::skip]
const POINTERS_BACK: [&str; 14] = [
    "strcpy", "strncpy", "strcat", "strncat", "strchr", "strrchr", "strstr", "strtok", "memcpy", "memmove",
    "memset", "memchr", "fgets", "realloc",
];
const DEEPEST_CALL: u32 = 3;

/// The local variables that can point into what `name` does, `name` too. `None` if something else may,
/// by code of `function` that starts before byte `until`.
pub(super) fn holders<'t>(
    syntax: &'t Syntax<'t>,
    function: Node<'t>,
    name: &'t str,
    until: usize,
) -> Option<Vec<&'t str>> {
    Search { syntax, function, until, depth: 0 }.holders(name)
}

struct Search<'t> {
    syntax: &'t Syntax<'t>,
    function: Node<'t>,
    until: usize,
    depth: u32,
}

impl<'t> Search<'t> {
    fn holders(&self, name: &'t str) -> Option<Vec<&'t str>> {
        let (mut holders, mut done) = (vec![name], 0);
        while let Some(&name) = holders.get(done) {
            let body = within(self.function.child_by_field_name("body")?);
            let uses =
                body.filter(|own| own.kind() == "identifier" && self.syntax.of(*own) == name);
            for used in uses.filter(|own| own.start_byte() < self.until) {
                let others = self.follow(used)?;
                holders.extend(Vec::from_iter(
                    others.into_iter().filter(|own| !holders.contains(own)),
                ));
            }
            done += 1;
        }
        Some(holders)
    }

    /// The local variables that this use of a pointer is stored in.
    fn follow(&self, mut value: Node<'t>) -> Option<Vec<&'t str>> {
        let (syntax, mut stored) = (self.syntax, Vec::new());
        loop {
            let parent = value.parent()?;
            let operator = syntax.field(parent, "operator").unwrap_or_default();
            value = match parent.kind() {
                "parenthesized_expression" | "cast_expression" | "conditional_expression" => parent,
                "binary_expression" if matches!(operator, "+" | "-") => parent,
                "pointer_expression" if operator == "&" && value.kind() == "identifier" => {
                    return None;
                }
                "pointer_expression" if operator == "&" => parent,
                "subscript_expression" | "field_expression" | "pointer_expression" => {
                    let is_addressed = parent.parent().is_some_and(|own| {
                        own.kind() == "pointer_expression" && syntax.of(own).starts_with('&')
                    });
                    if is_addressed { parent } else { return Some(stored) }
                }
                "init_declarator" if is_field(value, parent, "value") => {
                    stored.push(syntax.declared_name(parent)?);
                    return Some(stored);
                }
                "assignment_expression" if is_field(value, parent, "right") => {
                    let left = parent
                        .child_by_field_name("left")
                        .filter(|own| own.kind() == "identifier")?;
                    let declared = declarator(syntax, syntax.of(left), left)?;
                    stored.push(
                        above(declared).any(|own| own == self.function).then(|| syntax.of(left))?,
                    );
                    parent
                }
                "argument_list" => {
                    let call = syntax.call(parent.parent()?)?;
                    if !POINTERS_BACK.contains(&call.name) {
                        let place = parts(parent).iter().position(|&own| own == value)?;
                        return self.is_borrowed(call.name, place).then_some(stored);
                    }
                    call.node
                }
                // A callee's caller could store it.
                "return_statement" if self.depth > 0 => return None,
                "initializer_list" | "initializer_pair" => return None,
                _ => return Some(stored),
            };
        }
    }

    fn is_borrowed(&self, callee: &str, place: usize) -> bool {
        let Some(function) =
            self.syntax.functions().find(|&own| self.syntax.declared_name(own) == Some(callee))
        else {
            return BORROWERS.contains(&callee);
        };
        let name = parameters(function).get(place).and_then(|&own| self.syntax.declared_name(own));
        let inner = Search { function, until: usize::MAX, depth: self.depth + 1, ..*self };
        name.is_some_and(|name| self.depth < DEEPEST_CALL && inner.holders(name).is_some())
    }
}
