//! Adding statements and comments at places that all the texts share.

use super::names::{NameSource, Style};
use super::pairing::{shared_functions, shared_places};
use super::snippets;
use super::writer::Writer;
use crate::draw::Draw;
use crate::edit::Edit;
use crate::outline::{Family, Outline};
use crate::refusal::Refusal;

/// What is added to each function.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Addition {
    DeadCode,
    EmptyCall,
    Prose,
    CommentedCode,
}

impl Addition {
    fn most_per_function(self) -> usize {
        match self {
            Self::DeadCode => 2,
            Self::Prose => 3,
            Self::EmptyCall | Self::CommentedCode => 1,
        }
    }

    fn is_statement(self) -> bool {
        matches!(self, Self::DeadCode | Self::EmptyCall)
    }
}

pub fn add(
    addition: Addition,
    outlines: &[Outline<'_>],
    draw: Draw,
) -> Result<Vec<Vec<Edit>>, Refusal> {
    let functions = shared_functions(outlines, draw)?;
    if outlines.iter().any(|outline| outline.reads_line_numbers) {
        return Err(Refusal::InspectsItself);
    }
    let family = outlines[0].family;
    let mut names = NameSource::new(outlines);
    let empty_function = names.fresh(Style::Function, draw);
    let mut writers = Writer::for_each(outlines);
    let mut refusal = Refusal::NoPlace;
    for function in functions {
        let bar = function.versions.iter().filter_map(|version| version.bars_statements).min();
        if let Some(bar) = bar.filter(|_| addition.is_statement()) {
            refusal = refusal.min(bar);
            continue;
        }
        for place in shared_places(outlines, &function).iter().take(addition.most_per_function()) {
            // A place's own draw is small, since that is how it came first.
            let draw = place.draw.of("snippet");
            let snippet = match addition {
                Addition::DeadCode => {
                    snippets::dead_code(family, &names.fresh(Style::Variable, draw), draw)
                }
                Addition::EmptyCall => snippets::empty_call(family, &empty_function),
                Addition::Prose => snippets::prose(family, draw),
                Addition::CommentedCode => snippets::commented_code(family, draw),
            };
            for (writer, &offset) in writers.iter_mut().zip(&place.offsets) {
                writer.add(offset, &snippet);
            }
        }
    }
    if writers[0].edits.is_empty() {
        return Err(refusal);
    }
    if addition == Addition::EmptyCall && family == Family::C {
        // C has no nested functions, and the top of the text is outside every `#if` and class.
        for writer in &mut writers {
            let definition = format!("static void {empty_function}(void) {{}}{}", writer.newline);
            writer.edits.push(Edit::insert(0, definition));
        }
    }
    Ok(Writer::finish(writers))
}
