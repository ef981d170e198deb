//! The type of an expression, as far as the file itself declares it.

use tree_sitter::Node;

use super::Unit;
use super::unit::{is_conditional, only};
use super::variables::Variable;
use crate::syntax::{declarators, operator, parts, unbracketed, within};

/// Typedefs that name each other could otherwise be followed for ever.
const MOST_TYPEDEFS: usize = 8;

/// One step from a type to its base.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::fix) enum Layer<'t> {
    Pointer,
    /// It holds the expression of its length, if there is one.
    Array(Option<Node<'t>>),
    Function,
}

/// A C type, with its typedefs resolved.
#[derive(Debug, Clone)]
pub(in crate::fix) struct Type<'t> {
    /// The outermost first: `char *names[4]` is an array, of pointers, to its base `char`.
    pub layers: Vec<Layer<'t>>,
    pub base: Node<'t>,
}

impl<'t> Type<'t> {
    /// The type that a declarator declares. `holder` is the declaration, field, typedef, function
    /// or cast that has the base type.
    pub(in crate::fix) fn declared(
        unit: &Unit<'t>,
        mut holder: Node<'t>,
        mut declarator: Option<Node<'t>>,
    ) -> Option<Self> {
        let mut layers = Vec::new();
        for _ in 0..MOST_TYPEDEFS {
            let chain = Vec::from_iter(declarator.into_iter().flat_map(declarators));
            for node in chain.into_iter().rev() {
                match node.kind().trim_start_matches("abstract_") {
                    "pointer_declarator" => layers.push(Layer::Pointer),
                    "array_declarator" => {
                        layers.push(Layer::Array(node.child_by_field_name("size")))
                    }
                    "function_declarator" => layers.push(Layer::Function),
                    "init_declarator" | "identifier" | "field_identifier" | "type_identifier"
                    | "primitive_type" => {}
                    "parenthesized_declarator" if !node.kind().starts_with("abstract") => {}
                    _ => return None,
                }
            }
            let base = holder.child_by_field_name("type").filter(|_| !holder.has_error())?;
            if unit.is_macro(unit.text(base)) {
                return None;
            }
            match only(&unit.typedefs, unit.text(base)) {
                Some(typedef) => (holder, declarator) = (typedef.parent()?, Some(typedef)),
                None => return Some(Self { layers, base }),
            }
        }
        None
    }

    pub(in crate::fix) fn of_variable(unit: &Unit<'t>, variable: Variable<'t>) -> Option<Self> {
        let mut found = Self::declared(unit, variable.declaration, Some(variable.declarator))?;
        // A parameter that is written as an array is a pointer, to any number of elements.
        if variable.is_parameter() && found.is_array() {
            found.layers[0] = Layer::Pointer;
        }
        Some(found)
    }

    pub(in crate::fix) fn of(unit: &Unit<'t>, expression: Node<'t>) -> Option<Self> {
        let node = unbracketed(expression);
        let inner = || Self::of(unit, node.child_by_field_name("argument")?);
        match (node.kind(), operator(node)) {
            ("identifier", _) => Self::of_variable(unit, Variable::at(unit, node)?),
            ("subscript_expression", _) | ("pointer_expression", "*") => inner()?.element(),
            ("pointer_expression", "&") => inner().map(|mut address| {
                address.layers.insert(0, Layer::Pointer);
                address
            }),
            ("field_expression", _) => {
                let member = member(unit, node)?;
                Self::declared(unit, member.parent()?, Some(member))
            }
            ("cast_expression", _) => {
                let named = node.child_by_field_name("type")?;
                Self::declared(unit, named, named.child_by_field_name("declarator"))
            }
            _ => None,
        }
    }

    fn element(mut self) -> Option<Self> {
        (self.is_pointer() || self.is_array()).then(|| {
            self.layers.remove(0);
            self
        })
    }

    pub(in crate::fix) fn is_pointer(&self) -> bool {
        self.layers.first() == Some(&Layer::Pointer)
    }

    pub(in crate::fix) fn is_array(&self) -> bool {
        matches!(self.layers.first(), Some(Layer::Array(_)))
    }

    pub(in crate::fix) fn is_number(&self) -> bool {
        self.layers.is_empty()
            && matches!(
                self.base.kind(),
                "primitive_type" | "sized_type_specifier" | "enum_specifier"
            )
    }

    /// Whether this pointer points to something that has a pointer in it, or whose type is not
    /// known.
    pub(in crate::fix) fn may_point_to_pointers(&self, unit: &Unit<'t>) -> bool {
        let is_plain = |field: Node<'t>| {
            let has_pointer = within(field).any(|node| node.kind() == "pointer_declarator");
            !has_pointer && Self::declared(unit, field, None).is_some_and(|found| found.is_number())
        };
        let is_number = Self { layers: Vec::new(), base: self.base }.is_number();
        self.layers.iter().skip(1).any(|&layer| layer == Layer::Pointer)
            || !is_number
                && !self.body(unit).is_some_and(|body| parts(body).into_iter().all(is_plain))
    }

    /// The list of members, if its base is a struct or a union.
    fn body(&self, unit: &Unit<'t>) -> Option<Node<'t>> {
        let by_tag =
            || only(&unit.tags, unit.syntax.field(self.base, "name")?)?.child_by_field_name("body");
        self.base
            .child_by_field_name("body")
            .or_else(by_tag)
            .filter(|&body| !body.has_error() && !is_conditional(body))
    }

    /// Whether using it copies it. An array gives its address, and a header's typedef may be one.
    pub(in crate::fix) fn is_copied(&self) -> bool {
        let is_record = matches!(self.base.kind(), "struct_specifier" | "union_specifier");
        self.is_pointer() || self.is_number() || self.layers.is_empty() && is_record
    }
}

/// The declarator of the member that `access`, such as `a->b`, names.
pub(in crate::fix) fn member<'t>(unit: &Unit<'t>, access: Node<'t>) -> Option<Node<'t>> {
    let mut record = Type::of(unit, access.child_by_field_name("argument")?)?;
    if operator(access) == "->" {
        record = record.element()?;
    }
    let body = record.body(unit).filter(|_| record.layers.is_empty())?;
    let name = unit.syntax.field(access, "field");
    parts(body).into_iter().filter(|field| field.kind() == "field_declaration").find_map(|field| {
        let mut cursor = field.walk();
        let mut members = field.children_by_field_name("declarator", &mut cursor);
        members.find(|&member| unit.syntax.declared_name(member) == name)
    })
}
