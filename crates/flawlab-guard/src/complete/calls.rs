//! Calls to functions that do not exist, which a compiler may let pass.

use flawlab_code::tokens;
use tree_sitter::Node;

use super::job::Job;
use crate::analyzers::Compiler;
use crate::syntax::{Syntax, declarators, first_line, parts, within};
use crate::{CompileError, Language, functions};

/// Each name costs a run of the linker.
const MOST_PROTOTYPES: usize = 16;

/// A function that the user's own code calls or names is the user's to provide.
pub(super) fn unresolved(
    job: &Job,
    text: &str,
    compiler: &Compiler<'_>,
) -> Result<Vec<CompileError>, String> {
    let mut errors = match job.context.language {
        Language::C => undeclared(job, text, compiler)?,
        Language::Cpp => Vec::new(),
    };
    let prototypes = prototypes_without_body(job, text);
    if prototypes.is_empty() {
        return Ok(errors);
    }
    let headers = compiler.expand(text)?.headers;
    for (name, line) in prototypes.into_iter().take(MOST_PROTOTYPES) {
        if !tokens(&headers).any(|token| token == name) && !compiler.is_in_c_library(&name)? {
            let message = format!("function '{name}' is called, but is defined nowhere");
            errors.push(CompileError { line: Some(line), message });
        }
    }
    Ok(errors)
}

fn undeclared(job: &Job, text: &str, compiler: &Compiler<'_>) -> Result<Vec<CompileError>, String> {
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

/// The functions that the model declared and called but did not write, each with its line.
fn prototypes_without_body(job: &Job, text: &str) -> Vec<(String, u32)> {
    let language = job.context.language;
    let Some(syntax) = Syntax::parse(text, language) else { return Vec::new() };
    let defined = functions(text, language);
    let is_missing = |name: &&str| {
        !job.text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == *name)
            && !defined.iter().any(|function| function.name.rsplit("::").next() == Some(name))
            && syntax.calls(syntax.root()).any(|call| call.name == *name)
    };
    let declarations = within(syntax.root()).filter(|node| node.kind() == "declaration");
    let functions = declarations.flat_map(parts).flat_map(declarators).filter(|node| {
        node.kind() == "function_declarator" && (language == Language::C || !may_make_object(*node))
    });
    functions
        .filter_map(|function| {
            let name = function
                .child_by_field_name("declarator")
                .filter(|name| name.kind() == "identifier")?;
            Some((Some(syntax.of(name)).filter(is_missing)?.to_owned(), first_line(name)))
        })
        .collect()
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
