//! The places in memory that the analysis tells apart. All the elements of an array are one place.

use std::collections::HashMap;
use std::rc::Rc;

/// A chain of fields and pointers is followed this far, so that a linked list has an end.
const DEEPEST: u8 = 8;

/// The number of a [`Place`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cell(usize);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place<'a> {
    /// A local variable, by the leaf that declares it.
    Local(usize),
    /// A global variable, or a member of the object whose method this is.
    Global(&'a str),
    Literal(Rc<str>),
    /// What a node of the syntax tree makes, such as a buffer or the result of a function.
    Made(usize),
    /// The text that the variable arguments of this function give, if they fill its format.
    Printed(usize),
    /// What a callee made, as seen after one call. Two calls of a function give two buffers.
    Returned {
        call: usize,
        made: Cell,
    },
    Field(Cell, &'a str),
    /// What a pointer points to, where that is not known by another name.
    Target(Cell),
}

struct Entry<'a> {
    place: Place<'a>,
    depth: u8,
    /// Its fields and its target, as far as any code has used them.
    parts: Vec<Cell>,
}

/// All the places of one file.
#[derive(Default)]
pub(crate) struct Cells<'a> {
    entries: Vec<Entry<'a>>,
    numbers: HashMap<Place<'a>, Cell>,
}

impl<'a> Cells<'a> {
    pub fn cell(&mut self, place: Place<'a>) -> Cell {
        if let Some(&cell) = self.numbers.get(&place) {
            return cell;
        }
        let (cell, mut depth) = (Cell(self.entries.len()), 0);
        if let Place::Field(holder, _)
        | Place::Target(holder)
        | Place::Returned { made: holder, .. } = place
        {
            let entry = &mut self.entries[holder.0];
            if entry.depth == DEEPEST {
                return holder;
            }
            depth = entry.depth + 1;
            if !matches!(place, Place::Returned { .. }) {
                entry.parts.push(cell);
            }
        }
        self.numbers.insert(place.clone(), cell);
        self.entries.push(Entry { place, depth, parts: Vec::new() });
        cell
    }

    pub fn place(&self, cell: Cell) -> &Place<'a> {
        &self.entries[cell.0].place
    }

    pub fn parts(&self, cell: Cell) -> &[Cell] {
        &self.entries[cell.0].parts
    }

    /// The fields of `cell`, with their names.
    pub fn fields(&self, cell: Cell) -> Vec<(Cell, &'a str)> {
        let named = |&part: &Cell| match *self.place(part) {
            Place::Field(_, name) => Some((part, name)),
            _ => None,
        };
        self.parts(cell).iter().filter_map(named).collect()
    }

    /// The cell, and then each place from which a field or a pointer leads to it.
    pub fn holders(&self, cell: Cell) -> impl Iterator<Item = Cell> {
        std::iter::successors(Some(cell), |&part| match *self.place(part) {
            Place::Field(holder, _) | Place::Target(holder) => Some(holder),
            _ => None,
        })
    }

    /// The variable or buffer at which that chain starts.
    pub fn root(&self, cell: Cell) -> Cell {
        self.holders(cell).last().unwrap_or(cell)
    }
}
