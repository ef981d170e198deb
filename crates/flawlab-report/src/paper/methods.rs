//! The paragraph that says what was run.

use flawlab_core::ModelSpec;
use flawlab_run::{Missing, Run, VerdictSource};
use flawlab_score::model_name::is_null;
use flawlab_score::{Report, Scored, grouped};

use super::references::{self, BOOTSTRAP, HOLM, Reference};
use super::table::Table;
use crate::html::words::count;
use crate::short_names::{Titles, spellings};

/// A hash is cut to this many characters.
const HASH_LENGTH: usize = 12;

/// Holds the paragraph as pieces of text, each with the works that are cited after it.
#[derive(Default)]
pub struct Methods(Vec<(String, Vec<&'static Reference>)>);

impl Methods {
    pub fn of(report: &Report, runs: &[Run], table: &Table, titles: &Titles) -> Self {
        let mut methods = Self::default();
        methods.add_data(runs);
        let sections = report.sections();
        let entries = sections.iter().flatten().filter(|entry| !is_null(&entry.first().model));
        let (files, others): (Vec<_>, Vec<_>) = entries.partition(|it| is_from_file(it.first()));
        let names = grouped(files, |entry| entry.name);
        if !names.is_empty() {
            methods.say(" The answers of ");
            methods.list(
                names.iter().map(|same| (titles.of_name(same[0].name), Vec::new())).collect(),
            );
            methods.say(" were obtained elsewhere, and only scored by flawlab.");
        }
        for same in grouped(others, |entry| entry.name) {
            let results =
                Vec::from_iter(same.iter().flat_map(|entry| entry.results.iter().copied()));
            methods.say(format!(
                " {} {}.",
                titles.of_name(same[0].name),
                about_model(&results, runs)
            ));
        }
        methods.add_protocol(report, runs);
        let metrics = table.metrics().into_iter();
        methods.say(" We report ");
        methods.list(metrics.map(|it| (it.label.to_owned(), references::of_metric(it))).collect());
        let resamples = count(report.resamples);
        methods.cite(
            format!(". Intervals come from {resamples} bootstrap resamples"),
            vec![&BOOTSTRAP],
        );
        methods.say(" of whole groups, which share a pair, a commit, a CVE or their code.");
        if !report.comparisons.is_empty() {
            let seeds = if report.summaries.is_empty() {
                ""
            } else {
                " that include the variance between seeds"
            };
            methods.cite(
                format!(" Models are compared by paired t-tests{seeds}, with Holm's correction"),
                vec![&HOLM],
            );
            methods.say(".");
        }
        methods
    }

    fn say(&mut self, text: impl Into<String>) {
        self.cite(text.into(), Vec::new());
    }

    fn cite(&mut self, text: String, works: Vec<&'static Reference>) {
        self.0.push((text, works));
    }

    /// Adds the items as "a, b and c".
    fn list(&mut self, items: Vec<(String, Vec<&'static Reference>)>) {
        let last = items.len().saturating_sub(1);
        for (position, (text, works)) in items.into_iter().enumerate() {
            let joiner = match position {
                0 => "",
                _ if position == last => " and ",
                _ => ", ",
            };
            self.cite(format!("{joiner}{text}"), works);
        }
    }

    fn add_data(&mut self, runs: &[Run]) {
        let versions = distinct(runs.iter().map(|run| run.manifest.flawlab.clone()));
        let scored_by = env!("CARGO_PKG_VERSION");
        let scoring =
            if versions == scored_by { String::new() } else { format!(" (scored by {scored_by})") };
        self.say(format!("We ran flawlab {versions}{scoring} on "));
        let data = |same: Vec<&Run>| {
            let manifest = &same[0].manifest;
            let mut facts = vec![format!("hash {}", short_hash(&manifest.settings.data_hash))];
            facts.extend(manifest.settings.split.as_ref().map(|split| format!("split {split}")));
            facts.extend(
                manifest.settings.limit.map(|limit| format!("a random draw of up to {limit}")),
            );
            facts.extend(
                manifest.settings.paired.then(|| "with each fix as a safe sample".to_owned()),
            );
            let name = spellings(&manifest.data).swap_remove(0);
            (format!("{name} ({})", facts.join(", ")), references::of_data(manifest))
        };
        self.list(
            grouped(runs, |run| &run.manifest.settings.data_hash).into_iter().map(data).collect(),
        );
        self.say(".");
    }

    fn add_protocol(&mut self, report: &Report, runs: &[Run]) {
        let settings = || runs.iter().map(|run| &run.manifest.settings);
        if !report.results.iter().all(is_from_file) {
            let normalize = distinct(settings().map(|it| it.normalize.to_string()));
            let seeds = distinct(settings().map(|it| it.seed.to_string()));
            self.say(format!(
                " Normalisation of the code was set to {normalize}, and the seed to {seeds}."
            ));
        }
        let protocols = || report.results.iter().map(|result| &result.protocol);
        let read = protocols().filter_map(|protocol| match (protocol.threshold, protocol.read) {
            (Some(threshold), _) => Some(format!("scores from {threshold} up")),
            (None, VerdictSource::Logits) => Some("the probabilities of Yes and No".to_owned()),
            (None, VerdictSource::Judge) => {
                Some(format!("the judge {}", without_url(protocol.judge.as_ref()?)))
            }
            (None, VerdictSource::Text) => None,
        });
        let read = distinct(read);
        if !read.is_empty() {
            self.say(format!(" Verdicts were taken from {read}."));
        }
        let missing =
            distinct(protocols().map(|protocol| missing_words(protocol.missing).to_owned()));
        self.say(format!(" Unanswered questions {missing}."));
    }

    /// `cite` takes the keys of the works that are cited together.
    pub fn paragraph(
        &self,
        escape: fn(&str) -> String,
        cite: impl Fn(&[&str]) -> String,
    ) -> String {
        let piece = |(text, works): &(String, Vec<&Reference>)| {
            let keys = Vec::from_iter(works.iter().map(|work| work.key));
            escape(text) + &if keys.is_empty() { String::new() } else { cite(&keys) }
        };
        self.0.iter().map(piece).collect()
    }

    /// The entry of each work that the paragraph cites.
    pub fn bibtex(&self) -> String {
        let cited = grouped(self.0.iter().flat_map(|(_, works)| works), |work| work.key);
        Vec::from_iter(cited.iter().map(|same| same[0].bibtex())).join("\n")
    }
}

fn is_from_file(result: &Scored) -> bool {
    matches!(ModelSpec::parse(&result.model), ModelSpec::File(_))
}

/// Takes the results of one model, and gives the words after its name.
fn about_model(results: &[&Scored], runs: &[Run]) -> String {
    let (model, run) = (&results[0].model, &runs[results[0].run_index]);
    let spec = ModelSpec::parse(model);
    let mut facts = versions(results, runs);
    let of_model = |result: &&'_ Scored| {
        let calls =
            runs[result.run_index].manifest.calls.iter().filter(|call| call.key == result.key);
        Vec::from_iter(calls.flat_map(|call| call.observed.served_by.clone()))
    };
    let served_as = distinct(results.iter().flat_map(of_model));
    facts.extend((!served_as.is_empty()).then(|| format!("served as {served_as}")));
    if spec.is_served()
        || run.manifest.calls.iter().any(|call| call.key.model == *model && call.window.is_some())
    {
        let settings = results.iter().map(|result| &runs[result.run_index].manifest.settings);
        facts.push(format!(
            "temperature {}",
            distinct(settings.map(|it| it.temperature.to_string()))
        ));
    }
    if results[0].repeats > 1 {
        facts.push(format!("{} repeats", results[0].repeats));
    }
    let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
    let method = shared_method(results).map(|method| format!(": {method}")).unwrap_or_default();
    match spec {
        ModelSpec::Program(_) => "is a program of our own".to_owned(),
        ModelSpec::Folder(_) => format!("is a local model{facts}{method}"),
        _ => format!("is {}{facts}{method}", without_url(model)),
    }
}

/// What identifies the model behind `results`. Over several seeds, a fact may have several values.
fn versions(results: &[&Scored], runs: &[Run]) -> Vec<String> {
    let is_about_version = |(key, value): &(&String, &String)| {
        !["provider", "model", "url", "route", "system", "normalize"].contains(&key.as_str())
            && !value.contains(['/', '\\', ' '])
            || *key == "device"
    };
    let mut facts = Vec::new();
    for result in results {
        let manifest = &runs[result.run_index].manifest;
        let training = manifest.origins.trained.get(&result.model);
        facts.extend(training.map(|it| ("training seed".to_owned(), it.seed.to_string())));
        let known = manifest.settings.models.iter().filter(|known| known.name == result.model);
        let identity = known.flat_map(|known| &known.identity).filter(is_about_version);
        facts.extend(
            identity.map(|(key, value)| (key.replace('_', " "), short_hash(value).to_owned())),
        );
    }
    let fact = |same: Vec<&(String, String)>| {
        format!("{} {}", same[0].0, distinct(same.iter().map(|(_, value)| value.clone())))
    };
    grouped(&facts, |(key, _)| key).into_iter().map(fact).collect()
}

/// The clauses on how it answered that hold for all of `results`.
fn shared_method(results: &[&Scored]) -> Option<String> {
    let methods = Vec::from_iter(results.iter().filter_map(|it| it.methods.get(&it.model)));
    let is_shared = |clause: &&str| methods.iter().all(|it| it.split(", ").any(|it| it == *clause));
    let shared = Vec::from_iter(methods.first()?.split(", ").filter(is_shared));
    (!shared.is_empty()).then(|| shared.join(", "))
}

/// A server's address is no part of a method.
fn without_url(model: &str) -> &str {
    let name = model.split_once(':').map_or(model, |(_, name)| name);
    name.split_once("@http").map_or(name, |(name, _)| name)
}

fn short_hash(value: &str) -> &str {
    let is_hash = value.len() > HASH_LENGTH && value.chars().all(|digit| digit.is_ascii_hexdigit());
    if is_hash { &value[..HASH_LENGTH] } else { value }
}

fn missing_words(missing: Missing) -> &'static str {
    match missing {
        Missing::Abstain => "stayed in every denominator and earned nothing",
        Missing::Drop => "were left out",
        Missing::Safe => "counted as safe",
        Missing::Wrong => "counted as wrong",
    }
}

/// Joins the distinct texts with "or".
fn distinct(texts: impl Iterator<Item = String>) -> String {
    let texts = Vec::from_iter(texts);
    Vec::from_iter(grouped(&texts, |text| text).iter().map(|same| same[0].as_str())).join(" or ")
}
