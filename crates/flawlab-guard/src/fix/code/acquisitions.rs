//! Calls that allocate or open something, and the places that their results are stored in.

use flawlab_lang::c::tokens;
use tree_sitter::Node;

use super::Unit;
use crate::syntax::{Call, above, bare, declarators, operator, within};

/// Something that a program acquires and has to release.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::fix) enum Resource {
    Memory,
    Stream {
        is_read_only: bool,
    },
    Directory,
    Descriptor {
        is_read_only: bool,
    },
    /// A stream from `fdopen` or `popen`. Closing it also closes a descriptor, or waits for a child.
    SharedStream,
}

impl Resource {
    /// What a call to the C library gives.
    pub(in crate::fix) fn of<'t>(unit: &Unit<'t>, call: &Call<'t>) -> Option<Self> {
        let mode = call.arguments.get(1).map_or("", |&mode| unit.text(mode));
        let resource = match call.name {
            "malloc" | "calloc" | "realloc" | "aligned_alloc" | "strdup" | "strndup" => {
                Self::Memory
            }
            "fopen" => Self::Stream { is_read_only: matches!(mode, "\"r\"" | "\"rb\"" | "\"rt\"") },
            "tmpfile" => Self::Stream { is_read_only: false },
            "fdopen" | "popen" => Self::SharedStream,
            "opendir" => Self::Directory,
            "open" => Self::Descriptor {
                is_read_only: tokens(mode)
                    .all(|flag| matches!(flag, "O_RDONLY" | "O_CLOEXEC" | "|")),
            },
            "socket" => Self::Descriptor { is_read_only: false },
            _ => return None,
        };
        unit.is_standard(call.name, call.node).then_some(resource)
    }

    /// The function that releases it, if that has no other effect.
    pub(in crate::fix) fn releaser(self) -> Option<&'static str> {
        match self {
            Self::Memory => Some("free"),
            Self::Stream { .. } => Some("fclose"),
            Self::Directory => Some("closedir"),
            Self::Descriptor { .. } => Some("close"),
            Self::SharedStream => None,
        }
    }

    pub(in crate::fix) fn is_descriptor(self) -> bool {
        matches!(self, Self::Descriptor { .. })
    }
}

/// A call whose result is stored.
pub(in crate::fix) struct Assignment<'t> {
    pub call: Call<'t>,
    /// The left side, or the name that is declared.
    pub target: Node<'t>,
    /// The declaration or the expression statement that it is a whole part of.
    pub statement: Option<Node<'t>>,
}

impl<'t> Assignment<'t> {
    pub(in crate::fix) fn all_in(unit: &Unit<'t>, function: Node<'t>) -> Vec<Self> {
        unit.syntax.calls(function).filter_map(Self::of).collect()
    }

    fn of(call: Call<'t>) -> Option<Self> {
        let holder = above(call.node).find(|outer| {
            !matches!(outer.kind(), "cast_expression" | "parenthesized_expression")
        })?;
        let target = match (holder.kind(), operator(holder)) {
            ("init_declarator", _) => declarators(holder).last()?,
            ("assignment_expression", "=") => holder.child_by_field_name("left")?,
            _ => return None,
        };
        // A check repeats the target, so evaluating it must do nothing.
        let has_effect = |node: Node<'_>| {
            matches!(node.kind(), "update_expression" | "call_expression" | "assignment_expression")
        };
        let statement = holder
            .parent()
            .filter(|parent| matches!(parent.kind(), "declaration" | "expression_statement"));
        (!within(target).any(has_effect)).then_some(Self { call, target, statement })
    }

    pub(in crate::fix) fn resource(&self, unit: &Unit<'t>) -> Option<Resource> {
        Resource::of(unit, &self.call)
    }

    /// Whether it is `p = realloc(p, size)`.
    pub(in crate::fix) fn reallocates_itself(&self, unit: &Unit<'t>) -> bool {
        self.call.name == "realloc"
            && self.resource(unit).is_some()
            && matches!(self.call.arguments[..], [old, _] if unit.syntax.is_same(bare(old), self.target))
    }
}
