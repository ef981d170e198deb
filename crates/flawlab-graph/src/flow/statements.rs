//! Control flow between statements.

use std::mem::{replace, take};

use super::builder::FlowBuilder;
use super::stack::with_stack;
use crate::tree::LOOP_MACRO;

impl FlowBuilder<'_> {
    pub(super) fn function(&mut self, function: usize) {
        let tree = self.tree;
        self.step(function);
        if tree.kind(function) == "function_definition" {
            self.head(function);
            self.optional(tree.field(function, "body"));
        } else {
            self.block(function);
        }
        for (from, label) in take(&mut self.jumps.gotos) {
            match self.jumps.labels.get(label) {
                Some(&target) => self.flow.steps[from].successors.push(target),
                None => self.jumps.returns.push(from),
            }
        }
        let returns = take(&mut self.jumps.returns);
        self.join(returns);
        self.step(tree.descendants(function).end - 1);
    }

    /// Each parameter is a step that writes it, and so is each member that a constructor sets.
    fn head(&mut self, function: usize) {
        let tree = self.tree;
        let declarator = tree.field(function, "declarator");
        // The first list is the function's own, also where it returns a pointer to a function.
        let list = declarator.and_then(|declarator| {
            tree.descendants(declarator).find(|&node| tree.is(node, "parameters"))
        });
        for parameter in list.into_iter().flat_map(|list| tree.children(list)) {
            let name = match tree.kind(parameter) {
                "identifier" => Some(parameter),
                _ => tree.field(parameter, "declarator"),
            };
            if let Some(name) = name {
                self.declare(name);
                self.step(parameter);
            }
        }
        let lists =
            tree.children(function).filter(|&child| tree.kind(child) == "field_initializer_list");
        lists.flat_map(|list| tree.children(list)).for_each(|member| self.simple(member));
    }

    pub(super) fn statement(&mut self, node: usize) {
        with_stack(|| {
            let (tree, scope) = (self.tree, self.variables.enter());
            let field = |name| tree.field(node, name);
            match tree.kind(node) {
                "compound_statement" | "else_clause" => self.block(node),
                "if_statement" => {
                    let (yes, no) = self.condition(field("condition").unwrap_or(node));
                    self.open = yes;
                    self.optional(field("consequence"));
                    let after = replace(&mut self.open, no);
                    self.optional(field("alternative"));
                    self.join(after);
                }
                "while_statement" | "for_statement" | "for_range_loop" | LOOP_MACRO => {
                    self.pre_test_loop(node)
                }
                "do_statement" => self.do_while_loop(node),
                "switch_statement" => self.switch(node),
                "try_statement" => self.try_catch(node),
                // What these declare is still in scope after them.
                _ => return self.unscoped(node),
            }
            self.variables.leave(scope);
        });
    }

    fn unscoped(&mut self, node: usize) {
        let tree = self.tree;
        let label = || tree.field(node, "label").map_or("", |label| tree.text(label));
        match tree.kind(node) {
            "ERROR" | "attributed_statement" | "preproc_else" => self.block(node),
            "preproc_if" | "preproc_elif" => {
                let test = self.step(node);
                self.block(node);
                let after = replace(&mut self.open, vec![test]);
                self.optional(tree.field(node, "alternative"));
                self.join(after);
            }
            "case_statement" => {
                let value = tree.field(node, "value");
                let can_match = |switch: usize| {
                    let chosen = self.constant(self.flow.steps[switch].node);
                    let both = chosen.zip(value.and_then(|value| self.constant(value)));
                    both.is_none_or(|(chosen, value)| chosen == value)
                };
                let switch = self.jumps.switches.last().map(|(switch, _)| *switch);
                let switch = switch.filter(|&switch| can_match(switch));
                self.open.extend(switch);
                if let Some((_, has_default)) = self.jumps.switches.last_mut() {
                    *has_default |= value.is_none();
                }
                self.step(node);
                self.block(node);
            }
            "labeled_statement" => {
                let step = self.step(node);
                self.jumps.labels.insert(label(), step);
                self.block(node);
            }
            "goto_statement" => {
                let step = self.step(node);
                self.jumps.gotos.push((step, label()));
                self.open.clear();
            }
            kind @ ("break_statement" | "continue_statement" | "return_statement"
            | "throw_statement") => {
                self.simple(node);
                let jumps = &mut self.jumps;
                let target = match kind {
                    "break_statement" => jumps.breaks.last_mut(),
                    "continue_statement" => jumps.continues.last_mut(),
                    "throw_statement" => jumps.throws.last_mut(),
                    _ => None,
                };
                // A function that always throws never returns.
                if target.is_none() && kind == "throw_statement" && self.constants.is_some() {
                    self.open.clear();
                }
                target.unwrap_or(&mut jumps.returns).append(&mut self.open);
            }
            "expression_statement" if tree.descendants(node).is_empty() => {}
            _ => {
                self.simple(node);
                if self.constants.is_some_and(|constants| constants.never_returns(tree, node)) {
                    self.open.clear();
                }
            }
        }
    }

    fn optional(&mut self, node: Option<usize>) {
        if let Some(node) = node {
            self.statement(node);
        }
    }

    /// The statements directly under `node`.
    fn block(&mut self, node: usize) {
        let tree = self.tree;
        let is_part_of_head = |child| {
            ["value", "label", "condition", "alternative"].iter().any(|field| tree.is(child, field))
        };
        tree.children(node)
            .filter(|&child| !is_part_of_head(child))
            .for_each(|child| self.statement(child));
    }

    /// Makes one step of a statement or an expression that holds no other statement.
    pub(super) fn simple(&mut self, node: usize) {
        self.evaluate(node);
        self.step(node);
    }

    pub(super) fn simple_if_any(&mut self, node: Option<usize>) {
        if let Some(node) = node {
            self.simple(node);
        }
    }

    fn pre_test_loop(&mut self, node: usize) {
        let tree = self.tree;
        self.simple_if_any(tree.field(node, "initializer"));
        let head = self.next_step();
        let (yes, no) = match (tree.kind(node), tree.field(node, "condition")) {
            ("for_range_loop" | LOOP_MACRO, _) => {
                self.next_element(node);
                let step = self.step(node);
                (vec![step], vec![step])
            }
            (_, Some(condition)) => self.loop_condition(condition),
            (_, None) => (vec![self.step(node)], Vec::new()),
        };
        self.open = yes;
        let breaks = self.loop_body(node);
        self.simple_if_any(tree.field(node, "update"));
        self.jump_to(head);
        self.open = no;
        self.join(breaks);
    }

    fn do_while_loop(&mut self, node: usize) {
        let head = self.next_step();
        let breaks = self.loop_body(node);
        let (yes, no) = self.loop_condition(self.tree.field(node, "condition").unwrap_or(node));
        self.open = yes;
        self.jump_to(head);
        self.open = no;
        self.join(breaks);
    }

    /// Returns the steps that leave the loop.
    fn loop_body(&mut self, node: usize) -> Vec<usize> {
        self.jumps.breaks.push(Vec::new());
        self.jumps.continues.push(Vec::new());
        self.optional(self.tree.field(node, "body"));
        let continues = self.jumps.continues.pop().unwrap_or_default();
        self.join(continues);
        self.jumps.breaks.pop().unwrap_or_default()
    }

    /// `while (1)` and `do … while (0)` are idioms, and go only one way.
    fn loop_condition(&mut self, condition: usize) -> (Vec<usize>, Vec<usize>) {
        let (yes, no) = self.condition(condition);
        match self.tree.text(self.unwrapped(condition)) {
            "1" | "true" | "TRUE" => (yes, Vec::new()),
            "0" | "false" | "FALSE" => (Vec::new(), no),
            _ => (yes, no),
        }
    }

    fn switch(&mut self, node: usize) {
        let tree = self.tree;
        match tree.field(node, "condition") {
            Some(condition) => self.simple(self.unwrapped(condition)),
            None => {
                self.step(node);
            }
        }
        let step = self.next_step() - 1;
        self.open.clear();
        self.jumps.switches.push((step, false));
        self.jumps.breaks.push(Vec::new());
        self.optional(tree.field(node, "body"));
        let breaks = self.jumps.breaks.pop().unwrap_or_default();
        self.join(breaks);
        if let Some((_, false)) = self.jumps.switches.pop() {
            self.open.push(step);
        }
    }

    /// Any step under `try` can throw, and any handler can be the one that catches.
    fn try_catch(&mut self, node: usize) {
        let tree = self.tree;
        self.jumps.throws.push(Vec::new());
        self.step(node);
        self.optional(tree.field(node, "body"));
        let mut uncaught = self.jumps.throws.pop().unwrap_or_default();
        for handler in tree.children(node).filter(|&child| tree.kind(child) == "catch_clause") {
            let (after, scope) = (replace(&mut self.open, uncaught), self.variables.enter());
            let parameters =
                tree.field(handler, "parameters").into_iter().flat_map(|list| tree.children(list));
            for name in parameters.filter_map(|parameter| tree.field(parameter, "declarator")) {
                self.declare(name);
            }
            uncaught = vec![self.step(handler)];
            self.optional(tree.field(handler, "body"));
            self.variables.leave(scope);
            self.join(after);
        }
    }
}
