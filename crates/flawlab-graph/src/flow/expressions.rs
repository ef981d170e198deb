//! What expressions read and write, and the branches inside them.

use std::mem::replace;

use super::builder::{FlowBuilder, union};
use super::stack::with_stack;
use super::steps::{Access, Effect};

/// What an expression can be assigned through.
#[derive(Clone, Copy)]
struct Place {
    variable: usize,
    leaf: usize,
    /// Whether it is all of the variable, and not an element or what it points to.
    is_whole: bool,
}

impl FlowBuilder<'_> {
    /// Makes a step of each operand, and returns those that are left when it is true, and when false.
    pub(super) fn condition(&mut self, node: usize) -> (Vec<usize>, Vec<usize>) {
        with_stack(|| {
            let (tree, node) = (self.tree, self.unwrapped(node));
            let field = |name| tree.field(node, name);
            match (tree.operator(node), field("left").zip(field("right")), field("argument")) {
                ("&&" | "and", Some((left, right)), _) => {
                    let (yes, no) = self.condition(left);
                    self.open = yes;
                    let (yes, also_no) = self.condition(right);
                    (yes, union(no, also_no))
                }
                ("||" | "or", Some((left, right)), _) => {
                    let (yes, no) = self.condition(left);
                    self.open = no;
                    let (also_yes, no) = self.condition(right);
                    (union(yes, also_yes), no)
                }
                ("!" | "not", _, Some(inner)) if self.short_circuits(self.unwrapped(inner)) => {
                    let (yes, no) = self.condition(inner);
                    (no, yes)
                }
                _ => {
                    self.simple(node);
                    let tested = self.open.clone();
                    (self.outcome(&tested, node, true), self.outcome(&tested, node, false))
                }
            }
        })
    }

    /// What is inside the parentheses.
    pub(super) fn unwrapped(&self, mut node: usize) -> usize {
        while matches!(self.tree.kind(node), "parenthesized_expression" | "condition_clause") {
            let mut children = self.tree.children(node);
            match (children.next(), children.next()) {
                (Some(only), None) => node = only,
                _ => break,
            }
        }
        node
    }

    fn short_circuits(&self, node: usize) -> bool {
        let tree = self.tree;
        matches!(tree.operator(node), "&&" | "||" | "and" | "or")
            && tree.field(node, "left").and(tree.field(node, "right")).is_some()
    }

    /// Records what an expression reads and writes.
    pub(super) fn evaluate(&mut self, node: usize) {
        with_stack(|| {
            let tree = self.tree;
            let field = |name| tree.field(node, name);
            match tree.kind(node) {
                "identifier" | "field_expression" => {
                    if let Some(place) = self.place(node) {
                        self.read(place);
                    }
                }
                // Without headers, `T a(b);` and `(b) - c` parse with `b` as a type.
                "type_identifier" => self.read_if_local(node),
                "lambda_expression" => {
                    let names =
                        tree.descendants(node).filter(|&leaf| tree.kind(leaf) == "identifier");
                    names.for_each(|name| self.read_if_local(name));
                }
                "sizeof_expression" | "field_declaration_list" | "function_definition" => {}
                "declaration" => {
                    let declarators =
                        tree.children(node).filter(|&child| tree.is(child, "declarator"));
                    match field("value") {
                        Some(value) => self.assigning(
                            |builder| builder.evaluate(value),
                            |builder| {
                                declarators
                                    .flat_map(|declarator| builder.declared(declarator))
                                    .collect()
                            },
                        ),
                        None => declarators.for_each(|declarator| self.declare(declarator)),
                    }
                }
                "field_initializer" => self.assigning(
                    |builder| builder.evaluate_children(node),
                    |builder| {
                        Vec::from_iter(tree.children(node).next().map(|name| builder.whole(name)))
                    },
                ),
                "assignment_expression" => {
                    self.assign(field("left"), field("right"), tree.operator(node) != "=")
                }
                "update_expression" => self.assign(field("argument"), None, true),
                "call_expression" => self.call(node),
                "binary_expression" if self.short_circuits(node) => {
                    let (yes, no) = self.condition(node);
                    self.open = union(yes, no);
                }
                "conditional_expression" => {
                    let Some(condition) = field("condition") else {
                        return self.evaluate_children(node);
                    };
                    let (yes, no) = self.condition(condition);
                    self.open = yes;
                    self.simple_if_any(field("consequence"));
                    let after = replace(&mut self.open, no);
                    self.simple_if_any(field("alternative"));
                    self.join(after);
                }
                "compound_statement" => self.statement(node),
                _ => self.evaluate_children(node),
            }
        });
    }

    fn evaluate_children(&mut self, node: usize) {
        let tree = self.tree;
        tree.children(node).for_each(|child| self.evaluate(child));
    }

    fn call(&mut self, node: usize) {
        let tree = self.tree;
        if let Some(callee) = tree.field(node, "function") {
            match tree.kind(callee) {
                "identifier" => self.read_if_local(callee),
                "qualified_identifier" | "template_function" => {}
                _ => self.evaluate(callee),
            }
        }
        let mut passed_by_address = Vec::new();
        for argument in
            tree.field(node, "arguments").into_iter().flat_map(|list| tree.children(list))
        {
            let bare = self.without_casts(argument);
            match tree.field(bare, "argument").filter(|_| tree.operator(bare) == "&") {
                Some(target) => {
                    if let Some(place) = self.place(target) {
                        self.read(place);
                        passed_by_address.push(place);
                    }
                }
                None => self.evaluate(argument),
            }
        }
        for place in passed_by_address {
            self.access(place, Effect::PartialWrite);
        }
    }

    fn without_casts(&self, mut node: usize) -> usize {
        loop {
            node = self.unwrapped(node);
            match self.tree.field(node, "value") {
                Some(value) if self.tree.kind(node) == "cast_expression" => node = value,
                _ => return node,
            }
        }
    }

    /// A range `for` sets its variable. A loop macro is taken to set its first argument.
    pub(super) fn next_element(&mut self, node: usize) {
        let tree = self.tree;
        let (target, sources) = match tree.field(node, "condition") {
            None => (tree.field(node, "declarator"), Vec::from_iter(tree.field(node, "right"))),
            Some(call) => {
                let list = tree.field(self.unwrapped(call), "arguments");
                let mut arguments =
                    list.into_iter().flat_map(|list| tree.children(list)).peekable();
                (arguments.next_if(|&first| tree.kind(first) == "identifier"), arguments.collect())
            }
        };
        self.assigning(
            |builder| sources.into_iter().for_each(|source| builder.evaluate(source)),
            |builder| match target {
                Some(target) if tree.is(target, "declarator") => builder.declared(target),
                _ => Vec::from_iter(target.map(|name| builder.whole(name))),
            },
        );
    }

    pub(super) fn declare(&mut self, declarator: usize) {
        let value = self.tree.field(declarator, "value");
        self.assigning(
            |builder| value.into_iter().for_each(|value| builder.evaluate(value)),
            |builder| builder.declared(declarator),
        );
    }

    /// Brings the names of a declarator into scope.
    fn declared(&mut self, declarator: usize) -> Vec<Place> {
        let (tree, mut places, mut left) = (self.tree, Vec::new(), vec![declarator]);
        while let Some(node) = left.pop() {
            if tree.is(node, "size") || tree.is(node, "parameters") {
                self.evaluate(node);
            } else if tree.kind(node) == "identifier" {
                let variable = self.variables.declare(tree.text(node));
                places.push(Place { variable, leaf: node, is_whole: true });
            } else {
                left.extend(tree.children(node).filter(|&child| !tree.is(child, "value")));
            }
        }
        places
    }

    fn assign(&mut self, target: Option<usize>, value: Option<usize>, reads_target: bool) {
        self.assigning(
            |builder| value.into_iter().for_each(|value| builder.evaluate(value)),
            |builder| {
                let place = target.and_then(|target| builder.place(target));
                if let Some(place) = place
                    && (reads_target || !place.is_whole)
                {
                    builder.read(place);
                }
                Vec::from_iter(place)
            },
        );
    }

    /// Evaluates a value and writes it to its targets, which then stand for it as operands.
    fn assigning(
        &mut self,
        value: impl FnOnce(&mut Self),
        targets: impl FnOnce(&mut Self) -> Vec<Place>,
    ) {
        let from = self.operands.len();
        value(self);
        let operands = self.operands.split_off(from);
        let places = targets(self);
        self.operands.truncate(from);
        for place in places {
            self.flow.computed_from.extend(operands.iter().map(|&operand| (place.leaf, operand)));
            self.access(place, if place.is_whole { Effect::Write } else { Effect::PartialWrite });
            self.operands.push(place.leaf);
        }
    }

    /// Evaluates what it takes to find the place that `node` names, but does not read that place.
    fn place(&mut self, node: usize) -> Option<Place> {
        with_stack(|| {
            let (tree, node) = (self.tree, self.without_casts(node));
            match (tree.kind(node), tree.field(node, "argument")) {
                ("identifier", _) => Some(self.whole(node)),
                ("field_expression", Some(holder)) => {
                    let leaf = tree.field(node, "field")?;
                    if tree.kind(holder) == "this" {
                        let variable = self.variables.field(None, tree.text(leaf));
                        return Some(Place { variable, leaf, is_whole: true });
                    }
                    let holder = self.place(holder)?;
                    self.read(holder);
                    let variable = self.variables.field(Some(holder.variable), tree.text(leaf));
                    Some(Place { variable, leaf, ..holder })
                }
                ("field_expression", None) => None,
                ("subscript_expression" | "pointer_expression", Some(base))
                    if tree.operator(node) != "&" =>
                {
                    let place = self.place(base);
                    tree.children(node)
                        .filter(|&child| child != base)
                        .for_each(|index| self.evaluate(index));
                    place.map(|place| Place { is_whole: false, ..place })
                }
                _ => {
                    self.evaluate(node);
                    None
                }
            }
        })
    }

    fn whole(&mut self, leaf: usize) -> Place {
        Place { variable: self.variables.named(self.tree.text(leaf)), leaf, is_whole: true }
    }

    fn read_if_local(&mut self, leaf: usize) {
        if let Some(variable) = self.variables.local(self.tree.text(leaf)) {
            self.read(Place { variable, leaf, is_whole: true });
        }
    }

    fn read(&mut self, place: Place) {
        self.operands.push(place.leaf);
        self.access(place, Effect::Read);
    }

    fn access(&mut self, Place { variable, leaf, .. }: Place, effect: Effect) {
        self.flow.accesses.push(Access { variable, leaf, effect });
    }
}
