//! Changing only comments and whitespace. C and C++ need not parse for this.

use std::ops::Range;

use super::pairing::{shared_functions, shared_places};
use super::writer::Writer;
use crate::draw::Draw;
use crate::edit::Edit;
use crate::outline::Outline;

const BLANKS: [char; 2] = [' ', '\t'];

/// Widens gaps between tokens, and adds blank lines at a third of the shared places.
pub fn add_whitespace(outlines: &[Outline<'_>], draw: Draw) -> Vec<Vec<Edit>> {
    let mut writers = Writer::for_each(outlines);
    for writer in &mut writers {
        for [left, right] in writer.outline.tokens.array_windows() {
            // A new gap would show in a macro's `#argument`, and a wider one does not. The width
            // depends only on the two tokens, so a fix's lines look like all the others.
            let gap = &writer.outline.text[left.end()..right.start];
            if !gap.is_empty() && gap.trim_matches(BLANKS).is_empty() {
                let width = 1 + draw.of_all([left.text, right.text]).below(3);
                writer.edits.push(Edit::insert(left.end(), " ".repeat(width)));
            }
        }
    }
    if !outlines.iter().any(|outline| outline.reads_line_numbers) {
        for function in shared_functions(outlines, draw).unwrap_or_default() {
            for place in shared_places(outlines, &function).iter().step_by(3) {
                let starts = outlines.iter().zip(&place.offsets);
                let starts: Option<Vec<_>> =
                    starts.map(|(outline, &offset)| outline.line_start_before(offset)).collect();
                for (writer, start) in writers.iter_mut().zip(starts.unwrap_or_default()) {
                    writer.edits.push(Edit::insert(start, writer.newline));
                }
            }
        }
    }
    Writer::finish(writers)
}

/// Removes the comments, and the lines that held nothing else.
pub fn remove_comments(outline: &Outline<'_>) -> Vec<Edit> {
    let text = outline.text;
    let mut edits = Vec::new();
    for run in comment_runs(outline) {
        let before = text[..run.start].trim_end_matches(BLANKS);
        let after = text[run.end..].trim_start_matches(BLANKS);
        let (start, end) = (before.len(), text.len() - after.len());
        let line_ending = ["\r\n", "\n"].into_iter().find(|ending| after.starts_with(ending));
        let ends_line = line_ending.is_some() || after.is_empty();
        let starts_line = outline.line_start_before(run.start) == Some(start);
        let in_directive = is_in_directive(outline, run.start);
        if starts_line && ends_line && !outline.reads_line_numbers {
            edits.push(Edit::replace(start..end + line_ending.map_or(0, str::len), ""));
        } else if text[run.clone()].contains('\n') {
            // The line breaks stay, so that no two lines are joined. A directive goes on past them.
            let mut from = run.start;
            for line in text[run.clone()].split_inclusive('\n') {
                let filler = if in_directive && line.ends_with('\n') { " \\" } else { "" };
                let length = line.trim_end_matches(['\r', '\n']).len();
                edits.push(Edit::replace(from..from + length, filler));
                from += line.len();
            }
        } else if before.ends_with('\\') && ends_line {
            // Without the comment, this backslash would continue the line.
        } else if ends_line {
            edits.push(Edit::replace(start..end, ""));
        } else if starts_line {
            edits.push(Edit::replace(run.start..end, ""));
        } else {
            edits.push(Edit::replace(start..end, " "));
        }
    }
    edits
}

/// The comments, with those joined that only blanks separate.
fn comment_runs(outline: &Outline<'_>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for comment in &outline.comments {
        match runs.last_mut() {
            Some(run) if outline.text[run.end..comment.start].trim_matches(BLANKS).is_empty() => {
                run.end = comment.end;
            }
            _ => runs.push(comment.clone()),
        }
    }
    runs
}

fn is_in_directive(outline: &Outline<'_>, offset: usize) -> bool {
    let next = outline.directives.partition_point(|directive| directive.end <= offset);
    outline.directives.get(next).is_some_and(|directive| directive.contains(&offset))
}
