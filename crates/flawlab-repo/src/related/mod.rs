//! A function's callees and callers, and the types, macros and globals that it uses.
//!
//! `uses` lists the names in a function, `resolve` finds what each stands for in a `revision`, and
//! `giveaway` leaves out what would tell the halves of a pair apart.

mod giveaway;
mod imports;
mod locals;
mod resolve;
mod revision;
mod uses;

use std::collections::{BTreeMap, HashSet};

use flawlab_core::{Related, Relation};
use flawlab_lang::{Source, SymbolKind};

use self::giveaway::Giveaways;
use self::resolve::Resolver;
use self::revision::{Definition, FileCache, Revision};
use crate::changes::FunctionText;
use crate::error::Result;
use crate::git::Repository;
use crate::paths::distance;

/// A function that is called from everywhere is explained as well by a few of its callers.
const MOST_CALLERS: usize = 5;
const MOST_CALLING_FILES: usize = 40;
const MOST_DEFINITIONS: usize = 200;
/// A longer definition is a table of data.
const LONGEST_DEFINITION: usize = 128 << 10;

/// A function whose related code is wanted.
pub struct Target<'a> {
    /// The revision that the code is taken from, and that of the fix.
    pub revisions: [&'a str; 2],
    /// The function in the first of them.
    pub function: &'a FunctionText,
    /// Its other versions. Only what all of them use is related.
    pub other_versions: Vec<&'a str>,
}

/// Finds related code in one repository. It reads only the files that differ from the last revision,
/// so targets are quickest in the order of their dates.
#[derive(Default)]
pub struct RelatedFinder {
    cache: FileCache,
}

/// How a function uses a definition.
#[derive(Clone, Copy)]
struct Usage {
    relation: Relation,
    times: usize,
    /// Whether it is reached only through a macro or another name for a type.
    is_indirect: bool,
}

impl RelatedFinder {
    /// The most relevant come first. Their order owes nothing to what the fix changed.
    pub fn find(&mut self, repository: &Repository, target: &Target<'_>) -> Result<Vec<Related>> {
        let function = target.function;
        let revision = Revision::read(repository, target.revisions[0], function, &mut self.cache)?;
        let Some(own) = revision.definition_of(function)? else { return Ok(Vec::new()) };
        let resolver = Resolver::new(&revision, &own);
        let mut used = used_by(&resolver, function.source())?;
        for version in &target.other_versions {
            let also_used = used_by(&resolver, Source::new(version, function.language))?;
            used.retain(|definition, usage| {
                let Some(other) = also_used.get(definition) else { return false };
                usage.times = usage.times.min(other.times);
                usage.relation = usage.relation.max(other.relation);
                usage.is_indirect |= other.is_indirect;
                true
            });
        }
        let mut ranked = Vec::from_iter(used.into_iter().map(|(definition, usage)| {
            (relevance(&revision, &own, &definition, usage), usage.relation, definition)
        }));
        let giveaways = Giveaways::new(repository, target, &own)?;
        if giveaways.allows_callers() {
            let callers = (1_u8..).zip(callers_of(&revision, &own)?);
            ranked.extend(
                callers.map(|(rank, caller)| (4.0 / f64::from(rank), Relation::Caller, caller)),
            );
        }
        ranked.sort_by(|(score, ..), (other, ..)| other.total_cmp(score));

        let (mut related, mut spans) = (Vec::new(), HashSet::new());
        for (_, role, definition) in ranked {
            let (file, symbol) = (&definition.file, definition.symbol());
            let text = file.text_without_methods(symbol);
            // A structure shares its text with its aliases, and an enumeration with its values.
            if text.len() <= LONGEST_DEFINITION
                && related.len() < MOST_DEFINITIONS
                && !giveaways.includes(&definition)?
                && spans.insert((file.path.clone(), symbol.span.start))
            {
                related.push(Related {
                    role,
                    name: symbol.name.clone(),
                    file: file.path.clone(),
                    text,
                });
            }
        }
        Ok(related)
    }
}

fn used_by(resolver: &Resolver<'_>, code: Source<'_>) -> Result<BTreeMap<Definition, Usage>> {
    let mut used = BTreeMap::<Definition, Usage>::new();
    let mut add = |definition: Definition, times, is_indirect, is_called: bool| {
        let relation = match definition.symbol().kind {
            SymbolKind::Function if is_called => Relation::Callee,
            // A function that is only handed on, as a callback is, is a value like any other.
            SymbolKind::Function | SymbolKind::Variable => Relation::Global,
            SymbolKind::Type | SymbolKind::Enumerator => Relation::Type,
            SymbolKind::Macro => Relation::Macro,
        };
        let usage = used.entry(definition).or_insert(Usage { relation, times: 0, is_indirect });
        usage.relation = usage.relation.min(relation);
        usage.times += times;
        usage.is_indirect &= is_indirect;
    };
    for (name, times) in uses::in_function(code) {
        for definition in resolver.resolve(&name)? {
            for hidden in resolver.behind(&definition)? {
                add(hidden, times, true, true);
            }
            // Reading a property of Python calls it.
            let is_property =
                || definition.file.text_of(definition.symbol()).trim_start().starts_with('@');
            let is_called = name.is_call() || is_property();
            add(definition, times, false, is_called);
        }
    }
    Ok(used)
}

/// Callees count most. So does what is used often or defined nearby, and not what the whole project
/// uses, such as its logging.
fn relevance(
    revision: &Revision<'_>,
    own: &Definition,
    definition: &Definition,
    usage: Usage,
) -> f64 {
    let weight = match usage.relation {
        Relation::Callee => 4.0,
        _ if definition.symbol().kind == SymbolKind::Enumerator => 2.0,
        _ => 3.0,
    };
    let nearness = if definition.file.path == own.file.path { 1.5 } else { 1.0 };
    let directness = if usage.is_indirect { 0.5 } else { 1.0 };
    let damped = |count: usize| 1.0 + (count.max(1) as f64).ln() / 4.0;
    let calling_files = revision.calling(&definition.symbol().name).count();
    weight * nearness * directness * damped(usage.times) / damped(calling_files)
}

/// The nearest functions in which a call resolves to `own`.
fn callers_of(revision: &Revision<'_>, own: &Definition) -> Result<Vec<Definition>> {
    let (symbol, path) = (own.symbol(), &own.file.path);
    let is_constructor = symbol.name == "__init__";
    let called = symbol.class.as_ref().filter(|_| is_constructor).unwrap_or(&symbol.name);
    let mut files = Vec::from_iter(revision.calling(called));
    files.sort_by_key(|&file| (revision.path(file) != path, distance(revision.path(file), path)));
    let mut callers = Vec::new();
    for file in files.into_iter().take(MOST_CALLING_FILES) {
        for caller in revision.definitions_in(file)? {
            let code = Source::new(caller.file.text_of(caller.symbol()), caller.file.language);
            if caller.symbol().kind != SymbolKind::Function
                || caller == *own
                || !code.text.contains(called)
            {
                continue;
            }
            let resolver = Resolver::new(revision, &caller);
            let mut calls_it = false;
            for call in
                uses::in_function(code).into_keys().filter(|it| it.name == called && it.is_call())
            {
                calls_it |= resolver.resolve(&call)?.iter().any(|callee| callee.is_variant_of(own));
            }
            callers.extend(calls_it.then(|| caller.clone()));
            if callers.len() == MOST_CALLERS {
                return Ok(callers);
            }
        }
    }
    Ok(callers)
}
