//! Which reports of the taint analysis are findings.
//!
//! clang never takes input to be clean again, so it also reports corrected code. What it cannot
//! see is looked for in the syntax.

use flawlab_core::finding::{Cwe, Finding};
use tree_sitter::Node;

use super::instrument::{Instrumented, conversions, enclosing_function};
use crate::syntax::{Call, Syntax, within};

/// Functions that test which characters a text holds.
const VALIDATORS: [&str; 9] = [
    "strspn", "strpbrk", "isalnum", "isalpha", "isdigit", "isxdigit", "islower", "regexec",
    "fnmatch",
];
/// These do so only when they look for a character that ends a command or a quotation.
const SEARCHES: [&str; 3] = ["strchr", "strstr", "strcspn"];
/// The starts of literals that input is compared with to find an option or the end, and not to allow it.
const OTHER_WORDS: [&str; 5] = ["\"-", "\"\"", "\"\\n", "\"exit", "\"quit"];

/// Turns a report into a finding, unless the code is safe. `syntax` is that of the original text,
/// and the finding's column is in that text too.
pub(super) fn finding(
    report: Finding,
    instrumented: &Instrumented,
    syntax: &Syntax<'_>,
) -> Option<Finding> {
    let place = instrumented.place(report.line, report.column);
    let node = syntax.root().descendant_for_byte_range(place.byte, place.byte + 1)?;
    let mentions = |words| report.message.contains(words);
    let (cwe, message) = if mentions("user-defined sink") && place.is_inserted {
        (
            120,
            "Input is copied into a buffer that it may not fit; check its length, or use snprintf",
        )
    } else if mentions("user-defined sink") && is_injection(syntax, node, 1) {
        (89, "Input is part of an SQL statement; bind it as a parameter")
    } else if mentions("system call")
        && starts_a_shell(syntax, node)
        && is_injection(syntax, node, 0)
    {
        (78, "Input is part of a command; pass it to a fixed program as an argument, with no shell")
    } else if mentions("format string") {
        (134, "Input is used as a format; print it with \"%s\"")
    } else if report.rule.contains("ArrayBound")
        && mentions("tainted")
        && is_unchecked(syntax, node)
    {
        (129, "Input is used as an index that may lie outside the array; check both of its bounds")
    } else {
        return None;
    };
    let line_start = syntax.text.get(..place.byte)?.rfind('\n').map_or(0, |end| end + 1);
    Some(Finding {
        column: (place.byte - line_start + 1) as u32,
        cwe: Some(Cwe(cwe)),
        message: message.to_owned(),
        origin: None,
        ..report
    })
}

fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

/// The call that a report points at.
fn call_at<'t>(syntax: &'t Syntax<'_>, node: Node<'t>) -> Option<Call<'t>> {
    ancestors(node).find_map(|node| syntax.call(node))
}

/// Newer versions also report any argument of `execv` and its kin, which are the cure.
fn starts_a_shell(syntax: &Syntax<'_>, node: Node<'_>) -> bool {
    call_at(syntax, node).is_none_or(|call| !call.name.starts_with("exec"))
}

/// Whether the argument number `position` of the call at `node` may hold any character.
fn is_injection(syntax: &Syntax<'_>, node: Node<'_>, position: usize) -> bool {
    let Some(call) = call_at(syntax, node) else { return true };
    let argument = call.arguments.get(position).map(|argument| syntax.of(*argument));
    !argument.is_some_and(|buffer| {
        holds_only_numbers(syntax, &call, buffer) || is_from_a_list(syntax, &call, buffer)
    }) && !is_validated(syntax, call.node)
}

/// The calls of its function that come before `node`.
fn calls_before<'t>(syntax: &'t Syntax<'_>, node: Node<'t>) -> impl Iterator<Item = Call<'t>> {
    let calls = enclosing_function(node).into_iter().flat_map(|function| syntax.calls(function));
    calls.filter(move |call| call.node.end_byte() <= node.start_byte())
}

/// Whether `buffer` was filled only by formats that take no text.
fn holds_only_numbers(syntax: &Syntax<'_>, sink: &Call<'_>, buffer: &str) -> bool {
    let is_harmless = |call: &Call<'_>| {
        matches!(call.name, "puts" | "printf" | "fprintf" | "strlen" | "memset" | "system")
    };
    let writes = calls_before(syntax, sink.node).filter(|call| {
        !is_harmless(call) && call.arguments.iter().any(|node| syntax.of(*node) == buffer)
    });
    let takes_no_text = |call: Call<'_>| {
        let format = match call.name {
            "sprintf" => call.arguments.get(1),
            "snprintf" => call.arguments.get(2),
            _ => None,
        };
        let conversions = format.and_then(|format| conversions(syntax.of(*format)));
        conversions.is_some_and(|all| all.iter().all(|spelt| !spelt.ends_with(['s', 'c'])))
    };
    writes.map(takes_no_text).reduce(|all, next| all && next).unwrap_or(false)
}

/// Whether `buffer`, or a text that went into it, was compared with the words that are allowed.
fn is_from_a_list(syntax: &Syntax<'_>, sink: &Call<'_>, buffer: &str) -> bool {
    let texts =
        |call: &Call<'_>| Vec::from_iter(call.arguments.iter().map(|node| syntax.of(*node)));
    let calls =
        Vec::from_iter(calls_before(syntax, sink.node).map(|call| (call.name, texts(&call))));
    let writes = calls.iter().filter(|(_, arguments)| arguments.first() == Some(&buffer));
    let parts = Vec::from_iter(writes.flat_map(|(_, arguments)| arguments).chain([&buffer]));
    calls.iter().any(|(name, arguments)| {
        *name == "strcmp"
            && arguments.iter().any(|text| !text.starts_with('"') && parts.contains(&text))
            && !arguments.iter().any(|text| OTHER_WORDS.iter().any(|word| text.starts_with(word)))
    })
}

/// Whether a text's characters are tested before `sink`, in its function or in each that calls that.
fn is_validated(syntax: &Syntax<'_>, sink: Node<'_>) -> bool {
    let validates = |call: &Call<'_>| {
        let names_a_delimiter = call.arguments.iter().any(|argument| {
            let literal = syntax.of(*argument);
            literal.starts_with(['"', '\'']) && literal.contains(';')
                || ["'\\''", "\"'\""].contains(&literal)
        });
        VALIDATORS.contains(&call.name) || SEARCHES.contains(&call.name) && names_a_delimiter
    };
    let helpers =
        syntax.functions().filter(|function| syntax.calls(*function).any(|call| validates(&call)));
    let helpers = Vec::from_iter(helpers.filter_map(|function| syntax.declared_name(function)));
    let follows_a_test = |node| {
        calls_before(syntax, node).any(|call| validates(&call) || helpers.contains(&call.name))
    };
    let name = enclosing_function(sink).and_then(|function| syntax.declared_name(function));
    let callers = syntax.calls(syntax.root()).filter(|call| Some(call.name) == name);
    let callers = callers.map(|call| follows_a_test(call.node)).reduce(|all, next| all && next);
    follows_a_test(sink) || callers.unwrap_or(false)
}

/// Whether `node` is in an access to an array of constant size, by an index whose range clang can
/// follow. It knows the size of no other, and loses the range in a remainder, a mask, a cast
/// or a change of case.
fn is_unchecked(syntax: &Syntax<'_>, node: Node<'_>) -> bool {
    let is_constant = |size: &str| !size.contains(|letter: char| letter.is_ascii_lowercase());
    let is_array = |name: &str| {
        within(syntax.root()).filter(|node| node.kind() == "array_declarator").any(|array| {
            syntax.declared_name(array) == Some(name)
                && syntax.field(array, "size").is_some_and(is_constant)
                && array.parent().is_some_and(|parent| parent.kind() != "parameter_declaration")
        })
    };
    // Older versions point at the statement's operator, and newer ones at the access.
    let statement = ancestors(node).find(|node| {
        within(*node).any(|inner| inner.kind() == "subscript_expression")
            || node.kind().ends_with("statement")
    });
    let maps_letters = |call: Call<'_>| matches!(call.name, "tolower" | "toupper");
    if enclosing_function(node).is_some_and(|function| syntax.calls(function).any(maps_letters)) {
        return false;
    }
    let accesses = statement.into_iter().flat_map(within);
    accesses.filter(|node| node.kind() == "subscript_expression").any(|access| {
        let Some((array, index)) = syntax.of(access).split_once('[') else { return false };
        let tokens = Vec::from_iter(flawlab_lang::c::tokens(index));
        is_array(array.rsplit(['.', '>']).next().unwrap_or(array).trim())
            && !is_constant(index)
            && !tokens.iter().any(|token| matches!(*token, "%" | "&" | ">>" | "char" | "uint8_t"))
    })
}
