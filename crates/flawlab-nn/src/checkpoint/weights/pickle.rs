//! Python's pickle format, read as data.
//!
//! A pickle is a program for a stack machine, which Python lets call any function. Here nothing is
//! called: the few functions that a state dictionary names are recognised, and any other ends the
//! reading. Values refer to each other by index, so that none is copied or nested in memory.

use std::collections::HashMap;

/// The longest name of a tensor, a module or a function.
const LONGEST_TEXT: usize = 1024;

pub(super) type Id = usize;

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("{0}")]
    Damaged(String),
    /// Whole, perhaps, but not something that flawlab reads.
    #[error("{0}")]
    Foreign(String),
}

impl From<&str> for Fault {
    fn from(cause: &str) -> Self {
        Self::Damaged(cause.to_owned())
    }
}

pub(super) enum Value<'a> {
    /// `None` or a float.
    Other,
    /// Also `True` and `False`.
    Integer(i128),
    Text(&'a str),
    /// A tuple or a list.
    Items(Vec<Id>),
    /// Each key is followed by its value.
    Dictionary(Vec<Id>),
    Function(Function),
    /// `FloatStorage` as `Float`, with the bytes of one number.
    StorageType(&'static str, u64),
    /// A reference to something outside the pickle.
    Persistent(Id),
    /// The arguments that would make a tensor.
    Tensor(Id),
}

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

fn allowed(module: &str, name: &str) -> Result<Value<'static>, Fault> {
    let storage = STORAGE_TYPES.iter().find(|(kind, _)| name.strip_suffix("Storage") == Some(kind));
    Ok(Value::Function(match (module, name, storage) {
        ("torch" | "torch.cuda", _, Some(&(kind, width))) => {
            return Ok(Value::StorageType(kind, width));
        }
        ("collections", "OrderedDict", _) => Function::OrderedDict,
        ("torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2", _) => Function::RebuildTensor,
        ("torch._utils", "_rebuild_parameter", _) => Function::RebuildParameter,
        _ => {
            let name = format!("{module}.{name}");
            return Err(Fault::Foreign(format!(
                "asks for {name:?}, which is no plain tensor, and flawlab runs no code from a checkpoint"
            )));
        }
    }))
}

pub(super) struct Pickle<'a> {
    values: Vec<Value<'a>>,
    pub root: Id,
}

impl<'a> Pickle<'a> {
    /// Reads one pickle off the start of `bytes`.
    pub(super) fn read(bytes: &mut &'a [u8]) -> Result<Self, Fault> {
        let mut machine = Machine { input: bytes, ..Machine::default() };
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
        flat.as_chunks().0.iter().filter_map(|&[key, value]| Some((self.text(key)?, value)))
    }
}

#[derive(Default)]
struct Machine<'a> {
    input: &'a [u8],
    values: Vec<Value<'a>>,
    stack: Vec<Id>,
    /// Heights of the stack.
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

const MALFORMED: &str = "its pickle is malformed";
const CUT_SHORT: &str = "its pickle is cut short";

impl<'a> Machine<'a> {
    /// Carries out one instruction. The last one gives the result.
    fn step(&mut self) -> Result<Option<Id>, Fault> {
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

    /// The instructions that push a new value.
    fn make(&mut self, code: u8) -> Result<Value<'a>, Fault> {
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
            0x93 => match [self.pop()?, self.pop()?].map(|id| &self.values[id]) {
                [Value::Text(name), Value::Text(module)] => allowed(module, name)?,
                _ => return Err(MALFORMED.into()),
            },
            b'R' => {
                let (arguments, function) = (self.pop()?, self.pop()?);
                self.result_of(function, arguments).ok_or(MALFORMED)?
            }
            _ => {
                let cause = format!(
                    "its pickle has the instruction {code:#04x}, which tensors do not need"
                );
                return Err(Fault::Damaged(cause));
            }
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

    fn extend(&mut self, more: Vec<Id>) -> Result<(), Fault> {
        match self.stack.last().map(|&top| &mut self.values[top]) {
            Some(Value::Items(items)) => items.extend(more),
            Some(Value::Dictionary(flat)) if more.len().is_multiple_of(2) => flat.extend(more),
            _ => return Err(MALFORMED.into()),
        }
        Ok(())
    }

    fn remember(&mut self, slot: usize) -> Result<(), Fault> {
        self.memo.insert(slot, *self.stack.last().ok_or(MALFORMED)?);
        Ok(())
    }

    fn recall(&mut self, slot: usize) -> Result<(), Fault> {
        self.stack.push(*self.memo.get(&slot).ok_or(MALFORMED)?);
        Ok(())
    }

    fn pop(&mut self) -> Result<Id, Fault> {
        Ok(self.stack.pop().ok_or(MALFORMED)?)
    }

    fn last(&mut self, count: usize) -> Result<Vec<Id>, Fault> {
        let start = self.stack.len().checked_sub(count).ok_or(MALFORMED)?;
        Ok(self.stack.drain(start..).collect())
    }

    fn since_mark(&mut self) -> Result<Vec<Id>, Fault> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.last(count.ok_or(MALFORMED)?)
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Fault> {
        Ok(self.input.split_off(..length).ok_or(CUT_SHORT)?)
    }

    /// Unsigned and little-endian, of at most four bytes.
    fn number(&mut self, length: usize) -> Result<usize, Fault> {
        Ok(self.take(length)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    fn signed(&mut self, length: usize) -> Result<Value<'a>, Fault> {
        let bytes = self.take(length)?;
        let mut wide = [if bytes.last() >= Some(&0x80) { 0xff } else { 0 }; 16];
        wide.get_mut(..length).ok_or(MALFORMED)?.copy_from_slice(bytes);
        Ok(Value::Integer(i128::from_le_bytes(wide)))
    }

    fn text(&mut self, length: usize) -> Result<&'a str, Fault> {
        let text = str::from_utf8(self.take(length)?).ok();
        Ok(text.filter(|_| length <= LONGEST_TEXT).ok_or(MALFORMED)?)
    }

    fn line(&mut self) -> Result<&'a str, Fault> {
        let length = self.input.iter().position(|&byte| byte == b'\n').ok_or(CUT_SHORT)?;
        Ok(self.text(length + 1)?.trim_end())
    }
}
