//! Questions about the syntax tree that several analyses ask.

use flawlab_graph::{LOOP_MACRO, Tree};

pub(crate) trait Syntax<'a> {
    fn parent(&self, node: usize) -> usize;
    /// The nodes around `node`, from the innermost to its function.
    fn ancestors(&self, node: usize) -> impl Iterator<Item = usize>;
    /// What is inside the parentheses and casts.
    fn bare(&self, node: usize) -> usize;
    /// The name that a declarator declares.
    fn declared_name(&self, declarator: usize) -> Option<usize>;
    /// The last name of a variable, field or function, without its holder or namespace.
    fn last_name(&self, node: usize) -> Option<&'a str>;
    /// The arguments of a call.
    fn arguments(&self, call: usize) -> Vec<usize>;
    fn is_in_loop(&self, node: usize) -> bool;
}

impl<'a> Syntax<'a> for Tree<'a> {
    fn parent(&self, node: usize) -> usize {
        self.syntax[node].parent
    }

    fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        let parent = |&node: &usize| Some(self.parent(node)).filter(|&parent| parent != 0);
        std::iter::successors(parent(&node), parent)
    }

    fn bare(&self, mut node: usize) -> usize {
        loop {
            let inner = match self.kind(node) {
                "parenthesized_expression" | "condition_clause" => self.children(node).last(),
                "cast_expression" => self.field(node, "value"),
                _ => None,
            };
            match inner {
                Some(inner) => node = inner,
                None => return node,
            }
        }
    }

    fn declared_name(&self, mut declarator: usize) -> Option<usize> {
        while self.kind(declarator).ends_with("_declarator") {
            declarator = self
                .field(declarator, "declarator")
                .or_else(|| self.children(declarator).last())?;
        }
        Some(declarator)
    }

    fn last_name(&self, mut node: usize) -> Option<&'a str> {
        loop {
            node = self.bare(node);
            node = match self.kind(node) {
                "identifier" | "field_identifier" | "type_identifier" | "destructor_name" => {
                    return Some(self.text(node));
                }
                "field_expression" | "field_designator" => self.children(node).last()?,
                "subscript_expression" | "pointer_expression" => self.field(node, "argument")?,
                _ => self.field(node, "name")?,
            };
        }
    }

    fn arguments(&self, call: usize) -> Vec<usize> {
        self.field(call, "arguments").into_iter().flat_map(|list| self.children(list)).collect()
    }

    fn is_in_loop(&self, node: usize) -> bool {
        self.ancestors(node).any(|around| {
            matches!(
                self.kind(around),
                "for_statement"
                    | "while_statement"
                    | "do_statement"
                    | "for_range_loop"
                    | LOOP_MACRO
            )
        })
    }
}
