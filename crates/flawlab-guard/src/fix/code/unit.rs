//! One file, with an index of what it defines.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use tree_sitter::Node;

use super::library::Signature;
use super::preprocessor::Definitions;
use super::readable;
use super::variables::Variable;
use crate::fix::refusal::Refusal;
use crate::syntax::{Call, Syntax, above, parts, within};
use crate::{Context, Language};

pub(in crate::fix) struct Unit<'t> {
    pub syntax: &'t Syntax<'t>,
    pub language: Language,
    pub(super) definitions: Definitions,
    functions: HashMap<&'t str, Vec<Node<'t>>>,
    /// The declarators outside of any function.
    pub(super) globals: HashMap<&'t str, Vec<Node<'t>>>,
    /// The declarators of typedefs.
    pub(super) typedefs: HashMap<&'t str, Vec<Node<'t>>>,
    /// The structs and unions that have a body, by their tags.
    pub(super) tags: HashMap<&'t str, Vec<Node<'t>>>,
    pub(super) enumerators: HashMap<&'t str, Vec<Node<'t>>>,
    /// What [`Self::readable`] has said so far, by the id of the function's node.
    readable: RefCell<HashMap<usize, Result<(), Refusal>>>,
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
    pub(in crate::fix) fn new(syntax: &'t Syntax<'t>, context: &Context) -> Self {
        let [mut functions, mut globals, mut typedefs, mut tags, mut enumerators]: [HashMap<
            _,
            Vec<_>,
        >; 5] = Default::default();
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
            language: context.language,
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

    /// Fails unless the function's tree shows all that the function does.
    pub(in crate::fix) fn readable(&self, function: Node<'t>) -> Result<(), Refusal> {
        let mut known = self.readable.borrow_mut();
        known.entry(function.id()).or_insert_with(|| readable::check(self, function)).clone()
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

    /// Whether `name` still has the meaning that the C library gives it, at `place`.
    pub(in crate::fix) fn is_standard(&self, name: &str, place: Node<'t>) -> bool {
        // C11 dropped `gets` from the headers, so programs that use it declare it themselves.
        let is_declared = name != "gets"
            && (self.definitions.functions.contains(name) || self.globals.contains_key(name));
        !is_declared
            && !self.is_macro(name)
            && !self.functions.contains_key(name)
            && Variable::local(self, name, place).is_none()
    }

    /// The call at `node`, if it is to the C library's function of one of these names.
    pub(in crate::fix) fn call_to(&self, names: &[&str], node: Node<'t>) -> Option<Call<'t>> {
        let call = self.syntax.call(node)?;
        (names.contains(&call.name) && self.is_standard(call.name, node)).then_some(call)
    }

    /// What a call does, if it is to a known function of the C library.
    pub(in crate::fix) fn signature(&self, call: &Call<'t>) -> Option<Signature> {
        Signature::of(call.name).filter(|_| self.is_standard(call.name, call.node))
    }

    /// The readable function of this file that a call is sure to reach. C++ has overloads, and so none.
    pub(in crate::fix) fn callee(&self, call: &Call<'t>) -> Option<Node<'t>> {
        let is_plain = self.language == Language::C
            && !self.is_macro(call.name)
            && Variable::local(self, call.name, call.node).is_none()
            && !self.mentions_any(&["weak", "__weak__"]);
        only(&self.functions, call.name).filter(|&found| is_plain && self.readable(found).is_ok())
    }

    /// Whether `node` is a call to what is known to be a function. Anything else may be a macro, which
    /// need not evaluate its arguments and can change them, or may take references.
    pub(in crate::fix) fn calls_function(&self, node: Node<'t>) -> bool {
        self.syntax
            .call(node)
            .is_some_and(|call| self.signature(&call).is_some() || self.callee(&call).is_some())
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
            && flawlab_code::tokens(self.syntax.text).filter(|word| *word == "main").count() == 1;
        is_alone.then_some(main)
    }

    /// Whether code of the program's can run after `main` has returned or `exit` is called.
    pub(in crate::fix) fn has_exit_handlers(&self) -> bool {
        self.mentions_any(&["atexit", "on_exit", "destructor", "__destructor__"])
    }
}
