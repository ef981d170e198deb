//! Reading and writing variables, fields and what pointers point to.

use std::rc::Rc;

use flawlab_graph::with_stack;

use super::interpreter::{Interpreter, Operand};
use super::secrets::predictable;
use crate::file::{Integer, Syntax, Type};
use crate::state::{Bound, Cell, Facts, Place, Range, Role, Taint, Text, Value};

/// What an expression such as `a`, `p->b` or `c[i]` names.
#[derive(Default)]
pub(super) struct Location {
    pub cells: Vec<Cell>,
    pub declared: Type,
    /// Whether it is one element of its cells, whose other elements a write leaves as they are.
    pub is_element: bool,
    /// The predictable number that chose the element, which is then predictable too.
    pub chosen_by: Option<Taint>,
}

impl<'a> Interpreter<'a> {
    pub fn variable(&mut self, leaf: usize) -> Cell {
        let local = self.function().declaration_of(leaf);
        let cell = self.cells.cell(local.map_or(Place::Global(self.tree.text(leaf)), Place::Local));
        self.references.get(&cell).copied().unwrap_or(cell)
    }

    pub fn type_of(&self, cell: Cell) -> Type {
        match self.cells.place(cell) {
            Place::Global(name) | Place::Field(_, name) => self.file.declarations.type_of(name),
            _ => self.types.get(&cell).copied().unwrap_or_default(),
        }
    }

    /// A pointer to a constant text, which stands at this offset of the file.
    pub fn literal(&mut self, text: &str, start: usize) -> Value {
        let cell = self.cells.cell(Place::Literal(text.into()));
        self.literals.entry(cell).or_insert(start);
        Value::pointer(cell)
    }

    /// The value in a cell. One that was never written is a part of whatever holds it.
    pub fn read(&mut self, cell: Cell) -> Value {
        let stored = self.state.get(cell).cloned();
        match (self.cells.place(cell).clone(), stored) {
            (Place::Literal(pattern), stored) => {
                let start = self.literals.get(&cell).copied().unwrap_or(0);
                Value {
                    text: Some(Text { pattern: Rc::clone(&pattern), start }),
                    ..stored.unwrap_or_default()
                }
            }
            (_, Some(stored)) => stored,
            (Place::Global(name), None) => match self.file.declarations.text(name) {
                Some((text, start)) => self.literal(text, *start),
                None => Value::default(),
            },
            (Place::Target(pointer), None) => Value::bytes(self.read(pointer).taints),
            (Place::Field(holder, _), None) => {
                let holder = self.read(holder);
                let is_argument = holder.role == Role::Arguments;
                let mut taints = self.state.settled(holder).taints;
                for taint in &mut taints {
                    taint.id = taint.id.part(cell);
                    taint.facts = taint.facts - Facts::OF_NUMBERS;
                    // The size of a structure says nothing of the length of a text in it.
                    taint.longest = if is_argument { Bound::Open } else { Bound::Unknown };
                    self.state.checks(taint.id);
                }
                Value::bytes(taints)
            }
            _ => Value::default(),
        }
    }

    pub fn read_all(&mut self, cells: &[Cell]) -> Value {
        let values = Vec::from_iter(cells.iter().map(|&cell| self.read(cell)));
        values.into_iter().reduce(|one, other| one.join(&other)).unwrap_or_default()
    }

    /// Replaces all of a cell, with its fields.
    pub fn write(&mut self, cell: Cell, mut value: Value) {
        if matches!(self.cells.place(cell), Place::Literal(_)) {
            return;
        }
        let mut parts = self.cells.parts(cell).to_vec();
        // A pointer that moves within its buffer still points to the same contents.
        parts.retain(|part| !value.targets.contains(part));
        while let Some(part) = parts.pop() {
            if !value.targets.contains(&part) {
                self.state.forget(part);
                parts.extend(self.cells.parts(part));
            }
        }
        let is_local = matches!(self.cells.place(cell), Place::Local(_));
        // Code that is not seen here can change any variable that is not local.
        if !is_local && !value.is_tainted() && value.evidence.0.is_empty() {
            value.range = Range::default();
        }
        let is_unchanged = self.state.get(cell).is_none() && !self.read(cell).is_tainted();
        if value == Value::default() && (is_local || is_unchanged) {
            self.state.forget(cell);
        } else {
            self.state.set(cell, value);
        }
    }

    /// Writes to some of what a cell stands for.
    pub fn write_part(&mut self, cell: Cell, value: &Value) {
        if !matches!(self.cells.place(cell), Place::Literal(_)) {
            let joined = self.read(cell).join(value);
            if joined.is_tainted() || !joined.targets.is_empty() || self.state.get(cell).is_some() {
                self.state.set(cell, Value { text: None, ..joined });
            }
        }
    }

    /// What a pointer points to. A text ends within the buffer that holds it.
    pub fn contents(&mut self, pointer: &Value) -> Value {
        if pointer.targets.is_empty() {
            return Value::bytes(pointer.taints.clone());
        }
        let mut contents = None::<Value>;
        for &target in &pointer.targets {
            let mut value = self.read(target);
            for (id, facts) in pointer.facts_of_target(target) {
                value
                    .taints
                    .iter_mut()
                    .filter(|taint| taint.id == id)
                    .for_each(|taint| taint.facts |= facts);
            }
            contents = Some(contents.map_or(value.clone(), |earlier| earlier.join(&value)));
        }
        let mut contents = contents.unwrap_or_default();
        if let Some(room) = pointer.room {
            let known = contents.text.as_ref().map_or(0, Text::known_length);
            contents = contents.cut_to(Bound::At(room.length - 1 - known));
        }
        Value { text: contents.text.filter(|_| !pointer.is_offset), ..contents }
    }

    /// The value of an expression that names a location.
    pub fn load(&mut self, location: &Location) -> Value {
        let mut value = self.read_all(&location.cells).converted(location.declared);
        value.taints.extend(location.chosen_by.clone());
        let is_number = matches!(location.declared, Type::Integer(_));
        if value.targets.is_empty() && !is_number && value.range.constant().is_none() {
            let target = |&cell: &Cell| self.cells.cell(Place::Target(cell));
            value.targets = location.cells.iter().map(target).collect();
        }
        Value { room: location.declared.room().or(value.room), text: None, ..value }
    }

    /// Evaluates what it takes to find the location that `node` names.
    pub fn locate(&mut self, node: usize) -> Location {
        let (tree, node) = (self.tree, self.tree.bare(node));
        let holder = tree.field(node, "argument");
        with_stack(|| match (tree.kind(node), holder) {
            ("identifier", _) => {
                let cell = self.variable(node);
                self.whole(vec![cell])
            }
            ("field_expression", Some(holder)) => {
                let name = tree.last_name(node).unwrap_or_default();
                let places = match tree.operator(node) {
                    _ if tree.kind(holder) == "this" => vec![Place::Global(name)],
                    "->" => Vec::from_iter(
                        self.evaluate(holder).targets.iter().map(|&cell| Place::Field(cell, name)),
                    ),
                    _ => Vec::from_iter(
                        self.locate(holder).cells.iter().map(|&cell| Place::Field(cell, name)),
                    ),
                };
                let cells = places.into_iter().map(|place| self.cells.cell(place)).collect();
                let is_element = tree.kind(tree.bare(holder)) == "subscript_expression";
                Location { is_element, ..self.whole(cells) }
            }
            ("subscript_expression", Some(array)) => {
                let index = tree
                    .field(node, "index")
                    .or_else(|| tree.children(tree.field(node, "indices")?).next());
                self.element(node, array, index)
            }
            ("pointer_expression", Some(pointer)) if tree.operator(node) == "*" => {
                let sum = tree.bare(pointer);
                match tree.field(sum, "left").filter(|_| tree.operator(sum) == "+") {
                    Some(array) => self.element(node, array, tree.field(sum, "right")),
                    None => self.element(node, pointer, None),
                }
            }
            _ => {
                self.evaluate(node);
                Location::default()
            }
        })
    }

    pub fn whole(&self, cells: Vec<Cell>) -> Location {
        let declared = cells.first().map(|&cell| self.type_of(cell)).unwrap_or_default();
        Location { cells, declared, ..Location::default() }
    }

    fn element(&mut self, node: usize, array: usize, index: Option<usize>) -> Location {
        let (tree, declared) = (self.tree, self.static_type(array));
        let array = self.operand(array);
        let position = index.map(|index| self.operand(index));
        if let Some(index) = &position {
            self.check_index(node, &array, declared, index);
        }
        if array.value.role == Role::Arguments
            && let Some(&list) = array.value.targets.first()
        {
            let name = index.map_or("0", |index| tree.text(index));
            return Location {
                cells: vec![self.cells.cell(Place::Field(list, name))],
                ..Location::default()
            };
        }
        let cells = array.value.targets;
        let is_variable =
            |&cell: &Cell| matches!(self.cells.place(cell), Place::Local(_) | Place::Global(_));
        if index.is_none() && cells.len() == 1 && cells.iter().all(is_variable) {
            return self.whole(cells);
        }
        // Elements of eight bytes may be pointers, and the sign of any element is not known.
        let bytes = declared.width().filter(|&bytes| bytes <= 2);
        let declared = bytes.map(|bytes| Type::Integer(Integer { bytes, is_signed: false }));
        let chosen_by = position.as_ref().and_then(|index| predictable(&index.value)).cloned();
        Location { cells, declared: declared.unwrap_or_default(), is_element: true, chosen_by }
    }

    /// The type of an expression, where a declaration or a cast gives it.
    pub fn static_type(&mut self, node: usize) -> Type {
        let tree = self.tree;
        let inner = match tree.kind(node) {
            "identifier" => {
                let cell = self.variable(node);
                return self.type_of(cell);
            }
            "field_expression" => {
                return self.file.declarations.type_of(tree.last_name(node).unwrap_or_default());
            }
            "cast_expression" => {
                return self.described_type(tree.field(node, "type").unwrap_or(node));
            }
            "parenthesized_expression" | "update_expression" => tree.children(node).next(),
            _ => None,
        };
        inner.map(|inner| with_stack(|| self.static_type(inner))).unwrap_or_default()
    }

    /// The variable or field that `node` is or assigns to, if finding it has no effect.
    pub fn plain_location(&mut self, node: usize) -> Option<Location> {
        let (tree, mut node) = (self.tree, self.tree.bare(node));
        if tree.kind(node) == "assignment_expression" {
            node = tree.bare(tree.field(node, "left")?);
        }
        let mut root = node;
        while tree.kind(root) == "field_expression" {
            root = tree.bare(tree.field(root, "argument")?);
        }
        let location =
            matches!(tree.kind(root), "identifier" | "this").then(|| self.locate(node))?;
        (location.cells.len() == 1).then_some(location)
    }

    pub fn operand(&mut self, node: usize) -> Operand {
        Operand { node, value: self.evaluate(node) }
    }

    /// Forgets the variables in code that is not understood, since it may check or change them.
    pub fn forget_variables_in(&mut self, node: usize) {
        let tree = self.tree;
        for leaf in tree.descendants(node).filter(|&leaf| tree.kind(leaf) == "identifier") {
            if self.function().declaration_of(leaf).is_some() {
                let cell = self.variable(leaf);
                self.write(cell, Value::default());
            }
        }
    }
}
