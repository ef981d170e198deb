//! Declarations of local variables, and their first values.

use super::interpreter::{Call, Interpreter, Operand};
use crate::file::{Parameter, Syntax, Type};
use crate::state::{Cell, Place, Text, Value};

impl Interpreter<'_> {
    pub fn declare(&mut self, declaration: usize) {
        let tree = self.tree;
        for declarator in tree.children(declaration).filter(|&child| tree.is(child, "declarator")) {
            let Some(name) = tree.declared_name(declarator) else { continue };
            let (cell, declared) = self.declare_type(declaration, declarator, name);
            // Without headers, `T a(b);` looks like the declaration of a function.
            let value = (tree.field(declarator, "value").or(tree.field(declarator, "parameters")))
                .or(tree.field(declaration, "value"));
            let is_reference = tree.kind(tree.parent(name)) == "reference_declarator";
            if let Some(value) =
                value.filter(|&value| is_reference && tree.kind(value) == "identifier")
            {
                let variable = self.variable(value);
                self.references.insert(cell, variable);
                continue;
            }
            // A static variable has its first value only on the first call.
            let is_static = tree.children(declaration).any(|child| tree.text(child) == "static");
            let is_constant = tree.children(declaration).any(|child| tree.text(child) == "const");
            match value.filter(|_| !is_static || is_constant) {
                Some(value) => self.initialise(declaration, name, cell, declared, value),
                None if declared == Type::String => {
                    let empty = self.literal("", 0);
                    self.write(cell, empty);
                }
                None => self.write(cell, Value::default()),
            }
        }
    }

    /// Notes the type of a parameter, unless it has no name.
    pub fn declare_parameter(&mut self, parameter: &Parameter) -> Option<(Cell, Type)> {
        let declarator = self.tree.field(parameter.declaration, "declarator");
        Some(self.declare_type(
            parameter.declaration,
            declarator.or(parameter.name)?,
            parameter.name?,
        ))
    }

    /// Notes the type that a declaration gives to `name`.
    fn declare_type(&mut self, declaration: usize, declarator: usize, name: usize) -> (Cell, Type) {
        let tree = self.tree;
        let mut declared = self.named_type(tree.field(declaration, "type"));
        let layers = Vec::from_iter(tree.ancestors(name).take_while(|&layer| layer >= declarator));
        for &layer in layers.iter().rev() {
            declared = match tree.kind(layer) {
                "pointer_declarator" => declared.pointer(),
                // A parameter that is written as an array is a pointer.
                "array_declarator" if tree.kind(declaration) != "declaration" => declared.pointer(),
                "array_declarator" => {
                    let length = match tree.field(layer, "size") {
                        Some(size) => self.evaluate(size).range.constant(),
                        None => self.length_of_initialiser(declarator),
                    };
                    declared.array(length)
                }
                _ => declared,
            };
        }
        let cell = self.cells.cell(Place::Local(name));
        self.types.insert(cell, declared);
        (cell, declared)
    }

    fn length_of_initialiser(&self, declarator: usize) -> Option<i64> {
        let (tree, value) = (self.tree, self.tree.field(declarator, "value")?);
        let is_plain = |item| !matches!(tree.kind(item), "initializer_pair" | "ERROR");
        let length = match tree.kind(value) {
            "initializer_list" if tree.children(value).all(is_plain) => {
                tree.children(value).count()
            }
            _ => self.file.string(value)?.chars().count() + 1,
        };
        length.try_into().ok()
    }

    fn named_type(&self, specifier: Option<usize>) -> Type {
        Type::named(flawlab_lang::c::tokens(specifier.map_or("", |node| self.tree.text(node))))
    }

    /// The type in a cast or a `sizeof`.
    pub fn described_type(&self, descriptor: usize) -> Type {
        let stars = self.tree.text(descriptor).matches('*');
        stars.fold(self.named_type(Some(descriptor)), |declared, _| declared.pointer())
    }

    fn initialise(
        &mut self,
        declaration: usize,
        name: usize,
        cell: Cell,
        declared: Type,
        value: usize,
    ) {
        let (tree, source) = (self.tree, value);
        let value = match tree.kind(value) {
            "argument_list" | "parameter_list" => self.construct(declaration, value),
            "initializer_list" if matches!(declared, Type::String | Type::FileStream) => {
                self.construct(declaration, value)
            }
            "initializer_list" => return self.initialise_from_list(cell, declared, value),
            _ => self.evaluate(value),
        };
        if matches!(declared, Type::Array { .. }) {
            self.write(cell, Value::default());
            let contents = self.contents(&value);
            let buffer = self.load(&self.whole(vec![cell]));
            self.fill(&Operand { node: name, value: buffer }, contents);
        } else {
            self.store(name, &self.whole(vec![cell]), value);
            self.copy_fields(source, cell);
        }
    }

    /// Runs the constructor of a declaration's type. The object stands for its first argument.
    fn construct(&mut self, declaration: usize, list: usize) -> Value {
        let tree = self.tree;
        let arguments = Vec::from_iter(tree.children(list).map(|argument| self.operand(argument)));
        let first = arguments.first().map(|first| first.value.clone()).unwrap_or_default();
        let callee = tree.field(declaration, "type").unwrap_or(declaration);
        let name = tree.last_name(callee).unwrap_or_default();
        self.run_call(&Call { node: declaration, callee, name, object: None, arguments });
        match self.named_type(Some(callee)) {
            Type::Unknown => Value::default(),
            _ => first,
        }
    }

    fn initialise_from_list(&mut self, cell: Cell, declared: Type, list: usize) {
        let tree = self.tree;
        self.write(cell, Value::default());
        let mut items = Vec::new();
        for item in tree.children(list) {
            match tree.field(item, "designator").zip(tree.field(item, "value")) {
                Some((designator, value)) => {
                    let (name, value) =
                        (tree.last_name(designator).unwrap_or_default(), self.evaluate(value));
                    let field = self.cells.cell(Place::Field(cell, name));
                    self.write(field, value);
                }
                None => items.push(self.operand(item)),
            }
        }
        if !matches!(declared, Type::Array { .. }) {
            return;
        }
        let elements = self.cells.cell(Place::Target(cell));
        let numbers: Option<Vec<_>> =
            items.iter().map(|item| item.value.range.constant()).collect();
        let contents = match numbers {
            // Only the length of these bytes is needed, and that they are constant.
            Some(numbers) => {
                let pattern = "x".repeat(numbers.iter().filter(|&&number| number != 0).count());
                let text = Text { pattern: pattern.into(), start: self.file.start(list) };
                Value { text: Some(text), ..Value::default() }
            }
            None => {
                let values = items.iter().map(|item| item.value.clone());
                values.reduce(|one, other| one.join(&other)).unwrap_or_default()
            }
        };
        self.write(elements, contents);
        self.note_shell_script(elements, &items);
    }

    /// A constructor sets a member, as in `name(argument)`.
    pub fn initialise_member(&mut self, initialiser: usize) {
        let tree = self.tree;
        let mut children = tree.children(initialiser);
        let (Some(name), Some(list)) = (children.next(), children.next()) else { return };
        let value = tree.children(list).next().map(|first| self.evaluate(first));
        let cell = self.cells.cell(Place::Global(tree.text(name)));
        self.write(cell, value.unwrap_or_default());
    }
}
