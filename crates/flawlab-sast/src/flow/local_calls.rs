//! Calls of the file's own functions.
//!
//! The callee gets a copy of what matters in its arguments, in terms of its own parameters, so that
//! calls which look alike share one analysis. Its effects are then put in the caller's terms.

use std::collections::HashSet;
use std::rc::Rc;

use super::interpreter::{Call, Interpreter, Summary};
use crate::file::Syntax;
use crate::flaw::Flaw;
use crate::state::{Cell, Evidence, Id, Place, Role, Root, State, Step, StepKind, Taint, Value};

/// A function is analysed from this many states with all their detail, and then from as many again
/// that have only the untrusted data. That keeps the time in step with the size of the file.
const MOST_CONTEXTS: usize = 12;
const DEEPEST_CALLS: usize = 24;
/// How many pointers and fields are followed from an argument, and how many places a call can change.
const DEEPEST_ARGUMENT: u32 = 4;
const MOST_EFFECTS: usize = 64;

/// How the callee's terms relate to the caller's.
struct Binding {
    call: usize,
    callee: usize,
    entry: State,
    has_detail: bool,
    /// The caller's pieces of input, in the order of their [`Root::Passed`] numbers.
    passed: Vec<Taint>,
    /// The caller's places that hold a value, or have a field or a target that does.
    occupied: HashSet<Cell>,
    /// For a place of the callee, the pointer of the caller that leads to it.
    pointers: Vec<(Cell, Value)>,
}

impl Interpreter<'_> {
    pub fn call_local(&mut self, call: &Call<'_>, function: usize) -> Value {
        let is_followed = !self.stack.contains(&function) && self.stack.len() < DEEPEST_CALLS;
        for (has_detail, most) in [(true, MOST_CONTEXTS), (false, 2 * MOST_CONTEXTS)] {
            if !is_followed {
                break;
            }
            let binding = self.bind(call, function, has_detail);
            let known = self.summaries[function].iter().find(|(entry, _)| *entry == binding.entry);
            let summary = match known {
                Some((_, summary)) => Rc::clone(summary),
                None if self.summaries[function].len() < most
                    && (self.fuel > 0 || binding.entry == State::default()) =>
                {
                    let summary = Rc::new(self.run(function, binding.entry.clone()));
                    self.summaries[function].push((binding.entry.clone(), Rc::clone(&summary)));
                    summary
                }
                None => continue,
            };
            if !has_detail {
                call.arguments.iter().for_each(|argument| self.forget_text(argument));
            }
            return self.take_effects(&binding, function, &summary);
        }
        self.call_unknown(call)
    }

    fn bind(&mut self, call: &Call<'_>, function: usize, has_detail: bool) -> Binding {
        let (entry, passed, pointers) = Default::default();
        let occupied = self.state.cells().flat_map(|cell| self.cells.holders(cell)).collect();
        let mut binding = Binding {
            call: call.node,
            callee: call.callee,
            entry,
            has_detail,
            passed,
            occupied,
            pointers,
        };
        for (parameter, argument) in
            self.file.functions[function].parameters.iter().zip(&call.arguments)
        {
            let declarator = self.tree.field(parameter.declaration, "declarator");
            let is_reference =
                declarator.is_some_and(|node| self.tree.kind(node) == "reference_declarator");
            let Some(cell) = parameter.name.map(|name| self.cells.cell(Place::Local(name))) else {
                continue;
            };
            if !self.types.contains_key(&cell) {
                self.stack.push(function);
                self.declare_parameter(parameter);
                self.stack.pop();
            }
            self.pass(&mut binding, argument.value.clone().converted(self.type_of(cell)), cell, 0);
            let is_assignment =
                self.tree.kind(self.tree.bare(argument.node)) == "assignment_expression";
            if let Some(location) = self.plain_location(argument.node).filter(|_| !is_assignment) {
                self.pass_fields(&mut binding, location.cells[0], cell, 0);
                if is_reference {
                    binding.pointers.push((cell, Value::pointer(location.cells[0])));
                }
            }
        }
        let callee = &self.file.functions[function];
        if let Some(format) = call.at(callee.parameters.len()).filter(|_| callee.is_variadic) {
            let printed = self.print(format, call.after(callee.parameters.len()));
            if printed.is_tainted() && printed.text.is_some() {
                let cell = self.cells.cell(Place::Printed(callee.node));
                self.pass(&mut binding, printed, cell, 0);
            }
        }
        let is_tainted = |&cell: &Cell| {
            self.state.get(cell).is_some_and(|value| self.state.leads_to_input(value))
        };
        let tainted = Vec::from_iter(self.state.cells().filter(is_tainted));
        binding.occupied = tainted.iter().flat_map(|&cell| self.cells.holders(cell)).collect();
        let mut globals = Vec::from_iter(tainted.iter().map(|&cell| self.cells.root(cell)));
        globals.retain(|&cell| matches!(self.cells.place(cell), Place::Global(_)));
        globals.sort_unstable();
        globals.dedup();
        // Of the global variables, the callee is told only what is untrusted.
        binding.has_detail = false;
        for global in globals {
            let value = self.read(global);
            self.pass(&mut binding, value, global, 0);
            self.pass_fields(&mut binding, global, global, 0);
        }
        binding
    }

    /// Gives the callee's place `to` the value, and its target what the value points to.
    fn pass(&mut self, binding: &mut Binding, value: Value, to: Cell, depth: u32) {
        let value = self.state.settled(value);
        let mut copy = Value { file_check: value.file_check, ..Value::default() };
        if value.is_tainted() {
            copy = Value {
                taints: Vec::new(),
                targets: Vec::new(),
                evidence: Evidence::default(),
                text: None,
                target_facts: Vec::new(),
                ..value.clone()
            };
            copy.range = self.range_of(&value);
            for taint in &value.taints {
                copy.taints.push(binding.enter(taint));
            }
        }
        if matches!(value.role, Role::Arguments | Role::Socket | Role::Function(_)) {
            copy.role = value.role.clone();
        }
        if binding.has_detail {
            (copy.text, copy.room) = (value.text.clone(), value.room);
        }
        if copy != Value::default() {
            binding.entry.set(to, copy);
        }
        if !value.targets.is_empty() && depth < DEEPEST_ARGUMENT {
            let target = self.cells.cell(Place::Target(to));
            let contents = self.contents(&value);
            self.pass(binding, contents, target, depth + 1);
            value
                .targets
                .iter()
                .for_each(|&from| self.pass_fields(binding, from, target, depth + 1));
            binding.pointers.push((target, value));
        }
    }

    fn pass_fields(&mut self, binding: &mut Binding, from: Cell, to: Cell, depth: u32) {
        for (field, name) in self.cells.fields(from) {
            if depth < DEEPEST_ARGUMENT
                && binding.occupied.contains(&field)
                && binding.pointers.len() < MOST_EFFECTS
            {
                let (value, to) =
                    (self.load(&self.whole(vec![field])), self.cells.cell(Place::Field(to, name)));
                self.pass(binding, Value { room: None, ..value }, to, depth + 1);
                self.pass_fields(binding, field, to, depth + 1);
            }
        }
    }

    fn take_effects(&mut self, binding: &Binding, function: usize, summary: &Summary) -> Value {
        for flaw in &summary.flaws {
            let taint = flaw.taint.as_ref().map(|taint| binding.leave(taint));
            self.flaws.push(Flaw { taint, ..flaw.clone() });
        }
        let Some(exit) = &summary.exit else {
            self.has_ended = true;
            return Value::default();
        };
        for (id, checks) in exit.all_checks() {
            if matches!(id.root, Root::Read(_)) && id.part == 0 {
                self.state.renew(binding.outer_id(id).root);
            }
            let outer = self.state.checks(binding.outer_id(id));
            outer.known |= checks.known;
            outer.screened |= checks.screened;
            outer.longest = checks.longest.or(outer.longest);
        }

        let result = self.cells.cell(Place::Made(self.file.functions[function].node));
        let result = exit.get(result).cloned().unwrap_or_default();
        let mut reached = Vec::from_iter(binding.pointers.iter().map(|(cell, _)| *cell));
        reached.extend(&result.targets);
        let is_input = |&cell: &Cell| {
            binding.entry.get(cell).is_some()
                || exit.get(cell).is_some_and(|value| exit.leads_to_input(value))
        };
        let is_global =
            |&cell: &Cell| matches!(self.cells.place(self.cells.root(cell)), Place::Global(_));
        reached.extend(exit.cells().filter(is_global).filter(is_input));
        let mut changed = Vec::new();
        for cell in exit.cells() {
            if self.is_under(cell, &reached) {
                reached.extend(exit.get(cell).iter().flat_map(|value| &value.targets));
            }
        }
        for cell in exit.cells().filter(|&cell| self.is_under(cell, &reached)) {
            changed.extend(
                exit.get(cell)
                    .filter(|&value| binding.entry.get(cell) != Some(value))
                    .map(|value| (cell, value)),
            );
        }
        changed.truncate(MOST_EFFECTS);
        let writes = Vec::from_iter(changed.into_iter().map(|(cell, value)| {
            (self.outer_pointer(binding, cell), self.outer_value(binding, value))
        }));
        for (pointer, value) in writes {
            for &cell in &pointer.targets {
                if pointer.targets.len() == 1 && !pointer.is_offset {
                    self.state.set(cell, value.clone());
                } else {
                    self.write_part(cell, &value);
                }
            }
        }
        self.outer_value(binding, &result).with_step(binding.callee, StepKind::Returned)
    }

    /// Whether `cell` is one of `holders`, or is reached through their fields and pointers.
    fn is_under(&self, cell: Cell, holders: &[Cell]) -> bool {
        self.cells.holders(cell).any(|holder| holders.contains(&holder))
    }

    /// A pointer to what the caller calls a place of the callee.
    fn outer_pointer(&mut self, binding: &Binding, cell: Cell) -> Value {
        if let Some((_, pointer)) = binding.pointers.iter().find(|(inner, _)| *inner == cell) {
            return pointer.clone();
        }
        let places = match *self.cells.place(cell) {
            Place::Global(_) | Place::Literal(_) => return Value::pointer(cell),
            Place::Field(holder, name) => {
                let holders = self.outer_pointer(binding, holder).targets;
                holders.into_iter().map(|holder| Place::Field(holder, name)).collect()
            }
            Place::Target(holder) => {
                self.outer_pointer(binding, holder).targets.into_iter().map(Place::Target).collect()
            }
            _ => vec![Place::Returned { call: binding.call, made: cell }],
        };
        Value {
            targets: places.into_iter().map(|place| self.cells.cell(place)).collect(),
            ..Value::default()
        }
    }

    fn outer_value(&mut self, binding: &Binding, inner: &Value) -> Value {
        let mut value = inner.clone();
        value.taints = inner.taints.iter().map(|taint| binding.leave(taint)).collect();
        value.targets = inner
            .targets
            .iter()
            .flat_map(|&cell| self.outer_pointer(binding, cell).targets)
            .collect();
        value.target_facts.clear();
        value.evidence.0.iter_mut().for_each(|(_, id, _)| *id = binding.outer_id(*id));
        if let Role::Length { of, .. } = &mut value.role {
            of.iter_mut().for_each(|taint| *taint = binding.leave(taint));
        }
        value
    }
}

impl Binding {
    /// A piece of the caller's input, as the callee knows it.
    fn enter(&mut self, taint: &Taint) -> Taint {
        let known = self.passed.iter().position(|passed| passed.id == taint.id);
        let number = known.unwrap_or_else(|| {
            self.passed.push(taint.clone());
            self.passed.len() - 1
        });
        let id = Id::whole(Root::Passed(number));
        self.entry.checks(id);
        Taint { id, trace: Rc::new([]), ..*taint }
    }

    /// A piece of the callee's input, as the caller knows it.
    fn leave(&self, inner: &Taint) -> Taint {
        let mut taint = Taint { id: self.outer_id(inner.id), ..inner.clone() };
        if let Root::Passed(number) = inner.id.root
            && let Some(passed) = self.passed.get(number)
        {
            taint.trace = Rc::clone(&passed.trace);
            taint.follow(&[Step { node: self.callee, kind: StepKind::Passed }]);
            taint.follow(&inner.trace);
        }
        taint
    }

    fn outer_id(&self, id: Id) -> Id {
        match id.root {
            Root::Passed(number) => match self.passed.get(number) {
                Some(passed) if id.part == 0 => passed.id,
                Some(passed) => passed.id.part((self.call, id.part)),
                None => id,
            },
            Root::Read(_) => Id { root: Root::read_at((self.call, id.root)), ..id },
        }
    }
}
