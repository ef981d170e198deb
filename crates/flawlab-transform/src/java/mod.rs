//! The reader of Java.

mod method_names;
mod syntax;
mod variables;

use std::sync::LazyLock;

use flawlab_lang::Token;
use tree_sitter::Language;

use self::syntax::{has_modifier, is_method, name_of};
use crate::outline::{Family, Function, Outline, Place, Wrapper, is_among, spell};
use crate::refusal::Refusal;
use crate::tree::{Node, Tree};

static GRAMMAR: LazyLock<Language> = LazyLock::new(|| tree_sitter_java::LANGUAGE.into());

pub fn read(text: &str) -> Result<Outline<'_>, Refusal> {
    // A constructor parses only inside a class.
    let tree = Tree::parse(&GRAMMAR, text, ("", "")).or_else(|refusal| match refusal {
        Refusal::DoesNotParse => Tree::parse(&GRAMMAR, text, ("class C {\n", "\n}")),
        _ => Err(refusal),
    })?;
    let root = tree.root();
    let (tokens, comments) = tree.tokens_and_comments("string_literal");
    // The compiler reads these escapes first, so they can end a comment.
    let ends_early = |comment: &str| {
        let comment = comment.to_ascii_lowercase();
        ["u000a", "u000d", "u002a", "u002f"].iter().any(|escape| comment.contains(escape))
    };
    if comments.iter().any(|comment| ends_early(&text[comment.clone()])) {
        return Err(Refusal::DoesNotParse);
    }
    let mentions_any =
        |names| tokens.iter().any(|token| token.text.len() > 9 && is_among(token.text, names));
    let is_inspected = mentions_any(
        "getStackTrace StackWalker getCallerClass getEnclosingMethod getDeclaredMethods",
    );
    let methods = root.outermost(is_method).filter_map(|method| {
        let body = method.child("body")?;
        let wrapper = if is_inspected {
            Err(Refusal::InspectsItself)
        } else {
            wrapper(method, body, &tokens).ok_or(Refusal::CannotForward)
        };
        Some(Function {
            name: name_of(method),
            variables: variables::variables(method),
            places: places(body),
            bars_statements: None,
            wrapper,
        })
    });
    Ok(Outline {
        text,
        family: Family::Java,
        functions: Ok(methods.collect()),
        function_names: method_names::method_names(root, is_inspected),
        reads_line_numbers: mentions_any("getLineNumber"),
        directives: Vec::new(),
        tokens,
        comments,
    })
}

/// A place before a statement can be reached if that statement can, so the compiler accepts it.
fn places(body: Node<'_, '_>) -> Vec<Place> {
    let blocks = std::iter::once(body).chain(body.descendants()).filter(|node| {
        matches!(node.kind(), "block" | "constructor_body" | "switch_block_statement_group")
    });
    let statements = blocks.flat_map(Node::parts).filter(|statement| {
        !matches!(statement.kind(), "switch_label" | "explicit_constructor_invocation")
    });
    let mut places: Vec<_> = statements
        .map(|statement| Place { offset: statement.span().start, is_entry: false })
        .collect();
    places.extend(entry(body).map(|offset| Place { offset, is_entry: true }));
    places
}

/// Where the body's first statement goes. A call of `this` or `super` must stay before it.
fn entry(body: Node<'_, '_>) -> Option<usize> {
    let mut rest = body.children().skip(1);
    let first =
        rest.find(|node| !node.is_comment() && node.kind() != "explicit_constructor_invocation")?;
    Some(first.span().start)
}

fn wrapper(method: Node<'_, '_>, body: Node<'_, '_>, tokens: &[Token<'_>]) -> Option<Wrapper> {
    let result = method.child("type")?;
    let (name, list) = (method.child("name")?, method.child("parameters")?);
    let spell_between = |start: usize, end: usize| {
        let index_at = |offset| tokens.partition_point(|token| token.start < offset);
        spell(tokens[index_at(start)..index_at(end)].iter().map(|token| token.text))
    };
    let arguments = list.parts().map(|parameter| {
        let named = parameter.child_of_kind("variable_declarator").unwrap_or(parameter);
        named.child("name").map(Node::text)
    });
    let mut before_name = String::from("private");
    for keyword in
        ["static", "strictfp"].into_iter().filter(|keyword| has_modifier(method, keyword))
    {
        before_name += &format!(" {keyword}");
    }
    for part in method.child("type_parameters").into_iter().chain([result]) {
        before_name += &format!(" {}", spell_between(part.span().start, part.span().end));
    }
    let after_name = spell_between(name.span().end, body.span().start);
    // An annotation's text block would break the helper's head over several lines.
    (!after_name.contains('\n')).then_some(Wrapper::Sibling {
        start: method.span().start,
        needs_prototype: false,
        entry: entry(body)?,
        before_name,
        after_name,
        arguments: arguments.collect::<Option<Vec<_>>>()?.join(", "),
        returns_value: result.kind() != "void_type",
    })
}
