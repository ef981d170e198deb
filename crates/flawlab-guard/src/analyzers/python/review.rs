//! Whether a report is a flaw where it stands.
//!
//! Ruff and Bandit report every use of a function that can be misused. Most uses in real code are
//! sound, and the code around them often shows that.

use tree_sitter::Node;

use super::module::{Module, head_of, is_function, receiver, statement_of};
use super::secrets::holds_secret;
use super::values::{Origin, origin};
use super::words::has_word;
use crate::syntax::{above, parts, within};

/// Words that show that a hash or a random number guards something.
const SECRET: &str = "password passwd pwd passphrase secret token salt nonce otp pin credential csrf \
                      sign signature session auth";
/// Words that show that a hash only names or compares things.
const HARMLESS_HASH: &str = "cache checksum etag id uuid name filename path file url uri key fingerprint \
                             ws websocket hex short bucket chunk content seed git gravatar version";
/// Words for the parts of a query that no parameter can stand for.
const SQL_STRUCTURE: &str =
    "table column col field schema placeholder clause sql view alias quoted where cond sort group";
/// The starts of a place for a value between a query's quotes.
const QUOTED_PLACES: [&str; 4] = ["'%", "'{", "'\" +", "%\" +"];
/// Words in a condition under which the user has chosen to go without a check.
const CHOICE: &str = "verify insecure unverified unsafe ssl tls cert validate debug";
const EXPRESSIONS_OF_TEXT: [&str; 5] =
    ["string", "concatenated_string", "binary_operator", "parenthesized_expression", "attribute"];

/// Whether what the check with this number reports at `node` is a flaw.
pub(super) fn is_flaw<'a>(check: u32, node: Node<'a>, module: &Module<'a>) -> bool {
    let place = Place { node, module };
    let is_injection = matches!(check, 102 | 307 | 601..=611);
    if module.is_in_test(node) || module.is_of_tests() && !is_injection {
        return false;
    }
    match check {
        102 | 307 => place.runs_foreign_code(),
        103 => place.lets_anyone_write(),
        105..=107 => holds_secret(node, module),
        108 => place.writes_to_known_path(),
        201 | 323 | 501 | 507 => !place.is_chosen(),
        202 => place.extracts_unchecked(),
        301 | 302 => place.argument_origin() == Origin::Input || !place.reads_own_data(),
        303 | 324 => place.hash_guards_something(),
        308 | 703 | 704 => place.marks_foreign_text(),
        310 | 313..=320 => place.argument_origin() == Origin::Input,
        311 => place.makes_secret(),
        601 | 602 | 605 => place.runs_foreign_command(),
        610 | 611 => place.argument_origin() != Origin::Fixed,
        608 => place.puts_value_in_query(),
        701 => place.has_word("html autoescape"),
        _ => true,
    }
}

/// The node that a report points at.
struct Place<'m, 'a> {
    node: Node<'a>,
    module: &'m Module<'a>,
}

impl<'a> Place<'_, 'a> {
    fn text(&self, node: Node<'_>) -> &'a str {
        self.module.syntax.of(node)
    }

    fn call(&self) -> Option<Node<'a>> {
        above(self.node).find(|outer| outer.kind() == "call")
    }

    fn arguments(&self) -> Vec<Node<'a>> {
        self.call().and_then(|call| call.child_by_field_name("arguments")).map_or(Vec::new(), parts)
    }

    /// The origin of the call's first argument, or of any if all have keywords.
    fn argument_origin(&self) -> Origin {
        let mut arguments = self.arguments();
        if arguments.first().is_some_and(|first| first.kind() != "keyword_argument") {
            arguments.truncate(1);
        }
        let origins = arguments.into_iter().map(|argument| origin(argument, self.module));
        origins.max().unwrap_or(Origin::Unknown)
    }

    /// Whether the statement, or the name of its function, has one of these words.
    fn has_word(&self, wanted: &str) -> bool {
        has_word(self.module.function_name(self.node), wanted)
            || head_of(statement_of(self.node)).any(|part| has_word(self.text(part), wanted))
    }

    /// The text of the function that holds it, or else of the module.
    fn scope(&self) -> &'a str {
        above(self.node)
            .find(|&outer| is_function(outer))
            .map_or(self.module.syntax.text, |it| self.text(it))
    }

    /// A program that runs a file, or code in a namespace of its own, is loading its own parts.
    fn runs_foreign_code(&self) -> bool {
        let is_exec = self.call().is_some_and(|call| self.module.callee(call) == "exec");
        let is_loader = self.has_word("compile read") || is_exec && self.arguments().len() > 1;
        match self.argument_origin() {
            Origin::Fixed => false,
            Origin::Unknown => !is_loader,
            Origin::Input => true,
        }
    }

    /// Where a helper builds the command and the module quotes things, the helper is taken to do that.
    fn runs_foreign_command(&self) -> bool {
        let is_helper =
            |first: &Node<'_>| first.kind() == "call" && self.module.callee(*first) != "format";
        let is_quoted = self.arguments().first().is_some_and(is_helper)
            && self.module.syntax.text.contains("quote(");
        self.argument_origin() >= if is_quoted { Origin::Input } else { Origin::Unknown }
    }

    /// Python makes the names in a zip file safe by itself, and those in a tar file only with a filter.
    fn extracts_unchecked(&self) -> bool {
        let archive = self.call().and_then(receiver).map_or("", |object| self.text(object));
        let checks = ["commonpath", "commonprefix", "is_relative_to", "realpath", "filter="];
        !has_word(archive, "zip zf zipfile")
            && !checks.iter().any(|check| self.scope().contains(check))
    }

    fn lets_anyone_write(&self) -> bool {
        let is_open = |part| match self.text(part) {
            "S_IWOTH" | "S_IRWXO" => true,
            number => number.starts_with("0o") && number.ends_with(['2', '3', '6', '7']),
        };
        self.arguments().into_iter().flat_map(within).any(is_open)
    }

    /// A folder such as `/tmp` is no flaw. A file there whose name anyone can guess is one.
    fn writes_to_known_path(&self) -> bool {
        let literal = above(self.node).find(|outer| outer.kind() == "string");
        let path = literal.map_or("", |literal| self.text(literal)).trim_matches(['"', '\'']);
        let is_folder = ["/tmp", "/var/tmp", "/dev/shm"].contains(&path);
        (!is_folder || self.has_word("join"))
            && ["open(", ".write", ".save("].iter().any(|call| self.scope().contains(call))
    }

    fn is_chosen(&self) -> bool {
        let mut conditions = above(self.node).filter_map(|it| it.child_by_field_name("condition"));
        conditions.any(|condition| has_word(self.text(condition), CHOICE))
    }

    /// Whether it loads a cache, or what the same module stores.
    fn reads_own_data(&self) -> bool {
        let library = self.call().and_then(receiver).map_or("pickle", |object| self.text(object));
        let is_named_only = self.call().is_none();
        is_named_only
            || self.has_word("cache")
            || self.module.syntax.text.contains(&format!("{library}.dump"))
    }

    fn hash_guards_something(&self) -> bool {
        let is_disowned =
            self.arguments().iter().any(|it| self.text(*it).starts_with("usedforsecurity"));
        // The WebSocket protocol prescribes SHA-1, and no hash makes random bytes easier to guess.
        if is_disowned || self.has_word("ws websocket urandom") {
            return false;
        }
        // A field that is named after the hash, or a strong hash beside it, shows that a format asks for it.
        let is_prescribed = self.scope().contains("sha256")
            || self.target().is_some_and(|name| name.contains('.') && name.contains("md5"));
        let may_guard =
            !is_prescribed && !self.has_word(HARMLESS_HASH) && !self.arguments().is_empty();
        may_guard || self.has_word(SECRET) || has_word(self.scope(), "password passwd")
    }

    /// What its result is assigned to.
    fn target(&self) -> Option<&'a str> {
        let mut assignments = above(self.node).filter(|outer| outer.kind() == "assignment");
        assignments.find_map(|it| self.module.syntax.field(it, "left"))
    }

    /// Only what the result is called counts, since `choice(tokens)` makes no token.
    fn makes_secret(&self) -> bool {
        let target = self.target();
        let function = self.module.function_name(self.node);
        let is_secret = |name: &str| {
            has_word(name, SECRET) && !has_word(name, "delay jitter sleep wait timeout index sign")
                || has_word(name, "key code") && has_word(name, "generate api reset verification")
        };
        target.is_some_and(is_secret) || is_secret(function) && !self.has_word("sleep delay jitter")
    }

    /// Whether text that is marked as safe HTML is input, or is put together from unknown parts.
    fn marks_foreign_text(&self) -> bool {
        // These give plain text again.
        let outer = self.call().and_then(|call| call.parent()).map_or("", |it| self.text(it));
        if outer.ends_with(".unescape") || outer.ends_with(".striptags") {
            return false;
        }
        let is_built =
            self.arguments().first().is_some_and(|first| self.text(*first).contains('<'));
        self.argument_origin() >= if is_built { Origin::Unknown } else { Origin::Input }
    }

    fn puts_value_in_query(&self) -> bool {
        let is_part = |outer: &Node<'_>| {
            EXPRESSIONS_OF_TEXT.contains(&outer.kind())
                || outer.kind() == "call"
                    && ["format", "replace"].contains(&self.module.callee(*outer))
        };
        let Some(query) = above(self.node).take_while(is_part).last() else { return true };
        // What a function works out for itself and puts in without quotes is mostly a piece of SQL.
        let has_quotes = QUOTED_PLACES.iter().any(|place| self.text(query).contains(place));
        let is_from_caller = |part: Node<'a>| {
            let mut names = within(part).filter(|inner| inner.kind() == "identifier");
            names.any(|name| self.module.values_of(name).is_some_and(|it| it.contains(&None)))
        };
        let is_value = |part: Node<'a>| match origin(part, self.module) {
            Origin::Fixed => false,
            Origin::Unknown => {
                !has_word(self.text(part), SQL_STRUCTURE) && (has_quotes || is_from_caller(part))
            }
            Origin::Input => true,
        };
        inserted_in(query).into_iter().any(is_value)
    }
}

/// The expressions whose values are put into a text by `+`, `%`, `format` or an f-string.
fn inserted_in(text: Node<'_>) -> Vec<Node<'_>> {
    let (mut open, mut inserted) = (vec![text], Vec::new());
    while let Some(node) = open.pop() {
        let object = receiver(node).filter(|object| object.kind().ends_with("string"));
        match node.kind() {
            "string"
            | "concatenated_string"
            | "interpolation"
            | "binary_operator"
            | "tuple"
            | "parenthesized_expression"
            | "argument_list" => open.extend(parts(node)),
            "call" if object.is_some() => {
                open.extend(object.into_iter().chain(node.child_by_field_name("arguments")))
            }
            _ => inserted.push(node),
        }
    }
    inserted
}
