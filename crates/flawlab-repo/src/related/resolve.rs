//! Finding the definition that a name stands for, by each language's rules of scope.

use std::cell::OnceCell;
use std::collections::HashSet;

use flawlab_lang::{Language, Source, SymbolKind, is_name};

use super::imports::{included_by, is_imported_by_name, python_module, seen_by_class, submodule};
use super::revision::{Definition, Revision};
use super::uses::{self, Owner, Use, count_arguments};
use crate::error::Result;
use crate::paths::distance;
use crate::source_file::code_tokens;

/// How far macros, imports and base classes are followed.
const MOST_STEPS: usize = 5;
/// On an object of unknown type, one of these is more likely the standard library's method.
const STANDARD_METHODS: &str = "add append at back begin build c_str cancel clear close collect compare connect contains \
    copy count data decode discard done empty encode end endswith equals erase extend filter find flush forEach format front \
    get getMessage getName getValue group hashCode index insert isEmpty items iterator join keys length load lower \
    map match name next open pop push_back put read readline recv release remove replace reset resize result run \
    search seek send set setdefault size sort split start startswith strip tell toString update upper value \
    values wait write";

/// A class by its name, with its file where that is known. Only in C++ do its methods lie elsewhere.
#[derive(Clone, PartialEq)]
struct Class {
    name: String,
    file: Option<usize>,
}

/// Resolves the names in one function.
pub(super) struct Resolver<'a> {
    revision: &'a Revision<'a>,
    from: &'a Definition,
    included: OnceCell<HashSet<usize>>,
}

impl<'a> Resolver<'a> {
    pub fn new(revision: &'a Revision<'a>, from: &'a Definition) -> Self {
        Self { revision, from, included: OnceCell::new() }
    }

    fn language(&self) -> Language {
        self.from.file.language
    }

    /// A call of a class gives its constructor too, and that of a macro the function of its name.
    pub fn resolve(&self, used: &Use<'_>) -> Result<Vec<Definition>> {
        let mut found = match &used.owner {
            Owner::None => self.unqualified(used)?,
            // A structure of C has no methods, and its members are part of its text.
            _ if self.language() == Language::C => Vec::new(),
            Owner::Own => self.member(&self.own_lineage()?, used)?,
            Owner::Base => self.member(self.own_lineage()?.get(1..).unwrap_or_default(), used)?,
            Owner::Typed(class) => self.of_typed(class, used)?,
            Owner::Named(path) if self.language() == Language::Python => {
                self.qualified_in_python(path, used)?
            }
            Owner::Named(path) => self.qualified(path, used)?,
            Owner::Unknown => self.only_method(used)?,
        };
        if let [class] = &found[..]
            && class.symbol().kind == SymbolKind::Type
            && used.is_call()
        {
            let lineage = self.lineage(class)?;
            let name =
                if self.language() == Language::Python { "__init__" } else { &lineage[0].name };
            found.extend(self.member(&lineage, &Use { name, ..used.clone() })?);
        }
        // Types are not known, so any overload with as many parameters may be the one that is called.
        if let Some(callee) = found.last().filter(|it| parameter_count(it).is_some()).cloned() {
            let namesakes =
                self.revision.named(&callee.symbol().name, &|file| file == callee.file_number)?;
            let is_overload = |it: &Definition| {
                it.symbol().class == callee.symbol().class
                    && !it.is_variant_of(&callee)
                    && parameter_count(it) == parameter_count(&callee)
            };
            found.extend(namesakes.into_iter().filter(is_overload));
        }
        Ok(found)
    }

    /// The functions that a macro calls, or the structure that a `typedef` is a name for.
    pub fn behind(&self, definition: &Definition) -> Result<Vec<Definition>> {
        let (mut found, mut seen) = (Vec::new(), vec![definition.clone()]);
        let mut unread = vec![(definition.clone(), MOST_STEPS)];
        while let Some((outer, steps_left)) = unread.pop() {
            let (symbol, text) = (outer.symbol(), outer.file.text_of(outer.symbol()));
            let wanted = match symbol.kind {
                _ if symbol.is_unusual || steps_left == 0 => continue,
                SymbolKind::Macro => SymbolKind::Function,
                SymbolKind::Type if text.contains("typedef") && !text.contains(['{', '(']) => {
                    SymbolKind::Type
                }
                _ => continue,
            };
            for used in uses::in_function(Source::new(text, self.language())).keys() {
                for inner in self.resolve(used)? {
                    if !seen.contains(&inner) {
                        seen.push(inner.clone());
                        found.extend((inner.symbol().kind == wanted).then(|| inner.clone()));
                        unread.extend(
                            (inner.symbol().kind == symbol.kind).then_some((inner, steps_left - 1)),
                        );
                    }
                }
            }
        }
        Ok(found)
    }

    fn sees(&self, file: usize) -> bool {
        let own = self.from.file_number;
        match self.language() {
            Language::Java => seen_by_class(self.revision, own, file),
            Language::Python => file == own,
            _ => self.included.get_or_init(|| included_by(self.revision, own)).contains(&file),
        }
    }

    /// The likeliest of several definitions of one name.
    fn best(
        &self,
        candidates: impl IntoIterator<Item = Definition>,
        used: &Use<'_>,
    ) -> Option<Definition> {
        candidates.into_iter().min_by_key(|it| {
            let is_elsewhere = it.file_number != self.from.file_number;
            // `typedef struct a a;` says less than the structure does.
            let is_bodiless =
                it.symbol().kind == SymbolKind::Type && !it.file.text_of(it.symbol()).contains('{');
            let misfit = used
                .arguments
                .zip(parameter_count(it))
                .map(|(given, taken)| (given > taken, given.abs_diff(taken)));
            let is_unusual = it.symbol().is_unusual && !self.from.symbol().is_unusual;
            // In Java, a class that is imported by its name hides that of the same package.
            let is_imported =
                is_imported_by_name(self.revision, self.from.file_number, it.file_number);
            let distance = distance(&it.file.path, &self.from.file.path);
            (
                is_unusual,
                misfit,
                is_bodiless,
                is_elsewhere,
                !is_imported,
                !self.sees(it.file_number),
                distance,
            )
        })
    }

    fn unqualified(&self, used: &Use<'_>) -> Result<Vec<Definition>> {
        if self.language() == Language::Python {
            return Ok(Vec::from_iter(self.in_module(
                self.from.file_number,
                used.name,
                MOST_STEPS,
            )?));
        }
        let own_class = self.from.symbol().class.as_deref();
        if own_class != Some(used.name) {
            let members = self.member(&self.own_lineage()?, used)?;
            if !members.is_empty() {
                return Ok(members);
            }
        }
        let is_java = self.language() == Language::Java;
        let mut candidates = self.revision.named(used.name, &|file| !is_java || self.sees(file))?;
        candidates.retain(|it| self.is_in_scope(it));
        let of_kind = |kind| {
            self.best(candidates.iter().filter(|it| it.symbol().kind == kind).cloned(), used)
        };
        let (function, class, variable) =
            (SymbolKind::Function, SymbolKind::Type, SymbolKind::Variable);
        let kinds: &[_] = match (used.is_tag, used.is_call(), is_java) {
            (true, ..) => &[class],
            (_, true, true) => &[class, function],
            (_, false, true) => &[variable, class],
            (_, true, false) => &[function, variable, class],
            (_, false, false) => &[SymbolKind::Enumerator, variable, class, function],
        };
        let as_macro = of_kind(SymbolKind::Macro).filter(|_| !used.is_tag);
        Ok(as_macro.into_iter().chain(kinds.iter().find_map(|&kind| of_kind(kind))).collect())
    }

    /// Whether its bare name reaches a definition that is no member of the function's own class.
    fn is_in_scope(&self, definition: &Definition) -> bool {
        let (symbol, file) = (definition.symbol(), definition.file_number);
        if self.language() == Language::Java {
            let imports = self.revision.imports(self.from.file_number);
            let is_imported = imports.iter().any(|import| {
                let is_all_of_class = import.name.as_deref() == Some("*")
                    && symbol.class.as_ref().is_some_and(|class| import.module.ends_with(class));
                is_all_of_class || import.name.as_ref() == Some(&symbol.name)
            });
            return symbol.class.is_none() || is_imported || file == self.from.file_number;
        }
        let is_linked =
            matches!(symbol.kind, SymbolKind::Function | SymbolKind::Variable) && !symbol.is_static;
        symbol.class.is_none() && (is_linked || self.sees(file))
    }

    /// A name at the top of a module of Python, which may have imported it.
    fn in_module(&self, file: usize, name: &str, steps_left: usize) -> Result<Option<Definition>> {
        let defined = self.revision.named(name, &|other| other == file)?;
        // A later definition replaces an earlier one.
        let found = defined.into_iter().rfind(|it| it.symbol().class.is_none());
        // `None` stands in for an import that may fail.
        let is_stand_in = |it: &Definition| it.file.text_of(it.symbol()).ends_with("= None");
        if found.as_ref().is_some_and(|it| !is_stand_in(it)) || steps_left == 0 {
            return Ok(found);
        }
        for import in self.revision.imports(file) {
            let original = match import.name.as_deref() {
                Some("*") => name,
                Some(original) if import.alias.as_deref().unwrap_or(original) == name => original,
                _ => continue,
            };
            let Some(module) = python_module(self.revision, file, &import.module) else { continue };
            if let Some(found) = self.in_module(module, original, steps_left - 1)? {
                return Ok(Some(found));
            }
        }
        Ok(found)
    }

    fn qualified_in_python(&self, path: &[&str], used: &Use<'_>) -> Result<Vec<Definition>> {
        let file = self.from.file_number;
        if let Some(owner) = self.in_module(file, path[0], MOST_STEPS)? {
            let is_class = path.len() == 1 && owner.symbol().kind == SymbolKind::Type;
            return if is_class {
                self.member(&self.lineage(&owner)?, used)
            } else {
                self.only_method(used)
            };
        }
        let module = self.revision.imports(file).iter().find_map(|import| {
            match (&import.name, &import.alias) {
                (None, None) => {
                    (import.module.split('.').next() == Some(path[0])).then(|| path[0].to_owned())
                }
                (None, Some(alias)) => (alias == path[0]).then(|| import.module.clone()),
                (Some(name), alias) => (alias.as_ref().unwrap_or(name) == path[0])
                    .then(|| submodule(&import.module, name)),
            }
        });
        let module = module
            .map(|start| path[1..].iter().fold(start, |outer, inner| submodule(&outer, inner)));
        let Some(module) = module.and_then(|name| python_module(self.revision, file, &name)) else {
            return Ok(Vec::new());
        };
        Ok(Vec::from_iter(self.in_module(module, used.name, MOST_STEPS)?))
    }

    /// In C++ and Java, the owner is a class, a variable or a namespace.
    fn qualified(&self, path: &[&str], used: &Use<'_>) -> Result<Vec<Definition>> {
        let Some(&last) = path.last().filter(|_| path[0] != "std") else { return Ok(Vec::new()) };
        let owner = self.unqualified(&Use::plain(last))?.pop();
        if let Some(variable) = owner.as_ref().filter(|it| it.symbol().kind == SymbolKind::Variable)
        {
            return match declared_type(variable) {
                Some(class) => self.of_typed(class, used),
                None => self.only_method(used),
            };
        }
        if owner.is_none() && self.language() == Language::Java {
            return if last.starts_with(char::is_uppercase) {
                Ok(Vec::new())
            } else {
                self.only_method(used)
            };
        }
        let class = owner.as_ref().filter(|it| it.symbol().kind == SymbolKind::Type);
        let namespace = || Ok(vec![Class { name: last.to_owned(), file: None }]);
        let members =
            self.member(&class.map_or_else(namespace, |class| self.lineage(class))?, used)?;
        if !members.is_empty() || owner.is_some() {
            return Ok(members);
        }
        // A field of a class of C++ is known only inside the class's text.
        let methods = self.only_method(used)?;
        if methods.is_empty() && used.is_call() && !is_standard(used.name) {
            self.unqualified(used)
        } else {
            Ok(methods)
        }
    }

    /// A member of a variable whose type is written out.
    fn of_typed(&self, class: &str, used: &Use<'_>) -> Result<Vec<Definition>> {
        let members = match self.class_named(class)? {
            // No class of the project has a method of the standard library's `String`.
            None if self.language() == Language::Java => return Ok(Vec::new()),
            None => Vec::new(),
            Some(class) => self.member(&self.lineage(&class)?, used)?,
        };
        // The variable may be a smart pointer, or have an interface for its type.
        if members.is_empty() { self.only_method(used) } else { Ok(members) }
    }

    fn class_named(&self, name: &str) -> Result<Option<Definition>> {
        let found = match self.language() {
            Language::Python => {
                Vec::from_iter(self.in_module(self.from.file_number, name, MOST_STEPS)?)
            }
            _ => self.revision.named(name, &|file| self.sees(file))?,
        };
        Ok(self.best(
            found.into_iter().filter(|it| it.symbol().kind == SymbolKind::Type),
            &Use::plain(name),
        ))
    }

    fn own_lineage(&self) -> Result<Vec<Class>> {
        let Some(name) = &self.from.symbol().class else { return Ok(Vec::new()) };
        let in_own_file = self.revision.named(name, &|file| file == self.from.file_number)?;
        let around = in_own_file.into_iter().find(|it| it.symbol().encloses(self.from.symbol()));
        match around.map_or_else(|| self.class_named(name), |class| Ok(Some(class)))? {
            Some(class) => self.lineage(&class),
            None => Ok(vec![Class { name: name.clone(), file: None }]),
        }
    }

    /// A class and its base classes, the nearest first. Each base is looked up from the file that names it.
    fn lineage(&self, class: &Definition) -> Result<Vec<Class>> {
        let (mut lineage, mut next) = (vec![class.clone()], 0);
        while let Some(derived) = lineage.get(next).filter(|_| next < 4 * MOST_STEPS).cloned() {
            let resolver = Resolver::new(self.revision, &derived);
            for name in bases(&derived) {
                lineage.extend(resolver.class_named(&name)?.filter(|base| !lineage.contains(base)));
            }
            next += 1;
        }
        let has_methods_inside = matches!(self.language(), Language::Python | Language::Java);
        let class = |it: Definition| Class {
            name: it.symbol().name.clone(),
            file: has_methods_inside.then_some(it.file_number),
        };
        Ok(lineage.into_iter().map(class).collect())
    }

    /// The member of the first of these classes that has one of that name.
    fn member(&self, classes: &[Class], used: &Use<'_>) -> Result<Vec<Definition>> {
        if classes.is_empty() {
            return Ok(Vec::new());
        }
        let mut candidates = self.revision.named(used.name, &|_| true)?;
        // In Python, a property is read without a call, and any attribute may be called.
        let is_python = self.language() == Language::Python;
        candidates
            .retain(|it| is_python || (it.symbol().kind == SymbolKind::Function) == used.is_call());
        let of_class = |Class { name, file }: &Class| {
            let is_its = |it: &&Definition| {
                it.symbol().class.as_ref() == Some(name)
                    && file.is_none_or(|file| file == it.file_number)
            };
            self.best(candidates.iter().filter(is_its).cloned(), used)
        };
        Ok(Vec::from_iter(classes.iter().find_map(of_class)))
    }

    /// A method of an object of unknown type is found only if one class alone has it.
    fn only_method(&self, used: &Use<'_>) -> Result<Vec<Definition>> {
        if !used.is_call() || is_standard(used.name) {
            return Ok(Vec::new());
        }
        let mut methods = self.revision.named(used.name, &|_| true)?;
        methods
            .retain(|it| it.symbol().kind == SymbolKind::Function && it.symbol().class.is_some());
        let is_one_class = methods.iter().all(|it| it.symbol().class == methods[0].symbol().class);
        Ok(Vec::from_iter(self.best(methods, used).filter(|_| is_one_class)))
    }
}

fn is_standard(method: &str) -> bool {
    method.starts_with("__") || STANDARD_METHODS.split(' ').any(|known| known == method)
}

/// It is `None` in the languages that have no overloads.
fn parameter_count(function: &Definition) -> Option<usize> {
    let symbol = function.symbol();
    if symbol.kind != SymbolKind::Function
        || !matches!(function.file.language, Language::Cpp | Language::Java)
    {
        return None;
    }
    let tokens = code_tokens(Source::new(function.file.text_of(symbol), Language::Cpp));
    let open = tokens
        .array_windows()
        .position(|[name, next]| name.text == symbol.name && next.text == "(")?
        + 1;
    Some(count_arguments(&tokens[open..]))
}

/// The names in a class's head after its own, outside any `<…>`. Keywords among them match no class.
fn bases(class: &Definition) -> Vec<String> {
    let (symbol, text) = (class.symbol(), &class.file.text[class.symbol().span.clone()]);
    let end = if class.file.language == Language::Python { ":" } else { "{" };
    let head = flawlab_lang::c::tokens(text).skip_while(|word| *word != symbol.name).skip(1);
    let mut generics = 0_usize;
    let is_base = |word: &&str| {
        match *word {
            "<" | "[" => generics += 1,
            ">" | ">>" | "]" => generics = generics.saturating_sub(word.len()),
            _ => {}
        }
        generics == 0 && is_name(word)
    };
    head.take_while(|word| *word != end).filter(is_base).map(str::to_owned).collect()
}

/// The class in the declaration of a variable.
fn declared_type(variable: &Definition) -> Option<&str> {
    let code = Source::new(variable.file.text_of(variable.symbol()), variable.file.language);
    super::locals::locals(&code_tokens(code), code.language)
        .get(&*variable.symbol().name)
        .copied()?
}
