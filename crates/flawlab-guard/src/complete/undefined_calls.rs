//! Calls to functions that do not exist, which a compiler may let pass.

use flawlab_lang::c::{Dialect, tokens};
use tree_sitter::Node;

use super::job::Job;
use crate::CompileError;
use crate::analyzers::{AnalyzerError, Compiler};
use crate::syntax::{Syntax, above, declarators, first_line, parts, within};

/// Each name costs a run of the linker.
const MOST_PROTOTYPES: usize = 16;

/// An error for each call to a function that does not exist. A function that the user's code calls
/// or names is the user's to provide.
pub(super) fn undefined_calls(
    job: &Job,
    text: &str,
    compiler: &Compiler<'_>,
) -> Result<Vec<CompileError>, AnalyzerError> {
    // In C++, a call to an undeclared function is an error already.
    let mut errors =
        if job.context.dialect.is_cpp() { Vec::new() } else { undeclared(job, text, compiler)? };
    let prototypes = prototypes_without_body(job, text);
    if prototypes.is_empty() {
        return Ok(errors);
    }
    let headers = compiler.expand(text)?.headers;
    for Prototype { name, line, is_global } in prototypes.into_iter().take(MOST_PROTOTYPES) {
        let is_in_library = is_global
            && (tokens(&headers).any(|token| token == name) || compiler.is_in_c_library(&name)?);
        if !is_in_library {
            let message = format!("function '{name}' is called, but is defined nowhere");
            errors.push(CompileError { line: Some(line), message });
        }
    }
    Ok(errors)
}

fn undeclared(
    job: &Job,
    text: &str,
    compiler: &Compiler<'_>,
) -> Result<Vec<CompileError>, AnalyzerError> {
    let given = Vec::from_iter(tokens(&job.text));
    let mut errors = compiler.strict_errors(text)?;
    errors.retain_mut(|error| {
        let Some((message, _)) = error.message.split_once(" [-W") else { return false };
        let name = message.split('\'').nth(1).unwrap_or_default();
        let is_new = error.line.is_some()
            && error.message.ends_with("implicit-function-declaration]")
            && !given.windows(2).any(|two| two == [name, "("]);
        // Each compiler and version has its own words for this.
        error.message = format!("function '{name}' is called, but is not declared");
        is_new
    });
    Ok(errors)
}

struct Prototype {
    name: String,
    line: u32,
    /// It is outside any class and namespace, where a library could define it.
    is_global: bool,
}

/// The functions that the model declared and used, but did not write.
fn prototypes_without_body(job: &Job, text: &str) -> Vec<Prototype> {
    let dialect = job.context.dialect;
    let Some(syntax) = Syntax::parse(text, dialect) else { return Vec::new() };
    let defined = Vec::from_iter(
        syntax.functions().filter_map(|node| syntax.declared_name(node)?.rsplit("::").next()),
    );
    let is_wanted = |node: &Node<'_>| {
        let is_pure = || tokens(syntax.of(*node)).any(|token| token == "=");
        matches!(node.kind(), "declaration" | "field_declaration") && !is_pure()
    };
    let functions =
        within(syntax.root()).filter(is_wanted).flat_map(parts).flat_map(declarators).filter(
            |node| {
                node.kind() == "function_declarator"
                    && (dialect == Dialect::C || !may_make_object(*node))
            },
        );
    let names = Vec::from_iter(functions.filter_map(|function| {
        function
            .child_by_field_name("declarator")
            .filter(|name| name.kind().ends_with("identifier"))
    }));
    let prototype = |node: &Node<'_>| {
        let name = syntax.of(*node);
        let is_global = !above(*node)
            .any(|outer| matches!(outer.kind(), "field_declaration_list" | "namespace_definition"));
        let is_use = |other: Node<'_>| {
            let is_callee = || text[other.end_byte()..].trim_start().starts_with('(');
            matches!(other.kind(), "identifier" | "field_identifier")
                && syntax.of(other) == name
                && !names.contains(&other)
                && (is_callee() || is_global && other.kind() == "identifier")
        };
        let is_users =
            job.text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
        (!is_users && !defined.contains(&name) && within(syntax.root()).any(is_use))
            .then(|| Prototype { name: name.to_owned(), line: first_line(*node), is_global })
    };
    names.iter().filter_map(prototype).collect()
}

/// Without the headers, `std::mt19937 random(seed);` parses as a function's declaration.
fn may_make_object(declarator: Node<'_>) -> bool {
    let parameters = declarator.child_by_field_name("parameters").map(parts).unwrap_or_default();
    parameters.into_iter().any(|parameter| {
        let kind = |field| parameter.child_by_field_name(field).map(|node| node.kind());
        kind("type") != Some("primitive_type")
            && matches!(
                kind("declarator"),
                None | Some("abstract_function_declarator" | "abstract_array_declarator")
            )
    })
}
