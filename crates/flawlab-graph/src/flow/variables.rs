//! Which variable a name means. Variables are numbered in the order in which they appear.

use std::collections::HashMap;

/// The variables of one function, and the scopes that are open.
#[derive(Default)]
pub struct Variables<'a> {
    count: usize,
    locals: HashMap<&'a str, usize>,
    /// Each declaration in scope, with the variable that it hides.
    hidden: Vec<(&'a str, Option<usize>)>,
    /// Fields by the variable that holds them, and names that the function does not declare.
    others: HashMap<(Option<usize>, &'a str), usize>,
}

impl<'a> Variables<'a> {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn declare(&mut self, name: &'a str) -> usize {
        self.hidden.push((name, self.locals.insert(name, self.count)));
        self.count += 1;
        self.count - 1
    }

    pub fn local(&self, name: &str) -> Option<usize> {
        self.locals.get(name).copied()
    }

    /// The local variable of this name, or else the global one.
    pub fn named(&mut self, name: &'a str) -> usize {
        self.local(name).unwrap_or_else(|| self.field(None, name))
    }

    pub fn field(&mut self, holder: Option<usize>, name: &'a str) -> usize {
        *self.others.entry((holder, name)).or_insert_with(|| {
            self.count += 1;
            self.count - 1
        })
    }

    /// Opens a scope, and returns the mark that [`Self::leave`] takes to close it.
    pub fn enter(&self) -> usize {
        self.hidden.len()
    }

    pub fn leave(&mut self, scope: usize) {
        for (name, hidden) in self.hidden.drain(scope..).rev() {
            match hidden {
                Some(variable) => self.locals.insert(name, variable),
                None => self.locals.remove(name),
            };
        }
    }
}
