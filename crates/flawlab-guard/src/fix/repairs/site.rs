//! The function in which an edit is made, and the headers that the edit needs.

use flawlab_core::finding::Finding;
use tree_sitter::Node;

use super::edit::{Change, Edit};
use super::style::Style;
use crate::fix::code::library::header_of;
use crate::fix::code::variables::Variable;
use crate::fix::code::{Unit, is_conditional};
use crate::fix::refusal::Refusal;
use crate::syntax::{above, parts, spans_line};

/// What an edit is made of, before the headers that it needs are added.
#[derive(Default)]
pub(super) struct Draft {
    pub title: String,
    pub changes: Vec<Change>,
    /// The names from the C library that it uses.
    pub uses: Vec<&'static str>,
    /// A function that it adds, in the form that [`Style::lay_out`] takes.
    pub helper: Option<String>,
}

/// A function that can be read with certainty.
pub(super) struct Site<'u, 't> {
    pub unit: &'u Unit<'t>,
    pub function: Node<'t>,
    pub style: Style,
}

impl<'u, 't> Site<'u, 't> {
    pub(super) fn function_of(unit: &Unit<'t>, finding: &Finding) -> Option<Node<'t>> {
        let around = unit.functions().filter(|&function| spans_line(function, finding.line));
        around.max_by_key(Node::start_byte).filter(|_| finding.file.is_none())
    }

    pub(super) fn around(unit: &'u Unit<'t>, finding: &Finding) -> Result<Self, Refusal> {
        // The parser finds no function where it cannot follow the code at all.
        let unparsed = || Refusal::Unreadable("a macro or an extension".to_owned());
        Self::of(unit, Self::function_of(unit, finding).ok_or_else(unparsed)?)
    }

    pub(super) fn of(unit: &'u Unit<'t>, function: Node<'t>) -> Result<Self, Refusal> {
        unit.readable(function)?;
        Ok(Self { unit, function, style: Style::of(unit, function) })
    }

    /// Adds the headers that the file lacks, and then the helper, after an `#include` that every
    /// build of the function has. Macros such as `_GNU_SOURCE` are defined by then.
    pub(super) fn finish(&self, draft: Draft) -> Result<Edit, Refusal> {
        let Draft { title, mut changes, uses, helper } = draft;
        let (unit, end) = (self.unit, self.style.line_end);
        let locals = Variable::all_in(unit, self.function);
        let is_redefined = |name: &&&str| {
            !unit.is_standard(name, self.function)
                || locals.iter().any(|local| local.name == **name)
        };
        if let Some(name) = uses.iter().find(is_redefined) {
            return Err(Refusal::Redefined(name));
        }

        let mut includes = Vec::from_iter(above(self.function).flat_map(parts).filter(|node| {
            node.kind() == "preproc_include" && node.end_byte() <= self.function.start_byte()
        }));
        // Of an `#if` whose `#else` holds the function, the first branch is never built with it.
        includes.retain(|include| {
            let alternative =
                include.parent().and_then(|branch| branch.child_by_field_name("alternative"));
            alternative.is_none_or(|other| other.start_byte() > self.function.start_byte())
        });
        let path =
            |include: &Node<'_>| unit.syntax.field(*include, "path").unwrap_or_default().trim();
        let mut headers = Vec::from_iter(uses.into_iter().map(header_of));
        headers.sort_unstable();
        headers.dedup();
        headers.retain(|name| {
            let spellings = [format!("<{name}.h>"), format!("\"{name}.h\""), format!("<c{name}>")];
            !includes.iter().any(|include| spellings.iter().any(|spelt| spelt == path(include)))
        });
        // A build that is not checked here may define a name that the header declares.
        let has_other_builds = unit
            .functions()
            .any(|other| is_conditional(other) && other.parent() != self.function.parent());
        if has_other_builds && !headers.is_empty() {
            return Err(Refusal::NoPlaceForHeader);
        }
        let mut preamble: String =
            headers.iter().map(|name| format!("#include <{name}.h>{end}")).collect();
        if let Some(helper) = &helper {
            preamble += &format!("{end}{}{end}", self.style.lay_out(helper, ""));
        }
        if !preamble.is_empty() {
            let last = includes.iter().map(Node::end_byte).max();
            let at = last
                .filter(|&at| unit.syntax.text[..at].ends_with('\n'))
                .ok_or(Refusal::NoPlaceForHeader)?;
            changes.insert(0, (at..at, preamble));
        }
        Ok(Edit { title, changes })
    }
}
