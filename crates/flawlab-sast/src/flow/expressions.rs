//! The value of each kind of expression.

use flawlab_graph::with_stack;

use super::interpreter::{Interpreter, Operand};
use super::places::Location;
use crate::file::{Syntax, Type, literals};
use crate::rules::Origin;
use crate::state::{Bound, Cell, Facts, Place, Range, Relation, Role, StepKind, Value};

impl Interpreter<'_> {
    pub fn evaluate(&mut self, node: usize) -> Value {
        with_stack(|| self.value_of(node).unwrap_or_default())
    }

    /// It gives nothing for syntax that is damaged, or whose value is not known.
    fn value_of(&mut self, node: usize) -> Option<Value> {
        let tree = self.tree;
        let field = |name| tree.field(node, name);
        Some(match (tree.kind(node), tree.operator(node)) {
            ("identifier", _) => self.name(node),
            ("number_literal" | "char_literal" | "null" | "true" | "false", _) => {
                Value::number(literals::number(tree.text(node))?)
            }
            ("string_literal" | "concatenated_string", _) => {
                self.literal(&self.file.string(node)?, self.file.start(node))
            }
            ("qualified_identifier", _) if tree.last_name(node) == Some("npos") => {
                Value::number(-1)
            }
            // These are how `T a(b);` names `b`.
            ("parameter_declaration", _) => self.value_of(field("type")?)?,
            ("type_identifier", _) if self.function().declaration_of(node).is_some() => {
                self.name(node)
            }
            (
                "parenthesized_expression"
                | "condition_clause"
                | "init_statement"
                | "comma_expression",
                _,
            ) => Vec::from_iter(tree.children(node).map(|child| self.evaluate(child))).pop()?,
            ("declaration", _) => {
                self.declare(node);
                self.name(tree.declared_name(field("declarator")?)?)
            }
            ("cast_expression", _) => {
                let (value, to) =
                    (self.evaluate(field("value")?), self.described_type(field("type")?));
                match to {
                    // A type that is not known may be too narrow for the number to do harm.
                    Type::Unknown => Value { range: Range::default(), ..value },
                    _ => value.converted(to),
                }
            }
            ("sizeof_expression", _) => {
                let bytes = self.size_of(field("type").or(field("value"))?);
                Value {
                    is_unsigned: true,
                    ..bytes.map_or(Value::within(Range::NOT_NEGATIVE), Value::number)
                }
            }
            ("pointer_expression", "&") => self.address_of(field("argument")?),
            ("field_expression" | "subscript_expression" | "pointer_expression", _) => {
                let location = self.locate(node);
                self.load(&location)
            }
            ("conditional_expression", _) | (_, "&&" | "||" | "and" | "or") => {
                let cell = self.cells.cell(Place::Made(node));
                let value = self.state.get(cell).cloned();
                self.state.forget(cell);
                value?
            }
            ("unary_expression", "!" | "not") => self.truth_of(node),
            ("binary_expression", operator) if Relation::parse(operator).is_some() => {
                self.truth_of(node)
            }
            ("unary_expression", "-") => {
                let (zero, right) =
                    (Operand { node, value: Value::number(0) }, self.operand(field("argument")?));
                self.arithmetic(node, &zero, "-", &right)
            }
            ("binary_expression", operator) => {
                if let Some(value) = self.string_operator(node) {
                    return Some(value);
                }
                let (left, right) = (self.operand(field("left")?), self.operand(field("right")?));
                self.arithmetic(node, &left, operator, &right)
            }
            ("assignment_expression", operator) => {
                self.assign(node, field("left")?, operator, field("right")?)
            }
            ("update_expression", operator) => {
                let target = field("argument")?;
                let location = self.locate(target);
                let old = Operand { node: target, value: self.load(&location) };
                let one = Operand { node: field("operator")?, value: Value::number(1) };
                let new = self.arithmetic(node, &old, operator.get(..1)?, &one);
                let new = self.store(target, &location, new);
                if self.file.start(target) == self.file.start(node) { old.value } else { new }
            }
            ("call_expression", _) => self.call(node)?,
            ("new_expression", _) => self.allocate_array(node)?,
            ("unary_expression" | "initializer_list" | "argument_list", _) => {
                tree.children(node).for_each(|child| _ = self.evaluate(child));
                return None;
            }
            _ => return None,
        })
    }

    fn name(&mut self, leaf: usize) -> Value {
        let (file, name) = (self.file, self.tree.text(leaf));
        if self.function().declaration_of(leaf).is_none() {
            if let Some(number) = file.number(leaf) {
                return Value::number(number);
            }
            if let Some((text, start)) = file.string(leaf).zip(file.macros.start_of(name)) {
                return self.literal(&text, start);
            }
            if name == "optarg" {
                return self.new_input(Origin::Arguments, leaf, Bound::Open);
            }
            if file.defines(name) {
                return Value { role: Role::Function(leaf), ..Value::default() };
            }
        }
        let cell = self.variable(leaf);
        self.load(&self.whole(vec![cell]))
    }

    fn size_of(&mut self, node: usize) -> Option<i64> {
        let (tree, node) = (self.tree, self.tree.bare(node));
        match tree.kind(node) {
            "type_descriptor" => self.described_type(node).bytes(),
            "subscript_expression" | "pointer_expression" => {
                self.static_type(tree.field(node, "argument")?).width()
            }
            _ => self.static_type(node).bytes(),
        }
    }

    fn address_of(&mut self, node: usize) -> Value {
        let (tree, node) = (self.tree, self.tree.bare(node));
        if tree.kind(node) == "subscript_expression"
            && let Some(array) = tree.field(node, "argument")
        {
            return Value { is_offset: true, room: None, ..self.evaluate(array) };
        }
        let location = self.locate(node);
        if matches!(location.declared, Type::Array { .. }) {
            return self.load(&location);
        }
        // The variable can now change in ways that are not seen.
        for &cell in &location.cells {
            if let Some(value) = self.state.get(cell).filter(|value| !value.is_tainted()) {
                self.state.set(cell, Value { range: Range::default(), ..value.clone() });
            }
        }
        Value { targets: location.cells, ..Value::default() }
    }

    fn assign(&mut self, node: usize, target: usize, operator: &str, source: usize) -> Value {
        let right = self.operand(source);
        let location = self.locate(target);
        let value = match operator.strip_suffix('=').filter(|operator| !operator.is_empty()) {
            None => right.value,
            Some(operator) => {
                let left = Operand { node: target, value: self.load(&location) };
                match location.declared {
                    Type::String => self.joined_strings(node, &[&left, &right], operator),
                    _ => self.arithmetic(node, &left, operator, &right),
                }
            }
        };
        let value = self.store(target, &location, value);
        if let [cell] = location.cells[..]
            && !location.is_element
        {
            self.copy_fields(source, cell);
        }
        value
    }

    /// Copies the fields of the structure at `source`, if that is one.
    pub fn copy_fields(&mut self, source: usize, to: Cell) {
        let is_variable = matches!(self.tree.kind(source), "identifier" | "field_expression");
        let Some(from) = is_variable.then(|| self.plain_location(source)).flatten() else { return };
        for (field, name) in self.cells.fields(from.cells[0]) {
            let value = self.load(&self.whole(vec![field]));
            if self.state.leads_to_input(&value) {
                let copy = self.cells.cell(Place::Field(to, name));
                self.write(copy, value);
            }
        }
    }

    /// Stores a value at the location that `target` names, and returns it as it is stored.
    pub fn store(&mut self, target: usize, location: &Location, value: Value) -> Value {
        let mut value = value.converted(location.declared).with_step(target, StepKind::Stored);
        if location.declared == Type::String && !value.targets.is_empty() {
            // A string of C++ has contents of its own.
            let contents = self.contents(&value).with_step(target, StepKind::Stored);
            value = self.new_buffer(target, contents);
        }
        self.check_stored_secret(target, &value, location.is_element);
        for &cell in &location.cells {
            if !location.is_element && location.cells.len() == 1 {
                self.write(cell, value.clone());
            } else if value.range.constant() == Some(0) && !value.is_tainted() {
                // This ends a text, or a list of pointers, and may be what cuts it short.
                let contents = self.read(cell);
                if self.is_fixed_element(target) {
                    self.state.learn(&contents.lessons(Facts::SHORT));
                }
            } else {
                self.write_part(cell, &value.clone().cut_to(Bound::Unknown));
            }
        }
        value
    }

    /// Whether `node` is an element at a constant index that is not the last of its array.
    fn is_fixed_element(&mut self, node: usize) -> bool {
        let tree = self.tree;
        let index = tree.field(node, "index").and_then(|index| self.file.number(index));
        let room = tree.field(node, "argument").and_then(|array| self.static_type(array).room());
        index.is_some_and(|index| room.is_none_or(|room| index < room.length - 1))
    }
}
