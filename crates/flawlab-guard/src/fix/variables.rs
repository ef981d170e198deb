//! What the syntax says of a variable: where it is declared, what fills it, and how long it is.

use tree_sitter::Node;

use crate::syntax::{Call, Syntax, above, bare, declarators, is_field, parts, within};

/// Functions that return `NULL` when they fail, each with the one that releases what it returns.
const ACQUIRERS: [(&str, &str); 12] = [
    ("malloc", "free"),
    ("calloc", "free"),
    ("realloc", "free"),
    ("reallocarray", "free"),
    ("aligned_alloc", "free"),
    ("strdup", "free"),
    ("strndup", "free"),
    ("fopen", "fclose"),
    ("fdopen", "fclose"),
    ("tmpfile", "fclose"),
    ("popen", "pclose"),
    ("opendir", "closedir"),
];

/// A call whose result is stored.
pub(super) struct Assignment<'t> {
    pub call: Call<'t>,
    pub target: &'t str,
    /// The declaration or the statement that does nothing else after it.
    pub statement: Option<Node<'t>>,
}

impl<'t> Assignment<'t> {
    pub(super) fn all_under(syntax: &'t Syntax<'t>, node: Node<'t>) -> impl Iterator<Item = Self> {
        syntax.calls(node).filter_map(move |call| Self::of(syntax, call))
    }

    fn of(syntax: &'t Syntax<'t>, call: Call<'t>) -> Option<Self> {
        let holder = above(call.node)
            .find(|own| !matches!(own.kind(), "cast_expression" | "parenthesized_expression"))?;
        let target = match holder.kind() {
            "init_declarator" => syntax.declared_name(holder)?,
            "assignment_expression" if syntax.field(holder, "operator") == Some("=") => {
                let left = holder.child_by_field_name("left")?;
                let has_effect = |own: Node<'_>| {
                    matches!(
                        own.kind(),
                        "update_expression" | "call_expression" | "assignment_expression"
                    )
                };
                (!within(left).any(has_effect)).then(|| syntax.of(left))?
            }
            _ => return None,
        };
        let statement =
            above(holder).find(|own| own.kind() != "assignment_expression").filter(|own| match own
                .kind()
            {
                "declaration" => own.parent().is_some_and(|block| block.kind() != "for_statement"),
                kind => kind == "expression_statement",
            });
        Some(Self { call, target, statement })
    }

    /// `None` unless the call is one of the C library's that allocate or open.
    pub(super) fn releaser(&self) -> Option<&'static str> {
        ACQUIRERS.iter().find(|(name, _)| *name == self.call.name).map(|&(_, releaser)| releaser)
    }
}

fn declarator_in<'t>(syntax: &Syntax<'_>, declaration: Node<'t>, name: &str) -> Option<Node<'t>> {
    let mut cursor = declaration.walk();
    let mut all = declaration.children_by_field_name("declarator", &mut cursor);
    all.find(|&own| syntax.declared_name(own) == Some(name))
}

/// The declarator that `name` means at the end of `place`.
pub(super) fn declarator<'t>(syntax: &Syntax<'_>, name: &str, place: Node<'t>) -> Option<Node<'t>> {
    std::iter::once(place).chain(above(place)).find_map(|scope| {
        let members = match scope.kind() {
            "function_definition" => parameters(scope),
            _ => parts(scope),
        };
        let earlier = members.into_iter().rev().filter(|own| own.end_byte() <= place.end_byte());
        let mut declarations =
            earlier.filter(|own| matches!(own.kind(), "declaration" | "parameter_declaration"));
        declarations.find_map(|own| declarator_in(syntax, own, name))
    })
}

pub(super) fn parameters(function: Node<'_>) -> Vec<Node<'_>> {
    declarators(function)
        .find_map(|own| own.child_by_field_name("parameters"))
        .map(parts)
        .unwrap_or_default()
}

/// The value of a whole number, of a macro or an enumerator that is one, or of sums and products.
fn constant(syntax: &Syntax<'_>, spelt: &str, depth: u32) -> Option<u64> {
    let spelt = spelt.split("//").next()?.trim();
    let spelt = spelt
        .strip_prefix('(')
        .and_then(|own| own.strip_suffix(')'))
        .filter(|own| !own.contains(')'))
        .unwrap_or(spelt);
    let value = |part| constant(syntax, part, depth.checked_sub(1)?);
    if spelt.replace(' ', "") == "sizeof(char)" {
        return Some(1);
    }
    if let Some((left, right)) = spelt.rsplit_once('+') {
        return value(left)?.checked_add(value(right)?);
    }
    if let Some((left, right)) = spelt.rsplit_once('*') {
        return value(left)?.checked_mul(value(right)?);
    }
    if spelt.starts_with(|own: char| ('1'..='9').contains(&own)) {
        return spelt.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok();
    }
    let defines = |own: &Node<'_>| {
        matches!(own.kind(), "preproc_def" | "enumerator")
            && syntax.field(*own, "name") == Some(spelt)
    };
    match Vec::from_iter(within(syntax.root()).filter(defines))[..] {
        [only] => value(syntax.field(only, "value")?),
        _ => None,
    }
}

pub(super) struct Capacity<'t> {
    /// An expression for its size in bytes.
    pub spelt: String,
    pub bytes: Option<u64>,
    pub buffer: &'t str,
}

/// That of the buffer of characters that `argument` points to the start of.
pub(super) fn capacity<'t>(syntax: &'t Syntax<'t>, argument: Node<'t>) -> Option<Capacity<'t>> {
    let mut node = bare(argument);
    let is_address = node.kind() == "pointer_expression" && syntax.of(node).starts_with('&');
    if is_address {
        node = node.child_by_field_name("argument")?;
    }
    let (buffer, mut subscripts) = (syntax.of(node), 0);
    while node.kind() == "subscript_expression" {
        (node, subscripts) = (node.child_by_field_name("argument")?, subscripts + 1);
    }
    let declarators_of = |declared| Vec::from_iter(declarators(declared));
    let candidates = match node.kind() {
        "identifier" => {
            Vec::from_iter(declarator(syntax, syntax.of(node), node).map(declarators_of))
        }
        "field_expression" => {
            let (name, fields) = (syntax.field(node, "field")?, within(syntax.root()));
            let fields = fields.filter(|own| own.kind() == "field_declaration");
            fields.filter_map(|own| declarator_in(syntax, own, name)).map(declarators_of).collect()
        }
        _ => return None,
    };
    // With no types at hand, fields of one name in several structs must agree.
    let sizes = candidates.iter().map(|chain| {
        let mut layers = chain
            .iter()
            .filter(|own| matches!(own.kind(), "array_declarator" | "pointer_declarator"));
        let outermost = layers.next().filter(|_| layers.count() == subscripts)?;
        match outermost.kind() {
            "array_declarator" => syntax.field(*outermost, "size").map(str::to_owned),
            _ => allocated(syntax, buffer, argument).filter(|_| !is_address),
        }
    });
    let mut sizes = sizes.collect::<Option<Vec<_>>>()?;
    sizes.dedup();
    let [size] = <[String; 1]>::try_from(sizes).ok()?;
    let bytes = constant(syntax, &size, 8);
    let is_array = |chain: &Vec<Node<'_>>| {
        let is_parameter =
            chain[0].parent().is_some_and(|own| own.kind() == "parameter_declaration");
        !is_parameter && chain.iter().all(|own| own.kind() != "pointer_declarator")
    };
    match candidates.iter().all(is_array) {
        true => Some(Capacity { spelt: format!("sizeof({buffer})"), bytes, buffer }),
        false => bytes.map(|_| Capacity { spelt: size, bytes, buffer }),
    }
}

/// The size that `pointer` was allocated with, if its function sets it only that once.
fn allocated<'t>(syntax: &'t Syntax<'t>, pointer: &str, place: Node<'t>) -> Option<String> {
    let function = above(place).find(|own| own.kind() == "function_definition")?;
    let sets = |own: &Node<'_>| {
        let parent = own.parent().filter(|_| syntax.of(*own) == pointer);
        parent.is_some_and(|it| {
            it.kind() == "update_expression"
                || (it.kind() == "assignment_expression" && is_field(*own, it, "left"))
        })
    };
    let call = Assignment::all_under(syntax, function).find(|own| own.target == pointer)?;
    let is_declared_with_it = call.statement?.kind() == "declaration";
    if within(function).filter(sets).count() != usize::from(!is_declared_with_it) {
        return None;
    }
    match (call.call.name, &call.call.arguments[..]) {
        ("malloc", [size]) => Some(syntax.of(*size).to_owned()),
        ("calloc", [count, size]) if constant(syntax, syntax.of(*size), 1) == Some(1) => {
            Some(syntax.of(*count).to_owned())
        }
        _ => None,
    }
}
