//! Python's pickle format, read as data.
//!
//! A pickle is a program for a stack machine, which Python lets call any function. Here nothing is
//! called: the few functions that a state dictionary names are recognised, and any other ends the
//! reading. Values refer to each other by index, so that none is copied or nested in memory.

use std::collections::HashMap;

use super::error::TorchFileError::{self, MalformedPickle, PickleCutShort};

/// The longest name of a tensor, a module or a function.
const LONGEST_TEXT: usize = 1024;

/// The index of a value in its pickle.
pub(super) type Id = usize;

/// A Python object, of the few kinds that a state dictionary is made of.
pub(super) enum Value<'a> {
    /// `None` or a float.
    Other,
    /// An integer, or a boolean as 0 or 1.
    Integer(i128),
    Text(&'a str),
    /// A tuple or a list.
    Items(Vec<Id>),
    /// A dictionary, in which each key is followed by its value.
    Dictionary(Vec<Id>),
    Function(Function),
    /// A class such as `FloatStorage`, as `Float`, with the size of one number in bytes.
    StorageType(&'static str, u64),
    /// A reference to something outside the pickle.
    Persistent(Id),
    /// The arguments that would make a tensor.
    Tensor(Id),
}

/// The Python functions that a state dictionary is rebuilt with.
#[derive(Clone, Copy)]
pub(super) enum Function {
    OrderedDict,
    RebuildTensor,
    RebuildParameter,
}

const STORAGE_TYPES: [(&str, u64); 10] = [
    ("Float", 4),
    ("Half", 2),
    ("BFloat16", 2),
    ("Double", 8),
    ("Long", 8),
    ("Int", 4),
    ("Short", 2),
    ("Char", 1),
    ("Byte", 1),
    ("Bool", 1),
];

/// Recognises the few globals that a state dictionary names, and refuses all others.
fn allowed(module: &str, name: &str) -> Result<Value<'static>, TorchFileError> {
    let storage = STORAGE_TYPES.iter().find(|(kind, _)| name.strip_suffix("Storage") == Some(kind));
    match (module, name, storage) {
        ("torch" | "torch.cuda", _, Some(&(kind, width))) => Ok(Value::StorageType(kind, width)),
        ("collections", "OrderedDict", _) => Ok(Value::Function(Function::OrderedDict)),
        ("torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2", _) => {
            Ok(Value::Function(Function::RebuildTensor))
        }
        ("torch._utils", "_rebuild_parameter", _) => {
            Ok(Value::Function(Function::RebuildParameter))
        }
        _ => Err(TorchFileError::ForbiddenGlobal(format!("{module}.{name}"))),
    }
}

/// The values of one pickle, of which `root` is its result.
pub(super) struct Pickle<'a> {
    values: Vec<Value<'a>>,
    pub root: Id,
}

impl<'a> Pickle<'a> {
    /// Reads one pickle off the start of `bytes`.
    pub(super) fn read(bytes: &mut &'a [u8]) -> Result<Self, TorchFileError> {
        let mut machine = Unpickler { input: bytes, ..Unpickler::default() };
        loop {
            if let Some(root) = machine.step()? {
                *bytes = machine.input;
                return Ok(Self { values: machine.values, root });
            }
        }
    }

    pub(super) fn get(&self, id: Id) -> &Value<'a> {
        &self.values[id]
    }

    pub(super) fn items(&self, id: Id) -> Option<&[Id]> {
        if let Value::Items(items) = self.get(id) { Some(items) } else { None }
    }

    pub(super) fn text(&self, id: Id) -> Option<&'a str> {
        if let Value::Text(text) = self.get(id) { Some(text) } else { None }
    }

    pub(super) fn integer<T: TryFrom<i128>>(&self, id: Id) -> Option<T> {
        if let Value::Integer(integer) = self.get(id) { T::try_from(*integer).ok() } else { None }
    }

    /// The values of the root that have a text for their key.
    pub(super) fn entries(&self) -> impl Iterator<Item = (&'a str, Id)> {
        let flat = if let Value::Dictionary(flat) = self.get(self.root) { &flat[..] } else { &[] };
        let (pairs, _) = flat.as_chunks();
        pairs.iter().filter_map(|&[key, value]| Some((self.text(key)?, value)))
    }
}

#[derive(Default)]
struct Unpickler<'a> {
    input: &'a [u8],
    values: Vec<Value<'a>>,
    stack: Vec<Id>,
    /// The height of the stack at each `MARK` instruction.
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

impl<'a> Unpickler<'a> {
    /// Carries out one instruction. The last one gives the result.
    fn step(&mut self) -> Result<Option<Id>, TorchFileError> {
        match self.number(1)? as u8 {
            b'.' => return self.pop().map(Some),
            // The protocol's version, and the length of a frame.
            0x80 => drop(self.take(1)?),
            0x95 => drop(self.take(8)?),
            b'(' => self.marks.push(self.stack.len()),
            b'q' => self.number(1).and_then(|slot| self.remember(slot))?,
            b'r' => self.number(4).and_then(|slot| self.remember(slot))?,
            0x94 => self.remember(self.memo.len())?,
            b'h' => self.number(1).and_then(|slot| self.recall(slot))?,
            b'j' => self.number(4).and_then(|slot| self.recall(slot))?,
            b'a' => self.last(1).and_then(|items| self.extend(items))?,
            b's' => self.last(2).and_then(|items| self.extend(items))?,
            b'e' | b'u' => self.since_mark().and_then(|items| self.extend(items))?,
            // An object's attributes, such as the versions of a state dictionary's modules.
            b'b' => drop(self.pop()?),
            code => {
                let value = self.make(code)?;
                self.stack.push(self.values.len());
                self.values.push(value);
            }
        }
        Ok(None)
    }

    /// Carries out an instruction that pushes a new value, and returns that value.
    fn make(&mut self, code: u8) -> Result<Value<'a>, TorchFileError> {
        Ok(match code {
            b'N' => Value::Other,
            b'G' => self.take(8).map(|_| Value::Other)?,
            0x88 | 0x89 => Value::Integer((code == 0x88).into()),
            b'K' => Value::Integer(self.number(1)? as i128),
            b'M' => Value::Integer(self.number(2)? as i128),
            b'J' => self.signed(4)?,
            0x8a => self.number(1).and_then(|length| self.signed(length))?,
            b'U' | 0x8c => Value::Text(self.number(1).and_then(|length| self.text(length))?),
            b'T' | b'X' => Value::Text(self.number(4).and_then(|length| self.text(length))?),
            b')' | b']' => Value::Items(Vec::new()),
            0x85..=0x87 => Value::Items(self.last(usize::from(code - 0x84))?),
            b't' => Value::Items(self.since_mark()?),
            b'}' => Value::Dictionary(Vec::new()),
            b'Q' => Value::Persistent(self.pop()?),
            b'c' => allowed(self.line()?, self.line()?)?,
            0x93 => {
                let name = self.pop()?;
                let module = self.pop()?;
                match (&self.values[module], &self.values[name]) {
                    (Value::Text(module), Value::Text(name)) => allowed(module, name)?,
                    _ => return Err(MalformedPickle),
                }
            }
            b'R' => {
                let (arguments, function) = (self.pop()?, self.pop()?);
                self.result_of(function, arguments).ok_or(MalformedPickle)?
            }
            _ => return Err(TorchFileError::UnknownOpcode(code)),
        })
    }

    fn result_of(&mut self, function: Id, arguments: Id) -> Option<Value<'a>> {
        let (Value::Function(function), Value::Items(given)) =
            (&self.values[function], &self.values[arguments])
        else {
            return None;
        };
        match (*function, given.first().copied()) {
            (Function::RebuildTensor, _) => Some(Value::Tensor(arguments)),
            (Function::RebuildParameter, tensor) => match self.values[tensor?] {
                Value::Tensor(arguments) => Some(Value::Tensor(arguments)),
                _ => None,
            },
            (Function::OrderedDict, None) => Some(Value::Dictionary(Vec::new())),
            // Python 2 passes a list of pairs. Using it up keeps a pickle from copying it for ever.
            (Function::OrderedDict, Some(pairs)) => {
                let Value::Items(pairs) = std::mem::replace(&mut self.values[pairs], Value::Other)
                else {
                    return None;
                };
                let pair = |id: Id| match &self.values[id] {
                    Value::Items(pair) => <[Id; 2]>::try_from(&pair[..]).ok(),
                    _ => None,
                };
                let pairs: Vec<_> = pairs.into_iter().map(pair).collect::<Option<_>>()?;
                Some(Value::Dictionary(pairs.into_flattened()))
            }
        }
    }

    fn extend(&mut self, more: Vec<Id>) -> Result<(), TorchFileError> {
        match self.stack.last().map(|&top| &mut self.values[top]) {
            Some(Value::Items(items)) => items.extend(more),
            Some(Value::Dictionary(flat)) if more.len().is_multiple_of(2) => flat.extend(more),
            _ => return Err(MalformedPickle),
        }
        Ok(())
    }

    fn remember(&mut self, slot: usize) -> Result<(), TorchFileError> {
        self.memo.insert(slot, *self.stack.last().ok_or(MalformedPickle)?);
        Ok(())
    }

    fn recall(&mut self, slot: usize) -> Result<(), TorchFileError> {
        self.stack.push(*self.memo.get(&slot).ok_or(MalformedPickle)?);
        Ok(())
    }

    fn pop(&mut self) -> Result<Id, TorchFileError> {
        self.stack.pop().ok_or(MalformedPickle)
    }

    fn last(&mut self, count: usize) -> Result<Vec<Id>, TorchFileError> {
        let start = self.stack.len().checked_sub(count).ok_or(MalformedPickle)?;
        Ok(self.stack.drain(start..).collect())
    }

    fn since_mark(&mut self) -> Result<Vec<Id>, TorchFileError> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.last(count.ok_or(MalformedPickle)?)
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], TorchFileError> {
        self.input.split_off(..length).ok_or(PickleCutShort)
    }

    /// Reads an unsigned little-endian number of at most four bytes.
    fn number(&mut self, length: usize) -> Result<usize, TorchFileError> {
        Ok(self.take(length)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    fn signed(&mut self, length: usize) -> Result<Value<'a>, TorchFileError> {
        let bytes = self.take(length)?;
        let mut wide = [if bytes.last() >= Some(&0x80) { 0xff } else { 0 }; 16];
        wide.get_mut(..length).ok_or(MalformedPickle)?.copy_from_slice(bytes);
        Ok(Value::Integer(i128::from_le_bytes(wide)))
    }

    fn text(&mut self, length: usize) -> Result<&'a str, TorchFileError> {
        let text = str::from_utf8(self.take(length)?).ok();
        text.filter(|_| length <= LONGEST_TEXT).ok_or(MalformedPickle)
    }

    fn line(&mut self) -> Result<&'a str, TorchFileError> {
        let length = self.input.iter().position(|&byte| byte == b'\n').ok_or(PickleCutShort)?;
        Ok(self.text(length + 1)?.trim_end())
    }
}
