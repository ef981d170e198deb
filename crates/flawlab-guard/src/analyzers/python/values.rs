//! Where a value comes from, as far as one module shows.

use std::collections::HashSet;

use tree_sitter::Node;

use super::module::{Module, receiver};
use super::words::is_capitals;
use crate::syntax::parts;

/// Expressions and chains of assignments are followed only this deep.
const MOST_DEPTH: usize = 64;
/// The starts of expressions that a user or a client chooses.
const INPUTS: [&str; 9] = [
    "request.",
    "self.request.",
    "flask.request.",
    "req.",
    "sys.argv",
    "sys.stdin",
    "os.environ",
    "os.getenv",
    "self.rfile",
];
const READERS: [&str; 7] =
    ["input", "raw_input", "recv", "recvfrom", "get_argument", "parse_args", "urlopen"];
/// What these return can hold no command, query or markup of another's choosing.
const SANITIZERS: [&str; 13] = [
    "quote",
    "escape",
    "conditional_escape",
    "quote_name",
    "quote_identifier",
    "int",
    "float",
    "len",
    "bool",
    "getpid",
    "mkdtemp",
    "mkstemp",
    "which",
];
/// These only rearrange their arguments, and the object that they are called on.
const PLAIN: [&str; 26] = [
    "join", "format", "str", "repr", "strip", "lower", "upper", "replace", "split", "encode",
    "decode", "dirname", "basename", "abspath", "realpath", "resolve", "Path", "range", "list",
    "tuple", "sorted", "items", "keys", "values", "dedent", "compile",
];

/// Who can choose a value. A later one is more dangerous.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// The code itself fixes it, or has made it safe.
    Fixed,
    /// It comes from a caller, or from code that is not followed.
    Unknown,
    /// It is input from a user or a client.
    Input,
}

/// The most dangerous origin among the parts of an expression.
pub(super) fn origin<'a>(node: Node<'a>, module: &Module<'a>) -> Origin {
    Search { module, seen: HashSet::new() }.origin(node, 0)
}

struct Search<'m, 'a> {
    module: &'m Module<'a>,
    /// The ids of the values that have been followed, so that `a = a + b` ends.
    seen: HashSet<usize>,
}

impl<'a> Search<'_, 'a> {
    fn origin(&mut self, node: Node<'a>, depth: usize) -> Origin {
        if depth > MOST_DEPTH {
            return Origin::Unknown;
        }
        let text = self.module.syntax.of(node);
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "attribute" if INPUTS.iter().any(|start| text.starts_with(start)) => Origin::Input,
            "attribute" if text.rsplit('.').next().is_some_and(is_capitals) => Origin::Fixed,
            "attribute" => self.worst(field("object"), depth),
            "keyword_argument" => self.worst(field("value"), depth),
            // Whichever way the condition or the index goes, the value is one of those given.
            "subscript" => self.worst(field("value"), depth),
            "conditional_expression" => self.worst(parts(node).into_iter().step_by(2), depth),
            "list_comprehension" | "generator_expression" => self.worst(field("body"), depth),
            "identifier" => self.of_variable(node, depth),
            "call" => self.of_call(node, depth),
            _ => self.worst(parts(node), depth),
        }
    }

    fn worst(&mut self, nodes: impl IntoIterator<Item = Node<'a>>, depth: usize) -> Origin {
        nodes.into_iter().map(|node| self.origin(node, depth + 1)).max().unwrap_or(Origin::Fixed)
    }

    fn of_variable(&mut self, variable: Node<'a>, depth: usize) -> Origin {
        let name = self.module.syntax.of(variable);
        let Some(values) = self.module.values_of(variable) else {
            if ["argv", "environ", "stdin", "request"].contains(&name) {
                return Origin::Input;
            }
            let is_fixed = self.module.imports(name) || name.starts_with("__") || is_capitals(name);
            return if is_fixed { Origin::Fixed } else { Origin::Unknown };
        };
        let new =
            Vec::from_iter(values.iter().flatten().filter(|value| self.seen.insert(value.id())));
        let least = if values.contains(&None) { Origin::Unknown } else { Origin::Fixed };
        match self.worst(new.into_iter().copied(), depth).max(least) {
            Origin::Unknown if is_capitals(name) => Origin::Fixed,
            origin => origin,
        }
    }

    fn of_call(&mut self, call: Node<'a>, depth: usize) -> Origin {
        let callee = self.module.callee(call);
        if SANITIZERS.contains(&callee) {
            return Origin::Fixed;
        }
        if READERS.contains(&callee) {
            return Origin::Input;
        }
        let method = call.child_by_field_name("function").filter(|_| receiver(call).is_some());
        let given =
            self.worst(method.into_iter().chain(call.child_by_field_name("arguments")), depth);
        if PLAIN.contains(&callee) { given } else { given.max(Origin::Unknown) }
    }
}
