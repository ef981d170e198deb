//! Whether a function's syntax tree shows all that the function does. No proof starts without that.

use std::collections::HashSet;

use flawlab_lang::c::tokens;
use tree_sitter::Node;

use super::Unit;
use super::preprocessor::Macro;
use super::variables::Variable;
use crate::fix::refusal::Refusal;
use crate::syntax::{above, declarators, parts, within};

/// The proofs recurse over the tree, so a deeper one is refused.
const DEEPEST_TREE: usize = 120;
/// About a thousand lines. Some proofs take time that grows with the square of this.
const MOST_NODES: usize = 20_000;
/// The kinds of node that the proofs understand. Attributes, `asm`, directives, references,
/// lambdas, templates and exceptions are not among them.
const UNDERSTOOD: &str = "comment compound_statement expression_statement if_statement \
    else_clause condition_clause while_statement do_statement for_statement switch_statement \
    case_statement break_statement continue_statement return_statement goto_statement \
    labeled_statement statement_identifier declaration type_definition init_declarator \
    pointer_declarator array_declarator function_declarator parenthesized_declarator \
    abstract_pointer_declarator abstract_array_declarator abstract_function_declarator \
    abstract_parenthesized_declarator parameter_list parameter_declaration variadic_parameter \
    type_descriptor primitive_type sized_type_specifier type_identifier type_qualifier \
    storage_class_specifier struct_specifier union_specifier enum_specifier field_declaration_list \
    field_declaration field_identifier identifier qualified_identifier namespace_identifier \
    number_literal char_literal character string_literal string_content escape_sequence \
    concatenated_string true false null assignment_expression binary_expression unary_expression \
    update_expression pointer_expression cast_expression call_expression argument_list \
    field_expression subscript_expression subscript_argument_list conditional_expression \
    comma_expression parenthesized_expression sizeof_expression offsetof_expression \
    compound_literal_expression initializer_list initializer_pair field_designator \
    subscript_designator";
const ATTRIBUTES: [&str; 3] = ["__attribute__", "__attribute", "__declspec"];
/// These return twice.
const RETURNING_TWICE: [&str; 5] = ["setjmp", "_setjmp", "sigsetjmp", "getcontext", "vfork"];
/// A macro with one of these can jump, declare, change a variable or make a new name.
const HIDING: &str = "return goto break continue case default for switch throw co_return asm \
    __asm __asm__ __attribute __attribute__ __declspec _Pragma static extern typedef [ ## = += -= \
    *= /= %= &= |= ^= <<= >>= ++ --";

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

impl<'t> Unit<'t> {
    /// Fails unless the function's tree shows all that the function does.
    pub(in crate::fix) fn readable(&self, function: Node<'t>) -> Result<(), Refusal> {
        let mut known = self.readable.borrow_mut();
        known.entry(function.id()).or_insert_with(|| check(self, function)).clone()
    }
}

fn check<'t>(unit: &Unit<'t>, function: Node<'t>) -> Result<(), Refusal> {
    let refuse = |what: &str| Err(Refusal::Unreadable(what.to_owned()));
    if unit.definitions.is_incomplete {
        return refuse("a header that could not be read");
    }
    let (Some(declarator), Some(body)) =
        (function.child_by_field_name("declarator"), function.child_by_field_name("body"))
    else {
        return Err(Refusal::UnknownShape);
    };
    let is_outermost = |outer: Node<'_>| {
        matches!(outer.kind(), "translation_unit" | "linkage_specification" | "declaration_list")
            || outer.kind().starts_with("preproc")
    };
    let has_plain_name =
        declarators(function).last().is_some_and(|name| name.kind() == "identifier");
    if !has_plain_name || !above(function).all(is_outermost) {
        return refuse("a class, a template or a namespace");
    }
    if parts(function).iter().any(|part| part.kind() == "declaration") {
        return refuse("parameters in the old style");
    }
    // The parser takes an attribute in some places for a call or a parameter list.
    if tokens(unit.text(body)).any(|word| ATTRIBUTES.contains(&word)) {
        return refuse("an attribute");
    }
    if declarator.has_error() || body.has_error() {
        return refuse("a macro or an extension");
    }
    if body.descendant_count() > MOST_NODES || is_deeper(body, DEEPEST_TREE) {
        return Err(Refusal::TooLarge);
    }
    let locals =
        HashSet::from_iter(Variable::all_in(unit, function).iter().map(|local| local.name));
    let mut nodes = within(declarator).chain(within(body));
    match nodes.find_map(|node| obstacle(unit, node, &locals)) {
        Some(what) => refuse(&what),
        None => Ok(()),
    }
}

fn is_deeper(node: Node<'_>, levels: usize) -> bool {
    levels == 0 || parts(node).into_iter().any(|part| is_deeper(part, levels - 1))
}

/// What keeps this node from being understood, in a few words.
fn obstacle(unit: &Unit<'_>, node: Node<'_>, locals: &HashSet<&str>) -> Option<String> {
    let (kind, text) = (node.kind(), unit.text(node));
    let parent = || node.parent().map_or("", |parent| parent.kind());
    if node.child_count() == 0 && unit.is_macro(text) {
        let is_keyword = !node.is_named() || kind == "primitive_type" && text != "bool";
        let is_name =
            matches!(kind, "field_identifier" | "type_identifier") || locals.contains(text);
        if is_keyword || is_name || !is_transparent(unit, text, locals, &mut HashSet::new()) {
            return Some(format!("the macro `{text}`"));
        }
    }
    let what = match kind {
        _ if !node.is_named() => return None,
        _ if kind.starts_with("preproc") => "a preprocessor directive",
        _ if kind.contains("attribute") => "an attribute",
        _ if !is_among(UNDERSTOOD, kind) => {
            return Some(format!("a C++ or compiler feature ({kind})"));
        }
        "identifier" if RETURNING_TWICE.contains(&text) => return Some(format!("`{text}`")),
        // A lone name does nothing, unless it is a macro of some library's.
        "identifier" if parent() == "expression_statement" => return Some(format!("`{text}`")),
        "compound_statement"
            if parent().ends_with("_expression") || parent() == "argument_list" =>
        {
            "a statement inside an expression"
        }
        "declaration"
            if !matches!(parent(), "compound_statement" | "for_statement" | "case_statement") =>
        {
            "a declaration in a label or a condition"
        }
        "type_identifier" if parent() == "sized_type_specifier" => "a macro or an extension",
        // The parser takes `(name) + 1` for a cast, and `Type object(name)` for a prototype.
        "type_identifier"
            if locals.contains(text)
                && !parent().ends_with("_specifier")
                && !above(node).any(|outer| outer.kind() == "sizeof_expression") =>
        {
            return Some(format!("`{text}` where a type could stand"));
        }
        _ => return None,
    };
    Some(what.to_owned())
}

/// Whether each use of the macro is no more than a constant, or a call to an unknown function.
fn is_transparent<'u>(
    unit: &'u Unit<'_>,
    name: &'u str,
    locals: &HashSet<&str>,
    seen: &mut HashSet<&'u str>,
) -> bool {
    let Some(definitions) = unit.definitions.macros.get(name) else { return true };
    if !seen.insert(name) {
        return true;
    }
    seen.len() < DEEPEST_TREE
        && definitions.iter().all(|Macro { parameters, body, .. }| {
            let count = |word: &str| body.iter().filter(|token| *token == word).count();
            let is_name =
                |word: &str| word.starts_with(|first: char| first.is_alphabetic() || first == '_');
            let calls =
                body.windows(2).any(|two| is_name(&two[0]) && two[0] != "sizeof" && two[1] == "(");
            let is_constant = !calls && count(";") + count("{") + count("if") + count("while") == 0;
            let is_plain_word = |(at, word): (usize, &'u String)| {
                let drops_comma = word == "##" && at > 0 && body[at - 1] == ",";
                let is_parameter = parameters.as_ref().is_some_and(|all| all.contains(word));
                let hides = is_among(HIDING, word)
                    || RETURNING_TWICE.contains(&&**word)
                    || locals.contains(&**word);
                drops_comma || is_parameter || !hides && is_transparent(unit, word, locals, seen)
            };
            (parameters.is_some() || is_constant)
                && count("{") == count("}")
                && count("(") == count(")")
                && body.iter().enumerate().all(is_plain_word)
        })
}

/// The proofs that follow every path need a function whose paths are those of its blocks.
pub(in crate::fix) fn has_no_jumps(function: Node<'_>) -> Result<(), Refusal> {
    let is_misplaced_case = |node: Node<'_>| {
        node.kind() == "case_statement"
            && above(node).nth(1).is_none_or(|outer| outer.kind() != "switch_statement")
    };
    let jumps = |node: Node<'_>| {
        matches!(node.kind(), "goto_statement" | "labeled_statement") || is_misplaced_case(node)
    };
    if within(function).any(jumps) {
        Err(Refusal::Unreadable("a label".to_owned()))
    } else {
        Ok(())
    }
}
