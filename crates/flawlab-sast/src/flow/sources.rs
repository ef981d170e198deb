//! Where untrusted data enters.

use std::num::NonZeroUsize;

use super::checks::facts_of_allowing;
use super::formats::{Piece, pieces};
use super::interpreter::{Call, Interpreter, Operand};
use crate::file::{Syntax, Type, names};
use crate::rules::{Action, Effect, Origin, Returns, Source};
use crate::state::{Bound, Facts, Place, Range, Role, State, Taint, Value};

/// The variables whose purpose is to let the user name a folder or a program.
const PREFERENCES: [&str; 12] = [
    "HOME",
    "PATH",
    "TMPDIR",
    "TMP",
    "TEMP",
    "SHELL",
    "VISUAL",
    "BROWSER",
    "CC",
    "CXX",
    "COMSPEC",
    "USERPROFILE",
];
/// The starts of the variables in which a web server passes a request.
const REQUEST: [&str; 6] =
    ["QUERY_STRING", "PATH_INFO", "REQUEST_URI", "CONTENT_", "HTTP_", "REMOTE_USER"];

impl Interpreter<'_> {
    /// The state in which a function starts if nothing is known of its caller.
    pub fn entry_state(&mut self, function: usize, is_entry_point: bool) -> State {
        let mut entry = State::default();
        self.stack.push(function);
        self.within(&mut entry, |this| this.taint_parameters(is_entry_point));
        self.stack.pop();
        entry
    }

    fn taint_parameters(&mut self, is_entry_point: bool) {
        let function = self.function();
        let is_main = matches!(function.name, "main" | "wmain" | "_tmain");
        for (position, parameter) in function.parameters.iter().enumerate() {
            let Some((cell, declared)) = self.declare_parameter(parameter) else { continue };
            let node = parameter.name.unwrap_or(parameter.declaration);
            if is_main && position == 1 {
                let list = self.cells.cell(Place::Target(cell));
                let arguments = self.new_input(Origin::Arguments, node, Bound::Open);
                self.state.set(list, Value { role: Role::Arguments, ..arguments });
                self.state.set(cell, Value { role: Role::Arguments, ..Value::pointer(list) });
            } else if is_entry_point
                && matches!(declared, Type::String | Type::Pointer { width: Some(1) })
            {
                let text = self.cells.cell(Place::Target(cell));
                let contents = self.new_input(Origin::Parameter, node, Bound::Unknown);
                self.state.set(text, contents);
            }
        }
    }

    /// The bytes that a source at `node` has just read.
    pub fn new_input(&mut self, origin: Origin, node: usize, longest: Bound) -> Value {
        let mut taint = Taint::new(origin, node, longest);
        taint.setting.is_password = origin != Origin::File && self.names_password(node);
        self.state.renew(taint.id.root);
        Value::bytes(vec![taint])
    }

    /// Gives the result of the call, if anything is known of it.
    pub fn read_source(&mut self, call: &Call<'_>, source: &Source) -> Option<Value> {
        let at = |position: Option<NonZeroUsize>| call.at(position.map(NonZeroUsize::get));
        // `getline(std::cin, line)` of C++ has the name of a function of C.
        if call.name == "getline"
            && call.arguments.first().is_some_and(|first| self.tree.operator(first.node) != "&")
        {
            let line = call.at(2).filter(|line| self.static_type(line.node) == Type::String)?;
            self.extract(call.at(1)?, line.node);
            return None;
        }
        let origin = match at(source.stream) {
            Some(stream) => self.origin_of_stream(stream),
            None if source.origin == Origin::Environment => self.origin_of_variable(call.at(1)?),
            None => source.origin,
        };
        if source.argument.is_none() {
            let input = self.new_input(origin, call.node, Bound::Open);
            return Some(match source.returns {
                Some(Returns::Character) => {
                    Value { role: Role::Plain, range: Range::between(0, 255), ..input }
                }
                _ if origin == Origin::WeakRandom => Value { role: Role::Plain, ..input },
                // It may be a number or a pointer, and it is untrusted as either.
                _ => Value { targets: self.new_buffer(call.node, input.clone()).targets, ..input },
            });
        }
        let buffer = at(source.argument)?;
        let size = at(source.size).map(|size| self.range_of(&size.value).high.value());
        let longest = match size {
            None if source.returns == Some(Returns::Buffer) || call.name.starts_with("get") => {
                Bound::Open
            }
            Some(Some(size)) if call.name != "fread" => Bound::At(size.saturating_sub(1)),
            _ => Bound::Unknown,
        };
        let input = self.new_input(origin, buffer.node, longest);
        if source.size.is_none() {
            self.check_fit(call.node, buffer, &input);
        }
        self.fill(buffer, input);
        match source.returns? {
            Returns::Buffer => Some(buffer.value.clone()),
            Returns::Character | Returns::Count => {
                let range = Range {
                    low: Bound::At(-1),
                    high: size.flatten().map_or(Bound::Unknown, Bound::At),
                };
                let count = self.new_input(origin, call.node, Bound::Unknown);
                Some(
                    Value { role: Role::Plain, range, ..count }
                        .with_facts(Facts::HARMLESS | Facts::NOT_ZERO),
                )
            }
        }
    }

    pub fn origin_of_stream(&self, stream: &Operand) -> Origin {
        let name = self.tree.last_name(stream.node).unwrap_or_default();
        let is_zero = self.file.number(stream.node) == Some(0);
        if matches!(name, "stdin" | "cin" | "wcin") || is_zero {
            Origin::Stdin
        } else if stream.value.role == Role::Socket || names::is_socket(name) {
            Origin::Remote
        } else {
            Origin::File
        }
    }

    fn origin_of_variable(&mut self, name: &Operand) -> Origin {
        let name = self.contents(&name.value);
        let name = name.constant_text().unwrap_or_default();
        if PREFERENCES.contains(&name)
            || name.starts_with("XDG_")
            || name.ends_with("PAGER")
            || name.ends_with("EDITOR")
        {
            Origin::Preference
        } else if REQUEST.iter().any(|start| name.starts_with(start)) && !name.ends_with("_PROXY") {
            Origin::Remote
        } else {
            Origin::Environment
        }
    }

    /// Does what `scanf` and its like do.
    pub fn scan(&mut self, call: &Call<'_>, effect: &Effect) -> Option<Value> {
        let position = effect.to?.checked_sub(1)?;
        let format = self.contents(&call.at(position)?.value);
        let Some(format) = format.constant_text() else {
            self.call_unknown(call);
            return None;
        };
        let conversions = pieces(format).into_iter().filter_map(|piece| match piece {
            Piece::Conversion(conversion) if conversion.stars == 0 => Some(conversion),
            _ => None,
        });
        for (conversion, target) in conversions.zip(call.after(position)) {
            let mut input = match (effect.does, call.at(effect.from)) {
                (Action::ScanText, Some(text)) => self.word_of(&text.value, target.node),
                (_, Some(stream)) => {
                    self.new_input(self.origin_of_stream(stream), target.node, Bound::Open)
                }
                (_, None) => self.new_input(Origin::Stdin, target.node, Bound::Open),
            };
            match conversion.letter {
                's' | '[' => {
                    if let Some(width) = conversion.width {
                        input = input.cut_to(Bound::At(width));
                    }
                    if !conversion.allocates {
                        self.check_fit(call.node, target, &input);
                    }
                    input = input.with_facts(match conversion.set.strip_prefix('^') {
                        Some(refused) => Facts::without(refused),
                        None if conversion.letter == '[' => {
                            facts_of_allowing(Facts::without(conversion.set))
                        }
                        None => Facts::NONE,
                    });
                }
                'c' => input = input.cut_to(Bound::Unknown),
                'd' | 'i' | 'u' | 'x' | 'X' | 'o'
                    if conversion.width.is_none() && input.is_tainted() =>
                {
                    let low = if matches!(conversion.letter, 'd' | 'i') {
                        Bound::Open
                    } else {
                        Bound::At(0)
                    };
                    let range = Range { low, high: Bound::Open };
                    input = Value { role: Role::Plain, range, ..input }.with_facts(Facts::HARMLESS);
                }
                _ => input = Value::default(),
            }
            self.fill(target, input);
        }
        None
    }

    /// A part of a text, which is checked apart from the other parts.
    fn word_of(&mut self, text: &Value, node: usize) -> Value {
        let contents = self.contents(text);
        let mut taints = self.state.settled(contents).taints;
        for taint in &mut taints {
            taint.id = taint.id.part(node);
            taint.facts = taint.facts - Facts::OF_NUMBERS;
            *self.state.checks(taint.id) = Default::default();
        }
        Value::bytes(taints)
    }
}
