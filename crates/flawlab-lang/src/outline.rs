//! What a file defines, and what it takes from other files.

use std::ops::Range;

/// The definitions and the imports of one file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outline {
    /// They are in the order in which they start.
    pub symbols: Vec<Symbol>,
    pub imports: Vec<Import>,
}

/// What a [`Symbol`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SymbolKind {
    /// A function, a method or a constructor.
    Function,
    /// A structure, a class, an enumeration, or another name for a type.
    Type,
    /// One value of an enumeration in C or C++. Its span is that of the whole enumeration.
    Enumerator,
    Macro,
    /// A variable or a constant outside any function.
    Variable,
}

/// A name that a file defines outside any function.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    pub kind: SymbolKind,
    pub name: String,
    /// The innermost class that it belongs to.
    pub class: Option<String>,
    /// The bytes of the whole definition.
    pub span: Range<usize>,
    /// Whether it has internal linkage in C or C++, so that only its own file can name it.
    pub is_static: bool,
    /// Whether its `#if` holds only for debugging, on a rare platform, or with a feature turned off.
    pub is_unusual: bool,
}

impl Symbol {
    pub(crate) fn new(kind: SymbolKind, name: &str, span: Range<usize>) -> Self {
        Self { kind, name: name.to_owned(), class: None, span, is_static: false, is_unusual: false }
    }

    /// Whether `other` is defined within it.
    pub fn encloses(&self, other: &Self) -> bool {
        self.span != other.span
            && self.span.start <= other.span.start
            && other.span.end <= self.span.end
    }
}

/// An `#include` or an `import`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Import {
    /// The header's path, or the module's or the package's name with its dots, as it is written.
    pub module: String,
    /// What is taken from the module, which may be `*`. It is `None` for the module itself.
    pub name: Option<String>,
    /// The name that the importing file gives it.
    pub alias: Option<String>,
}

impl Outline {
    /// Puts the symbols in order, and gives each that has no class the one around it.
    pub(crate) fn new(mut symbols: Vec<Symbol>, imports: Vec<Import>) -> Self {
        symbols.sort_by_key(|symbol| (symbol.span.start, std::cmp::Reverse(symbol.span.end)));
        let mut open_classes: Vec<Symbol> = Vec::new();
        for symbol in &mut symbols {
            open_classes.retain(|class| class.span.end > symbol.span.start);
            if symbol.class.is_none() && symbol.kind != SymbolKind::Macro {
                // A structure comes before the aliases that share its span.
                let around = open_classes.iter().rev().find(|class| class.encloses(symbol));
                symbol.class = around.map(|class| class.name.clone());
            }
            let is_new = open_classes.last().is_none_or(|class| class.span != symbol.span);
            if symbol.kind == SymbolKind::Type && is_new {
                open_classes.push(symbol.clone());
            }
        }
        Self { symbols, imports }
    }

    pub fn functions(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function)
    }
}
