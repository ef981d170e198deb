//! The reader of C and C++.

mod body;
mod code;
mod declaration;
mod function_names;
mod head;
mod macros;
mod scopes;
mod words;
mod wrapper;

use std::collections::HashSet;

use flawlab_lang::c::{functions, hints_at_cpp};

use self::code::Code;
use self::head::Head;
use self::macros::Macros;
use self::words::starts_statement;
use crate::outline::{Family, Function, Names, Outline, Place};
use crate::refusal::Refusal;

pub fn read(text: &str, is_cpp: bool) -> Result<Outline<'_>, Refusal> {
    let code = Code::new(text);
    // Where a comment is never closed, or a trigraph may continue it, its end is anybody's guess.
    let is_doubtful = |comment: &str| {
        (comment.starts_with("/*") && (comment.len() < 4 || !comment.ends_with("*/")))
            || comment.ends_with("??/")
    };
    if code.comments.iter().any(|comment| is_doubtful(&text[comment.clone()])) {
        return Err(Refusal::DoesNotParse);
    }
    let macros = Macros::new(&code);
    // Data sets often call C++ C.
    let is_cpp = is_cpp
        || code.tokens.array_windows().any(|[token, next]| hints_at_cpp(token.text, next.text));
    let has_friends = is_cpp && code.tokens.iter().any(|token| token.text == "friend");
    let heads = heads(&code);
    let outer_words = outer_words(&code, heads.as_deref().unwrap_or_default());
    let reader = Reader { code: &code, macros: &macros, outer_words, is_cpp, has_friends };
    let functions = heads.as_ref().map_err(|refusal| *refusal);
    let functions =
        functions.and_then(|heads| heads.iter().map(|head| reader.function(head)).collect());
    let function_names = heads.map_or_else(
        |_| Names::default(),
        |heads| function_names::function_names(&code, &macros, &heads, is_cpp),
    );
    Ok(Outline {
        text,
        family: Family::C,
        reads_line_numbers: code
            .tokens
            .iter()
            .any(|token| macros.line_reading.contains(token.text)),
        directives: code.directives.iter().map(|directive| directive.span.clone()).collect(),
        tokens: code.tokens,
        comments: code.comments,
        functions,
        function_names,
    })
}

fn heads(code: &Code<'_>) -> Result<Vec<Head>, Refusal> {
    if !code.is_well_formed {
        return Err(Refusal::DoesNotParse);
    }
    let index_at = |offset| code.tokens.partition_point(|token| token.start < offset);
    let mut previous_end = 0;
    let heads = functions(code.source).into_iter().map(|function| {
        let (start, end) = (index_at(function.span.start), index_at(function.span.end));
        let close = end.checked_sub(1).filter(|&close| code.text(close) == "}");
        let body = close
            .map(|close| code.partner[close])
            .filter(|&body| previous_end <= start && start < body);
        previous_end = end;
        // If a bracket opens in one branch of an `#if` and closes outside it, the blocks depend on
        // the configuration. The handlers of a `try` around the whole body see the parameters.
        let is_sound = (start..end).all(|index| {
            let partner = code.partner[index];
            (start..end).contains(&partner) && code.branch[index] == code.branch[partner]
        });
        let body = body.filter(|_| is_sound && code.text(end) != "catch");
        body.map(|body| Head::new(code, start, body)).ok_or(Refusal::DoesNotParse)
    });
    let mut heads: Vec<Head> = heads.collect::<Result<_, _>>()?;
    heads.retain(|head| !head.is_lookalike(code));
    // A statement outside every function shows that a stray brace has ended one too early.
    let mut top_level = code.outermost(0..code.tokens.len());
    if !heads.is_empty() && top_level.any(|index| starts_statement(code.text(index))) {
        return Err(Refusal::DoesNotParse);
    }
    Ok(heads)
}

/// The words outside the functions, among which are the globals and members that the text declares.
fn outer_words<'a>(code: &Code<'a>, heads: &[Head]) -> HashSet<&'a str> {
    let starts = std::iter::once(0).chain(heads.iter().map(|head| code.after(head.body)));
    let ends =
        heads.iter().map(|head| head.parameters.unwrap_or(head.start)).chain([code.tokens.len()]);
    starts.zip(ends).flat_map(|(start, end)| start..end).map(|index| code.text(index)).collect()
}

struct Reader<'c, 'a> {
    code: &'c Code<'a>,
    macros: &'c Macros<'a>,
    outer_words: HashSet<&'a str>,
    is_cpp: bool,
    /// A friend of a class may use members that its helper could not.
    has_friends: bool,
}

impl<'a> Reader<'_, 'a> {
    fn function(&self, head: &Head) -> Result<Function<'a>, Refusal> {
        let Self { code, macros, .. } = *self;
        let (mut variables, mut places) = body::parse(code, macros, head)?;
        let end = code.after(head.body);
        let words = || (head.start..end).map(|index| code.text(index));
        let directives = code.directives_before(head.body + 1..end);
        let has_directive =
            |keyword| directives.iter().any(|directive| directive.keyword() == keyword);

        let is_obscure = has_directive("include")
            || words()
                .any(|word| macros.obscuring.contains(word) || matches!(word, "__asm" | "_asm"));
        if is_obscure {
            variables.kept.extend(variables.mentions.iter().map(|mention| mention.text));
        }
        // A name that is also used out of scope, with no global in sight, may be the same variable:
        // data sets lose lines, and macros hide braces and declarations.
        variables.kept.extend(variables.free.difference(&self.outer_words));
        // A pragma may need the loops after it to be nested with nothing between them.
        if is_obscure || has_directive("pragma") || words().any(|word| word == "_Pragma") {
            places.clear();
        }
        let first_directive =
            directives.first().filter(|directive| directive.before == head.body + 1);
        let entry = first_directive
            .map_or(code.tokens[head.body + 1].start, |directive| directive.span.start);
        let starts_with_pragma =
            first_directive.is_some_and(|directive| directive.keyword() == "pragma");
        if code.text(head.body + 1) != "__label__" && !starts_with_pragma {
            places.push(Place { offset: entry, is_entry: true });
        }

        // These may not call a static function, or hold other statements than they do.
        let is_restricted =
            ["constexpr", "consteval", "naked"].iter().any(|word| head.has(code, word))
                || (!self.is_cpp && head.has(code, "inline") && !head.has(code, "static"));
        let wrapper = if words().any(|word| macros.introspecting.contains(word)) {
            Err(Refusal::InspectsItself)
        } else {
            let wrapper = wrapper::wrapper(code, macros, head, entry, self.is_cpp);
            wrapper.filter(|_| !is_restricted && !self.has_friends).ok_or(Refusal::CannotForward)
        };
        Ok(Function {
            name: head.name.map_or("", |name| code.text(name)),
            variables,
            places,
            bars_statements: is_restricted.then_some(Refusal::NoPlace),
            wrapper,
        })
    }
}
