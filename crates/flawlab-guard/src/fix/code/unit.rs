//! One file, with an index of what it defines.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use flawlab_lang::c::{Dialect, tokens};
use tree_sitter::Node;

use super::preprocessor::Definitions;

use crate::BuildContext;
use crate::fix::refusal::Refusal;
use crate::syntax::{Syntax, above, parts, within};

/// A translation unit: one file, with the macros and names of its project's headers.
pub(in crate::fix) struct Unit<'t> {
    pub syntax: &'t Syntax<'t>,
    pub dialect: Dialect,
    pub(super) definitions: Definitions,
    pub(super) functions: HashMap<&'t str, Vec<Node<'t>>>,
    /// The declarators outside of any function.
    pub(super) globals: HashMap<&'t str, Vec<Node<'t>>>,
    /// The declarators of typedefs.
    pub(super) typedefs: HashMap<&'t str, Vec<Node<'t>>>,
    /// The structs and unions that have a body, by their tags.
    pub(super) tags: HashMap<&'t str, Vec<Node<'t>>>,
    pub(super) enumerators: HashMap<&'t str, Vec<Node<'t>>>,
    /// What [`Self::readable`] has said so far, by the id of the function's node.
    pub(super) readable: RefCell<HashMap<usize, Result<(), Refusal>>>,
    main: OnceCell<Option<Node<'t>>>,
}

/// Whether it stands inside an `#if`.
pub(in crate::fix) fn is_conditional(node: Node<'_>) -> bool {
    above(node).any(|outer| outer.kind().starts_with("preproc"))
}

/// The definition of `name`, if there is just one and every build has it.
pub(super) fn only<'t>(index: &HashMap<&str, Vec<Node<'t>>>, name: &str) -> Option<Node<'t>> {
    match index.get(name)?[..] {
        [node] if !is_conditional(node) => Some(node),
        _ => None,
    }
}

impl<'t> Unit<'t> {
    pub(in crate::fix) fn new(syntax: &'t Syntax<'t>, context: &BuildContext) -> Self {
        let mut functions = HashMap::new();
        let mut globals = HashMap::new();
        let mut typedefs = HashMap::new();
        let mut tags = HashMap::new();
        let mut enumerators = HashMap::new();
        let mut function_end = 0;
        for node in within(syntax.root()) {
            let add = |index: &mut HashMap<_, Vec<_>>, name: Option<&'t str>, node| {
                index.entry(name.unwrap_or_default()).or_default().push(node);
            };
            let add_declarators = |index: &mut HashMap<_, _>| {
                for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
                    add(index, syntax.declared_name(declarator), declarator);
                }
            };
            match node.kind() {
                "function_definition" => {
                    function_end = function_end.max(node.end_byte());
                    add(&mut functions, syntax.declared_name(node), node);
                }
                "declaration" if node.start_byte() >= function_end => add_declarators(&mut globals),
                "type_definition" => add_declarators(&mut typedefs),
                "struct_specifier" | "union_specifier" if syntax.field(node, "body").is_some() => {
                    add(&mut tags, syntax.field(node, "name"), node);
                }
                "enumerator" => add(&mut enumerators, syntax.field(node, "name"), node),
                _ => {}
            }
        }
        Self {
            syntax,
            dialect: context.dialect,
            definitions: Definitions::of(syntax.text, context),
            functions,
            globals,
            typedefs,
            tags,
            enumerators,
            readable: RefCell::default(),
            main: OnceCell::new(),
        }
    }

    pub(in crate::fix) fn text(&self, node: Node<'_>) -> &'t str {
        self.syntax.of(node)
    }

    pub(in crate::fix) fn functions(&self) -> impl Iterator<Item = Node<'t>> {
        self.functions.values().flatten().copied()
    }

    pub(in crate::fix) fn is_macro(&self, name: &str) -> bool {
        self.definitions.macros.contains_key(name)
    }

    /// Whether one of these words stands in the file or in its project's headers.
    pub(in crate::fix) fn mentions_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.definitions.names.contains(*name))
    }

    pub(in crate::fix) fn is_in_headers(&self, name: &str) -> bool {
        self.definitions.header_names.contains(name)
    }

    /// Whether a new local variable of this name could hide or clash with a name at file level.
    pub(in crate::fix) fn is_taken_globally(&self, name: &str) -> bool {
        let indexes = [&self.functions, &self.globals, &self.typedefs, &self.enumerators];
        self.is_macro(name)
            || self.is_in_headers(name)
            || indexes.iter().any(|index| index.contains_key(name))
    }

    /// `stem`, with a number after it if need be, as a new variable in `function`.
    pub(in crate::fix) fn fresh_name(&self, stem: &str, function: Option<Node<'_>>) -> String {
        let is_free = |name: &String| {
            !self.is_taken_globally(name)
                && !function.is_some_and(|function| self.syntax.mentions(function, name))
        };
        let numbered = (2..).map(|number| format!("{stem}{number}"));
        std::iter::once(stem.to_owned()).chain(numbered).find(is_free).unwrap_or_default()
    }

    /// The file's `main`, if every build has it and nothing else calls it. Only such a file is known
    /// to be a program, and not part of a library.
    pub(in crate::fix) fn main(&self) -> Option<Node<'t>> {
        *self.main.get_or_init(|| self.find_main())
    }

    fn find_main(&self) -> Option<Node<'t>> {
        let main = only(&self.functions, "main")?;
        let is_alone = !self.is_macro("main")
            && !self.mentions_any(&["weak", "__weak__"])
            && main.parent() == Some(self.syntax.root())
            && !parts(main).iter().any(|part| part.kind() == "storage_class_specifier")
            && tokens(self.syntax.text).filter(|word| *word == "main").count() == 1;
        is_alone.then_some(main)
    }

    /// Whether code of the program's can run after `main` has returned or `exit` is called.
    pub(in crate::fix) fn has_exit_handlers(&self) -> bool {
        self.mentions_any(&["atexit", "on_exit", "destructor", "__destructor__"])
    }
}
