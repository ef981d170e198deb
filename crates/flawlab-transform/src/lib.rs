//! Rewriting functions without changing what they do.
//!
//! A reader for each language (`c`, `python`, `java`) turns a text into an `Outline`, which says
//! what can be changed safely. The `transforms` choose among that, alike for both halves of a pair,
//! and `edit` applies their choices while it keeps track of the lines.
//!
//! Internal to flawlab: nothing here is a stable interface.

mod c;
mod draw;
mod edit;
mod java;
mod outline;
mod python;
mod refusal;
mod transforms;
mod tree;

use flawlab_lang::{Aligned, Language, Source, Transform};

use crate::draw::Draw;
use crate::outline::Outline;
pub use crate::refusal::Refusal;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Rewrites the texts alike: one function, or the two halves of a pair. Either all are rewritten or
/// none.
pub fn rewrite(
    transform: Transform,
    sources: &[Source<'_>],
    seed: u64,
) -> Result<Vec<Aligned>, Refusal> {
    let outlines = sources.iter().map(|&source| read(source)).collect::<Result<Vec<_>, _>>()?;
    let family = outlines.first().ok_or(Refusal::NothingToChange)?.family;
    if outlines.iter().any(|outline| outline.family != family) {
        return Err(Refusal::MixedLanguages);
    }
    let edits = transforms::plan(transform, &outlines, Draw::new(seed))?;
    if edits.iter().all(Vec::is_empty) {
        return Err(Refusal::NothingToChange);
    }
    let rewritten = sources.iter().zip(&outlines).zip(edits).map(|((source, outline), edits)| {
        let mut aligned = edit::apply(outline.text, edits);
        if source.text.starts_with(BYTE_ORDER_MARK) && !aligned.text.is_empty() {
            aligned.text.insert_str(0, BYTE_ORDER_MARK);
        }
        aligned
    });
    Ok(rewritten.collect())
}

fn read(source: Source<'_>) -> Result<Outline<'_>, Refusal> {
    let text = source.text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(source.text);
    // Compilers end a line at a lone carriage return, and line labels do not.
    if text.trim_end().split("\r\n").any(|part| part.trim_end_matches('\r').contains('\r')) {
        return Err(Refusal::DoesNotParse);
    }
    match source.language {
        Language::C => c::read(text, false),
        Language::Cpp => c::read(text, true),
        Language::Python => python::read(text),
        Language::Java => java::read(text),
        _ => Err(Refusal::UnsupportedLanguage),
    }
}
