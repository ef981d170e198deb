//! A function of the file, with its parameters and its local variables.

use std::collections::{HashMap, HashSet};

use flawlab_graph::{Flow, Tree};

use super::macros::Macros;
use super::syntax::Syntax;

pub(crate) struct Function<'a> {
    pub node: usize,
    /// Its name without a class or namespace, or nothing for statements outside any function.
    pub name: &'a str,
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    pub is_static: bool,
    pub flow: Flow,
    /// For each use of a local variable, the leaf that declares it.
    locals: HashMap<usize, usize>,
}

/// The nodes of one parameter. One that is not used may have no name.
pub(crate) struct Parameter {
    pub declaration: usize,
    pub name: Option<usize>,
}

impl<'a> Function<'a> {
    pub fn new(tree: &Tree<'a>, macros: &Macros<'a>, flow: Flow) -> Self {
        let node = flow.steps[0].node;
        let declarator = tree.field(node, "declarator");
        let name =
            declarator.and_then(|declarator| tree.last_name(tree.declared_name(declarator)?));
        let list = declarator.and_then(|declarator| {
            tree.descendants(declarator).find(|&n| tree.is(n, "parameters"))
        });
        let parameters = (list.into_iter().flat_map(|list| tree.children(list)))
            .filter(|&declaration| !matches!(tree.text(declaration), "void" | "..."))
            .map(|declaration| {
                let declarator = tree.field(declaration, "declarator").unwrap_or(declaration);
                let name = tree.declared_name(declarator);
                Parameter { declaration, name: name.filter(|&n| tree.kind(n) == "identifier") }
            });
        let parameters = Vec::from_iter(parameters);

        let local_declarators = tree.descendants(node).filter(|&inner| {
            tree.is(inner, "declarator")
                && matches!(tree.kind(tree.parent(inner)), "declaration" | "for_range_loop")
        });
        let declared: HashSet<_> = (local_declarators
            .filter_map(|inner| tree.declared_name(inner)))
        .chain(parameters.iter().filter_map(|parameter| parameter.name))
        .collect();
        let declarations: HashMap<_, _> = (flow.accesses.iter())
            .filter(|access| declared.contains(&access.leaf))
            .map(|access| (access.variable, access.leaf))
            .collect();
        let mut locals: HashMap<_, _> = (flow.accesses.iter())
            .filter_map(|access| Some((access.leaf, *declarations.get(&access.variable)?)))
            .collect();
        // Control flow looks neither inside `sizeof` nor through macros, so a name there means its
        // latest declaration.
        let (mut latest, mut sizeof_end) = (HashMap::new(), 0);
        for inner in tree.descendants(node) {
            if declared.contains(&inner) {
                latest.insert(tree.text(inner), inner);
            } else if tree.kind(inner) == "sizeof_expression" {
                sizeof_end = sizeof_end.max(tree.syntax[inner].end);
            } else if tree.kind(inner) == "identifier" {
                let name = macros.alias(tree.text(inner));
                if inner < sizeof_end || name != tree.text(inner) {
                    locals.extend(latest.get(name).map(|&leaf| (inner, leaf)));
                }
            }
        }
        Self {
            node,
            name: name.unwrap_or_default(),
            parameters,
            is_variadic: list.is_some_and(|list| tree.text(list).contains("...")),
            is_static: tree.children(node).any(|child| tree.text(child) == "static"),
            flow,
            locals,
        }
    }

    /// The leaf that declares the variable at `leaf`, unless it is not local.
    pub fn declaration_of(&self, leaf: usize) -> Option<usize> {
        self.locals.get(&leaf).copied()
    }
}
