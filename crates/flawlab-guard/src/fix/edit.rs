//! An edit, and the place of the finding that it is for.

use std::ops::Range;

use flawlab_core::finding::Finding;
use tree_sitter::Node;

use super::style::Style;
use crate::syntax::{Syntax, parts, spans_line};

#[derive(Default)]
pub(super) struct Edit {
    pub title: String,
    /// None overlaps another.
    pub changes: Vec<(Range<usize>, String)>,
    /// The standard headers that it needs, such as `stdio`.
    pub headers: Vec<&'static str>,
    /// A function that it needs, in the form that [`Style::lay_out`] takes.
    pub helper: Option<String>,
}

impl Edit {
    pub(super) fn apply(&self, text: &str) -> String {
        let (mut changes, mut text) = (Vec::from_iter(&self.changes), text.to_owned());
        changes.sort_by_key(|(bytes, _)| bytes.start);
        changes.into_iter().rev().for_each(|(bytes, new)| text.replace_range(bytes.clone(), new));
        text
    }

    /// Where these bytes are afterwards, with all that was put among them.
    pub(super) fn moved(&self, bytes: &Range<usize>) -> Range<usize> {
        let shifted = |at: usize, is_before: &dyn Fn(&Range<usize>) -> bool| {
            let before = self.changes.iter().filter(|(old, _)| is_before(old));
            before.fold(at, |at, (old, new)| (at + new.len()).saturating_sub(old.len()))
        };
        shifted(bytes.start, &|old| old.end <= bytes.start)..shifted(bytes.end, &|old| {
            old.start < bytes.end
        })
    }
}

pub(super) struct Site<'t> {
    pub syntax: &'t Syntax<'t>,
    pub finding: &'t Finding,
    /// The one that holds the finding.
    pub function: Node<'t>,
    pub style: Style,
}

impl<'t> Site<'t> {
    pub(super) fn of(syntax: &'t Syntax<'t>, finding: &'t Finding) -> Option<Self> {
        let function = syntax.functions().filter(|&own| spans_line(own, finding.line)).last()?;
        finding.file.is_none().then(|| Self {
            syntax,
            finding,
            function,
            style: Style::of(syntax, function),
        })
    }

    /// Adds the headers that the edit needs and the file lacks, and then its helper, after the last
    /// `#include` above it.
    pub(super) fn with_preamble(&self, mut edit: Edit) -> Edit {
        let (syntax, end) = (self.syntax, self.style.line_end);
        let first = edit.changes.iter().map(|(bytes, _)| bytes.start).min().unwrap_or(0);
        let mut includes = parts(syntax.root());
        includes.retain(|own| own.kind() == "preproc_include" && own.end_byte() <= first);
        let has = |name: &str| {
            let spellings = [format!("<{name}.h>"), format!("<c{name}>")];
            includes
                .iter()
                .filter_map(|&own| syntax.field(own, "path"))
                .any(|path| spellings.iter().any(|own| own == path))
        };
        let lacking = edit.headers.iter().filter(|name| !has(name));
        let mut preamble: String =
            lacking.map(|name| format!("#include <{name}.h>{end}")).collect();
        if let Some(helper) = &edit.helper {
            preamble += &format!("{end}{}{end}", self.style.lay_out(helper, ""));
        }
        let at = includes.last().map_or(0, Node::end_byte);
        edit.changes.insert(0, (at..at, preamble));
        edit
    }
}
