//! Moving each function's body into a helper. The body's lines stay where they are, and the new
//! lines go around them.

use super::names::{NameSource, Style};
use super::pairing::{all_or_refusal, shared_functions};
use super::writer::{Writer, level};
use crate::draw::Draw;
use crate::edit::Edit;
use crate::outline::{Outline, Wrapper};
use crate::refusal::Refusal;

pub fn wrap(outlines: &[Outline<'_>], draw: Draw) -> Result<Vec<Vec<Edit>>, Refusal> {
    let functions = shared_functions(outlines, draw)?;
    if outlines.iter().any(|outline| outline.reads_line_numbers) {
        return Err(Refusal::InspectsItself);
    }
    let mut names = NameSource::new(outlines);
    let mut writers = Writer::for_each(outlines);
    let mut refusal = Refusal::CannotForward;
    for function in functions {
        let wrappers =
            function.versions.iter().map(|version| version.wrapper.as_ref().map_err(|why| *why));
        match all_or_refusal(wrappers) {
            Ok(wrappers) => {
                let helper = names.fresh(Style::Function, function.draw);
                for (writer, wrapper) in writers.iter_mut().zip(wrappers) {
                    write(writer, wrapper, &helper);
                }
            }
            Err(reason) => refusal = refusal.min(reason),
        }
    }
    if writers[0].edits.is_empty() { Err(refusal) } else { Ok(Writer::finish(writers)) }
}

fn write(writer: &mut Writer<'_, '_>, wrapper: &Wrapper, helper: &str) {
    match wrapper {
        Wrapper::Sibling {
            start,
            needs_prototype,
            entry,
            before_name,
            after_name,
            arguments,
            returns_value,
        } => {
            let space = if before_name.ends_with('*') { "" } else { " " };
            let head = format!("{before_name}{space}{helper}{after_name}");
            if *needs_prototype {
                writer.add(*start, &format!("{head};"));
            }
            let keyword = if *returns_value { "return " } else { "" };
            let snippet = format!("\t{keyword}{helper}({arguments});\n}}\n{head} {{");
            writer.add_indented_like(*entry, *start, &snippet);
        }
        Wrapper::Nested { body, line_starts, arguments, is_async } => {
            let (outline, newline) = (writer.outline, writer.newline);
            let indentation = outline.indentation(body.start);
            let (define, call) =
                if *is_async { ("async def", "return await") } else { ("def", "return") };
            let head = format!("{indentation}{define} {helper}({arguments}):{newline}");
            writer.edits.push(Edit::insert(body.start, head));
            writer
                .edits
                .extend(line_starts.iter().map(|&start| Edit::insert(start, level(indentation))));
            let call = format!("{indentation}{call} {helper}({arguments})");
            let ends_line = outline.text[..body.end].ends_with('\n');
            let call = if ends_line { call + newline } else { format!("{newline}{call}") };
            writer.edits.push(Edit::insert(body.end, call));
        }
    }
}
