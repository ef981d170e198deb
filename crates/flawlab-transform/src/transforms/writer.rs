//! Adding lines to a text in the text's own layout.

use crate::edit::Edit;
use crate::outline::Outline;

/// The edits of one text.
pub struct Writer<'o, 'a> {
    pub outline: &'o Outline<'a>,
    pub newline: &'static str,
    pub edits: Vec<Edit>,
}

impl<'o, 'a> Writer<'o, 'a> {
    pub fn for_each(outlines: &'o [Outline<'a>]) -> Vec<Self> {
        let writer = |outline: &'o Outline<'a>| Self {
            outline,
            newline: outline.newline(),
            edits: Vec::new(),
        };
        outlines.iter().map(writer).collect()
    }

    pub fn finish(writers: Vec<Self>) -> Vec<Vec<Edit>> {
        writers.into_iter().map(|writer| writer.edits).collect()
    }

    /// Adds `snippet` before the code at `offset`, indented like it. A tab in the snippet stands for
    /// a further level.
    pub fn add(&mut self, offset: usize, snippet: &str) {
        self.add_indented_like(offset, offset, snippet);
    }

    /// As [`Self::add`], but indented like the code at `model`.
    pub fn add_indented_like(&mut self, offset: usize, model: usize, snippet: &str) {
        let Some(line_start) = self.outline.line_start_before(offset) else {
            // A line is never split, so the snippet joins it.
            let text: String = snippet.lines().flat_map(|line| [line.trim_start(), " "]).collect();
            self.edits.push(Edit::insert(offset, text));
            return;
        };
        let level = level(self.outline.indentation(line_start));
        let model = self.outline.line_start_before(model);
        let indentation = model.map_or("", |start| self.outline.indentation(start));
        let lines = snippet.lines().map(|line| line.replace('\t', level));
        let text: String =
            lines.map(|line| format!("{indentation}{line}{}", self.newline)).collect();
        self.edits.push(Edit::insert(line_start, text));
    }
}

/// One level of indentation, for code that has `indentation`. Normalised C has none, and gets none.
pub fn level(indentation: &str) -> &'static str {
    match indentation {
        "" => "",
        _ if indentation.contains('\t') => "\t",
        _ => "    ",
    }
}
