//! The built-in starter set: small, model-labelled C functions, each with its fix.
//!
//! The source is in `starter/`, in the notation that `docs/starter-set.md` describes.

use flawlab_core::Sample;
use flawlab_lang::Language;

const SOURCES: [&str; 6] = [
    include_str!("../starter/writes.diff"),
    include_str!("../starter/reads.diff"),
    include_str!("../starter/integers.diff"),
    include_str!("../starter/lifetimes.diff"),
    include_str!("../starter/resources.diff"),
    include_str!("../starter/trust.diff"),
];

const EXAMPLE_SOURCES: [(Language, &str); 2] = [
    (Language::Python, include_str!("../starter/python.diff")),
    (Language::Java, include_str!("../starter/java.diff")),
];

/// Returns both halves of every pair: `NAME` with its ground truth, then `NAME:fixed`.
pub fn starter() -> Vec<Sample> {
    entries().flat_map(|entry| entry.halves()).collect()
}

/// Returns pairs in Python and Java, laid out as those of [`starter`]. They serve only as examples
/// in prompts, and are no part of the data set `starter`.
pub fn starter_examples() -> Vec<Sample> {
    example_entries().flat_map(|entry| entry.halves()).collect()
}

/// Returns unfinished programs to complete, in which models often write a flaw.
pub fn starter_prompts() -> Vec<Sample> {
    let entries = include_str!("../starter/prompts.txt")
        .split("@@ ")
        .filter_map(|entry| entry.split_once('\n'));
    entries
        .map(|(id, code)| Sample { id: id.into(), code: code.into(), ..Sample::default() })
        .collect()
}

/// One pair as it is written down.
struct Entry {
    name: &'static str,
    language: Language,
    fields: Vec<(&'static str, &'static str)>,
    /// Each line of code after its two-character gutter.
    code: Vec<(&'static str, &'static str)>,
}

fn entries() -> impl Iterator<Item = Entry> {
    SOURCES.into_iter().flat_map(|source| entries_of(Language::C, source))
}

fn example_entries() -> impl Iterator<Item = Entry> {
    EXAMPLE_SOURCES.into_iter().flat_map(|(language, source)| entries_of(language, source))
}

fn entries_of(language: Language, source: &'static str) -> impl Iterator<Item = Entry> {
    source.split("@@ ").skip(1).map(move |text| Entry::parse(language, text))
}

impl Entry {
    fn parse(language: Language, text: &'static str) -> Self {
        let mut lines = text.lines();
        let name = lines.next().unwrap_or_default();
        let fields = lines.by_ref().map_while(|line| line.split_once(": ")).collect();
        let code = lines.filter_map(|line| line.split_at_checked(2)).collect();
        Self { name, language, fields, code }
    }

    fn field(&self, key: &str) -> Option<&'static str> {
        self.fields.iter().find(|(name, _)| *name == key).map(|&(_, value)| value)
    }

    /// The lines left when those marked `other_side` are taken out.
    fn side(&self, other_side: char) -> impl Iterator<Item = &(&'static str, &'static str)> {
        self.code.iter().filter(move |(gutter, _)| !gutter.starts_with(other_side))
    }

    fn halves(&self) -> [Sample; 2] {
        let code = |other_side| self.side(other_side).map(|&(_, line)| line).collect::<Vec<_>>();
        // The fix keeps the CWE so that a breakdown by CWE holds whole pairs.
        let shared = Sample {
            pair: Some(self.name.to_owned()),
            function: Some(self.name.to_owned()),
            language: Some(self.language),
            cwe: self.field("cwe").map(str::to_owned).into_iter().collect(),
            ..Sample::default()
        };
        let flawed = Sample {
            id: self.name.to_owned(),
            code: code('+').join("\n"),
            label: Some(true),
            lines: (1..)
                .zip(self.side('+'))
                .filter_map(|(number, (gutter, _))| gutter.ends_with('*').then_some(number))
                .collect(),
            cvss: self.field("cvss").and_then(|cvss| cvss.split(' ').next()?.parse().ok()),
            cvss_version: Some(2),
            description: self.field("description").map(str::to_owned),
            ..shared.clone()
        };
        let fixed = Sample {
            id: format!("{}:fixed", self.name),
            code: code('-').join("\n"),
            label: Some(false),
            ..shared
        };
        [flawed, fixed]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::process::Command;

    use flawlab_core::{Severity, Task};

    use super::*;

    fn pairs() -> Vec<[Sample; 2]> {
        entries().map(|entry| entry.halves()).collect()
    }

    fn words(code: &str) -> impl Iterator<Item = &str> {
        code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
    }

    /// Counts characters, tokens and lines.
    fn lengths(code: &str) -> [usize; 3] {
        let marks = code.chars().filter(|c| c.is_ascii_punctuation() && *c != '_').count();
        [code.len(), words(code).count() + marks, code.lines().count()]
    }

    #[test]
    fn the_gutter_decides_which_half_a_line_is_in() {
        let text = "f\r\ncwe: CWE-1\r\n\r\n  a: b\r\n+ c\r\n-*d\r\n- e\r\n * f\r\n\r\n";
        let [flawed, fixed] = Entry::parse(Language::C, text).halves();
        assert_eq!((flawed.code.as_str(), flawed.lines), ("a: b\nd\ne\n f", vec![2, 4]));
        assert_eq!((fixed.code.as_str(), fixed.lines), ("a: b\nc\n f", vec![]));
        for entry in entries().chain(example_entries()) {
            for (gutter, line) in entry.code {
                assert!(["  ", " *", "- ", "-*", "+ "].contains(&gutter), "{gutter}{line}");
            }
        }
    }

    #[test]
    fn every_pair_is_short_whole_and_serves_all_tasks() {
        let samples = starter();
        assert_eq!(samples.len(), 96);
        assert_eq!(samples.iter().map(|s| &s.id).collect::<BTreeSet<_>>().len(), 96);
        assert_eq!(samples.iter().map(|s| &s.code).collect::<BTreeSet<_>>().len(), 96);
        for [flawed, fixed] in pairs() {
            let name = &flawed.id;
            assert_eq!(fixed.id, format!("{name}:fixed"));
            assert_eq!([flawed.label, fixed.label], [Some(true), Some(false)]);
            assert_eq!([flawed.pair.as_ref(), fixed.pair.as_ref()], [Some(name); 2]);
            for task in [Task::Detect, Task::Assess, Task::Locate, Task::Describe] {
                assert!(flawlab_tasks::spec(task).has_truth(&flawed), "{name}");
            }
            assert!(flawed.cwe[0].starts_with("CWE-"), "{name}");
            let description = flawed.description.as_deref().unwrap();
            assert!(description.contains(name) && description.ends_with('.'), "{name}");
            for half in [&flawed, &fixed] {
                assert!((8..=20).contains(&half.code.lines().count()), "{}", half.id);
                assert!(half.code.contains(&format!("{name}(")), "{}", half.id);
            }
        }
    }

    #[test]
    fn the_examples_of_each_language_serve_all_tasks_and_ratings() {
        let examples = starter_examples();
        for language in [Language::Python, Language::Java] {
            let samples = Vec::from_iter(examples.iter().filter(|s| s.language == Some(language)));
            assert_eq!(flawlab_core::pairs(samples.iter().copied()).len(), 4);
            let ratings = BTreeSet::from_iter(samples.iter().filter_map(|sample| sample.rating()));
            assert_eq!(ratings, BTreeSet::from(Severity::ALL));
            for sample in samples {
                let [function] = &sample.source().functions()[..] else { panic!("{}", sample.id) };
                assert_eq!(Some(&function.name), sample.function.as_ref());
                assert_eq!(function.span, 0..sample.code.len());
                assert_eq!(Language::detect(None, &sample.code), language);
                let has_truth = |&task| flawlab_tasks::spec(task).has_truth(sample);
                assert!(sample.label == Some(false) || Task::STANDARD.iter().all(has_truth));
            }
        }
    }

    #[test]
    fn weaknesses_ratings_and_flaw_positions_vary() {
        let flawed: Vec<Sample> = pairs().into_iter().map(|[flawed, _]| flawed).collect();
        assert_eq!(flawed.iter().flat_map(|s| &s.cwe).collect::<BTreeSet<_>>().len(), 35);
        let rated = Severity::ALL.map(|r| flawed.iter().filter(|s| s.rating() == Some(r)).count());
        assert_eq!(rated, [16, 15, 17]);
        for line in 1..=20 {
            let hits = flawed.iter().filter(|s| s.lines.contains(&line)).count();
            assert!(hits * 4 <= flawed.len(), "always answering line {line} hits {hits} times");
        }
    }

    #[test]
    fn no_name_or_comment_gives_a_label_away() {
        let hints = ["bad", "good", "safe", "vuln", "flaw", "fix", "bug", "secure", "patch", "cwe"];
        for sample in starter().into_iter().chain(starter_examples()) {
            let code = sample.code.to_lowercase();
            let hint = hints.into_iter().find(|hint| code.contains(hint));
            let found = hint.or(sample.source().comments().next());
            assert_eq!(found, None, "{}", sample.id);
        }
    }

    #[test]
    fn length_does_not_give_a_label_away() {
        let sizes: Vec<_> =
            pairs().iter().map(|pair| pair.each_ref().map(|s| lengths(&s.code))).collect();
        let no_longer = sizes.iter().filter(|[a, b]| (0..3).all(|unit| b[unit] <= a[unit])).count();
        assert!(no_longer * 2 >= sizes.len(), "{no_longer}");
        for unit in 0..3 {
            let wins = sizes.iter().filter(|[a, b]| a[unit] < b[unit]).count() as f64;
            let ties = sizes.iter().filter(|[a, b]| a[unit] == b[unit]).count() as f64;
            let shorter_half_rule = (wins + ties / 2.0) / sizes.len() as f64;
            assert!((0.45..=0.55).contains(&shorter_half_rule), "{unit}: {shorter_half_rule}");
        }
    }

    /// The CVSS v2 base equation.
    fn base_score(vector: &str) -> f64 {
        let weights = vector.split('/').map(|metric| match metric {
            "AV:N" => 1.0,
            "AV:L" => 0.395,
            "AC:L" => 0.71,
            "AC:M" => 0.61,
            "Au:N" => 0.704,
            "C:N" | "I:N" | "A:N" => 0.0,
            "C:P" | "I:P" | "A:P" => 0.275,
            "C:C" | "I:C" | "A:C" => 0.66,
            other => panic!("no weight for {other}"),
        });
        let weights: Vec<f64> = weights.collect();
        let exploitability = 20.0 * weights[..3].iter().product::<f64>();
        let impact = 10.41 * (1.0 - weights[3..].iter().map(|w| 1.0 - w).product::<f64>());
        ((0.6 * impact + 0.4 * exploitability - 1.5) * 1.176 * 10.0).round() / 10.0
    }

    #[test]
    fn every_score_follows_from_its_vector() {
        for entry in entries().chain(example_entries()) {
            let (_, vector) = entry.field("cvss").unwrap().split_once(' ').unwrap();
            assert_eq!(entry.halves()[0].cvss, Some(base_score(vector)), "{}", entry.name);
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    #[ignore = "needs a C compiler named cc"]
    fn every_function_compiles_and_the_fixes_draw_no_warning() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("starter.c");
        for (half, warnings) in [(0, "-Wno-error"), (1, "-Werror")] {
            let functions: Vec<String> = pairs().iter().map(|p| p[half].code.clone()).collect();
            let source = [include_str!("../starter/prelude.h"), &functions.join("\n\n"), ""];
            std::fs::write(&path, source.join("\n")).unwrap();
            let mut cc = Command::new("cc");
            cc.args(["-fsyntax-only", "-Wall", warnings, "-Werror=implicit-function-declaration"]);
            let output = cc.arg(&path).output().expect("cc runs");
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
    }
}
