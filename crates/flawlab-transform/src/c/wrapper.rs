//! Whether a helper can take over the body of a function of C or C++, and with what head.

use std::ops::Range;

use super::code::Code;
use super::declaration::{Position, declarators};
use super::head::Head;
use super::macros::Macros;
use super::words::{is_called_by_name, is_identifier, is_tag_keyword, is_type_keyword};
use crate::outline::{Wrapper, is_among, spell};

/// These words of a head say how a function is linked or placed, and are no part of its type.
const SPECIFIERS: &str = "static extern inline __inline __inline__ __always_inline noinline \
    asmlinkage notrace __init __exit __cold __sched __net_init __net_exit __devinit __must_check \
    __maybe_unused __kprobes av_cold";

pub fn wrapper(
    code: &Code<'_>,
    macros: &Macros<'_>,
    head: &Head,
    entry: usize,
    is_cpp: bool,
) -> Option<Wrapper> {
    let (name, open) = (head.name?, head.parameters?);
    // Only `main` returns zero by itself, and a class would have to declare a member's helper.
    if is_called_by_name(code.text(name))
        || head.is_member
        || code.after(open) != head.body
        || !code.directives_before(head.start + 1..head.body + 1).is_empty()
        || macros.is_unknown(code.text(name))
        || macros.defined.contains(code.text(name))
        || (is_cpp
            && (head.body..code.after(head.body))
                .any(|index| is_among(code.text(index), "this co_await co_return co_yield")))
    {
        return None;
    }
    let result = result_type(code, macros, head.start..name)?;
    let mut parameters = head.parameter_list(code);
    parameters.retain(|parameter| parameter.len() > 1 || code.text(parameter.start) != "void");
    let arguments = parameters.into_iter().map(|parameter| argument(code, parameter, is_cpp));
    let arguments = arguments.collect::<Option<Vec<_>>>()?.join(", ");
    Some(Wrapper::Sibling {
        start: code.tokens[head.start].start,
        needs_prototype: true,
        entry,
        returns_value: !matches!(result[..], ["void" | "VOID"]),
        before_name: format!("static {}", spell(result)),
        after_name: spell((open..head.body).map(|index| code.text(index))),
        arguments,
    })
}

/// The words of the return type, if all that stands before the name is understood.
fn result_type<'a>(
    code: &Code<'a>,
    macros: &Macros<'_>,
    range: Range<usize>,
) -> Option<Vec<&'a str>> {
    let words: Vec<_> =
        range.map(|index| code.text(index)).filter(|word| !is_specifier(word)).collect();
    let (mut type_names, mut has_keyword, mut previous) = (0, false, "");
    for &word in &words {
        match word {
            "auto" => return None,
            "*" | "&" | "::" | "const" | "volatile" | "__user" | "__iomem" => {}
            _ if macros.defined.contains(word) && !macros.type_like.contains(word) => return None,
            _ if is_type_keyword(word) || is_tag_keyword(word) => has_keyword = true,
            _ if is_identifier(word) => {
                type_names += usize::from(!is_tag_keyword(previous) && previous != "::")
            }
            _ => return None,
        }
        previous = word;
    }
    (type_names + usize::from(has_keyword) == 1).then_some(words)
}

fn is_specifier(word: &str) -> bool {
    is_among(word, SPECIFIERS)
        || ["Export", "_EXPORT", "API"].iter().any(|ending| word.ends_with(ending))
}

/// The name of a parameter, if passing it on has no effect.
fn argument<'a>(code: &Code<'a>, parameter: Range<usize>, is_cpp: bool) -> Option<&'a str> {
    let name = declarators(code, parameter.clone(), Position::Parameter).first()?.name;
    let mut words = code.outermost(parameter.clone()).map(|index| code.text(index));
    let is_plain = !words.any(|word| matches!(word, "=" | "&&" | "..." | "auto"));
    // The size of an array would be computed twice.
    let has_effect = (name..parameter.end).any(|index| {
        matches!(code.text(index), "++" | "--" | "=")
            || (code.text(index) == "(" && code.previous(index) != ")")
    });
    // In C++, passing an object by value runs its constructor.
    let is_free_to_copy = !is_cpp
        || matches!(code.previous(name), "*" | "&" | "size_t")
        || is_type_keyword(code.previous(name));
    (is_plain && !has_effect && is_free_to_copy).then(|| code.text(name))
}
