//! Whether a function that comes without its project can count as an entry.

use flawlab_lang::c::tokens;
use flawlab_lang::is_name;
use flawlab_repo::closest_definition;

use crate::reason::{Reason, ReasonCode};
use crate::source::CaseSource;

/// Why a function of which only the text is known is no entry, if it is none.
pub(crate) fn why_text_is_no_entry(source: &CaseSource) -> Option<Reason> {
    let (text, name) = (&source.old, &source.function);
    let definition = closest_definition(text, name, text).filter(|_| source.history.is_none())?;
    let all = Vec::from_iter(tokens(&text[definition.span.start..definition.name_start]));
    let is_static = |word: &&str| {
        let is_macro = !word.contains(char::is_lowercase);
        ["static", "local"].contains(word)
            || is_macro && ["STATIC", "LOCAL", "PRIVATE"].iter().any(|part| word.contains(part))
    };
    if all.iter().any(is_static) {
        let why = format!("{name} is static, and its text does not show what its callers can pass");
        return Some(Reason::new(ReasonCode::StaticFunction, why));
    }
    let mut head = all.strip_suffix(&["~"]).unwrap_or(&all);
    let is_constructor = head.ends_with(&[name.as_str(), "::"]);
    while let [rest @ .., _, "::"] = head {
        head = rest;
    }
    let is_type = |word: &&str| is_name(word) && !["inline", "const", "extern"].contains(word);
    (!is_constructor && !head.iter().any(is_type)).then(|| {
        let why = format!("the text of {name} has lost its return type, so it may be static");
        Reason::new(ReasonCode::NoReturnType, why)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_its_own_entry_only_if_it_shows_external_linkage() {
        let (hidden, lost) = (Some(ReasonCode::StaticFunction), Some(ReasonCode::NoReturnType));
        for (head, wanted) in [
            ("int f", None),
            ("void A::f", None),
            ("f::f", None),
            ("f::~f", None),
            ("static inline int\nf", hidden),
            ("STATIC int f", hidden),
            ("local void f", hidden),
            ("f", lost),
            (" *f", lost),
            ("N::A::f", lost),
        ] {
            let source = CaseSource::of_texts("f", &format!("{head}(int a) {{ }}"), "");
            assert_eq!(why_text_is_no_entry(&source).map(|reason| reason.code), wanted, "{head}");
        }
    }
}
