//! All the rules, by the names that they apply to.

use std::collections::HashMap;

use super::flows::{Rules, Sanitizer, Sink, Source};
use super::library::{Algorithm, Effect, KeySize, Library, ResultRule};

/// flawlab's rules and the user's.
pub(crate) struct RuleIndex {
    pub sources: ByName<Source>,
    pub sinks: ByName<Sink>,
    pub sanitizers: ByName<Sanitizer>,
    pub effects: ByName<Effect>,
    pub results: ByName<ResultRule>,
    pub algorithms: ByName<Algorithm>,
    pub key_sizes: ByName<KeySize>,
    /// The user's rules, which also hold for a function that the file itself defines.
    added: ByName<Vec<String>>,
}

impl RuleIndex {
    pub fn new(added: &Rules) -> Self {
        let own: Rules = toml::from_str(include_str!("../../rules/flows.toml"))
            .expect("the rules that flawlab ships are valid");
        let library: Library = toml::from_str(include_str!("../../rules/library.toml"))
            .expect("the rules that flawlab ships are valid");
        let Rules { sources, sinks, sanitizers } = added.clone();
        let added = (sources.iter().map(|rule| rule.functions.clone()))
            .chain(sinks.iter().map(|rule| rule.functions.clone()))
            .chain(sanitizers.iter().map(|rule| rule.functions.clone()));
        Self {
            added: ByName::new(added.collect(), |names| names),
            sources: ByName::new([own.sources, sources].concat(), |rule| &rule.functions),
            sinks: ByName::new([own.sinks, sinks].concat(), |rule| &rule.functions),
            sanitizers: ByName::new([own.sanitizers, sanitizers].concat(), |rule| &rule.functions),
            effects: ByName::new(library.effects, |rule| &rule.functions),
            results: ByName::new(library.results, |rule| &rule.functions),
            algorithms: ByName::new(library.algorithms, |rule| &rule.names),
            key_sizes: ByName::new(library.key_sizes, |rule| &rule.functions),
        }
    }

    pub fn is_added(&self, function: &str) -> bool {
        self.added.first(function).is_some()
    }

    /// Whether any rule says what the function does with data.
    pub fn knows(&self, function: &str) -> bool {
        self.effects.first(function).is_some()
            || self.sinks.first(function).is_some()
            || self.sources.first(function).is_some()
            || self.sanitizers.first(function).is_some()
    }
}

/// Rules of one type. A name that ends in `*` matches every name that starts like it.
pub(crate) struct ByName<T> {
    rules: Vec<T>,
    exact: HashMap<String, Vec<usize>>,
    prefixes: Vec<(String, usize)>,
}

impl<T> ByName<T> {
    fn new(rules: Vec<T>, names: fn(&T) -> &Vec<String>) -> Self {
        let (mut exact, mut prefixes) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (number, rule) in rules.iter().enumerate() {
            for name in names(rule) {
                // Calls are matched without their namespace.
                let name = name.rsplit("::").next().unwrap_or(name);
                match name.strip_suffix('*') {
                    Some(prefix) => prefixes.push((prefix.to_owned(), number)),
                    None => exact.entry(name.to_owned()).or_default().push(number),
                }
            }
        }
        Self { rules, exact, prefixes }
    }

    pub fn all<'s>(&'s self, name: &str) -> impl Iterator<Item = &'s T> {
        let by_prefix = self.prefixes.iter().filter(move |(prefix, _)| name.starts_with(prefix));
        let numbers = self.exact.get(name).into_iter().flatten();
        numbers.chain(by_prefix.map(|(_, number)| number)).map(|&number| &self.rules[number])
    }

    pub fn first(&self, name: &str) -> Option<&T> {
        self.all(name).next()
    }
}
