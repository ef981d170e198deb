//! All that a controller can do. The subcommands, the MCP server and the LLM loop share it.

use flawlab_core::Cancel;
use flawlab_core::generator::Tool;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::bench::Workshop;
use crate::case::Case;
use crate::error::{Result, refuse};
use crate::evidence::{Evidence, Tally, Variant};
use crate::plan::{Plan, Route};
use crate::preserve::Attempt;
use crate::source::{Binding, Repository};

/// The skill file. Without its front matter it is also the LLM's system prompt.
pub const RULES: &str = include_str!("../assets/SKILL.md");

const LINES_READ: usize = 300;
const LONGEST_TEXT: usize = 24_000;
const LONGEST_LOG: usize = 3_000;

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Revision {
    #[default]
    Old,
    Fixed,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "lowercase")]
pub enum Operation {
    Show {},
    Read {
        /// A folder, or nothing, lists files.
        #[serde(default)]
        path: String,
        #[serde(default)]
        revision: Revision,
        from: Option<usize>,
    },
    Search {
        pattern: String,
        #[serde(default)]
        revision: Revision,
    },
    Try(Box<Plan>),
}

pub(crate) fn rules_as_prompt() -> &'static str {
    RULES.splitn(3, "---").last().unwrap_or(RULES).trim()
}

impl Operation {
    pub(crate) fn tools() -> Vec<Tool> {
        let tool = |name: &str, description: &str, schema| Tool {
            name: name.into(),
            description: description.into(),
            schema,
        };
        let revision = json!({"type": "string", "enum": ["old", "fixed"]});
        let object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
        let read = json!({"path": {"type": "string"}, "revision": revision, "from": {"type": "integer", "description": "The first line"}});
        vec![
            tool(
                "show",
                "The function, the fix, the attempts so far and the budget that is left.",
                object(json!({}), &[]),
            ),
            tool(
                "read",
                "Up to 300 lines of a file of the project, or the files under a folder.",
                object(read, &["path"]),
            ),
            tool(
                "search",
                "The lines of the project that match an extended regular expression.",
                object(json!({"pattern": {"type": "string"}, "revision": revision}), &["pattern"]),
            ),
            tool(
                "try",
                "Have flawlab build, run and judge a plan. This uses one attempt.",
                Plan::schema(),
            ),
        ]
    }

    pub(crate) fn of_call(name: &str, arguments: Value) -> Result<Self> {
        let call = json!({"name": name, "arguments": if arguments.is_null() { json!({}) } else { arguments }});
        serde_json::from_value(call).or_else(|cause| refuse(format!("that call is wrong: {cause}")))
    }

    /// Text for the controller. A refusal is for it to read too.
    pub fn apply(
        self,
        case: &mut Case<'_>,
        workshop: &Workshop,
        controller: &str,
    ) -> Result<String> {
        let Self::Try(plan) = self else { return self.look(case, &workshop.cancel) };
        let number = case.attempt(workshop, controller, *plan)?.number;
        Ok(format!("{:#}", feedback(case, &case.attempts[number - 1])?))
    }

    /// Those that run nothing need no sandbox.
    pub fn look(self, case: &Case<'_>, cancel: &Cancel) -> Result<String> {
        match self {
            Self::Show {} => show(case),
            Self::Read { path, revision, from } => {
                let (repository, commit) = repository(case.binding()?, revision, cancel)?;
                let (files, path) = (
                    repository.files(&commit)?,
                    path.trim_start_matches("/src").trim_start_matches("./").trim_matches('/'),
                );
                if files.contains(path) {
                    return Ok(numbered(
                        &String::from_utf8_lossy(&repository.read(&commit, path)?),
                        from.unwrap_or(1),
                        LINES_READ,
                    ));
                }
                let folder =
                    if ["", "."].contains(&path) { String::new() } else { format!("{path}/") };
                match Vec::from_iter(files.into_iter().filter(|file| file.starts_with(&folder)))
                    .join("\n")
                {
                    none if none.is_empty() => {
                        refuse(format!("this revision has no file or folder {path:?}"))
                    }
                    listing => Ok(cut(&listing, LONGEST_TEXT)),
                }
            }
            Self::Search { pattern, revision } => {
                let (repository, commit) = repository(case.binding()?, revision, cancel)?;
                let found = repository.grep(&commit, &pattern)?;
                Ok(if found.is_empty() {
                    "Nothing matches.".into()
                } else {
                    cut(&found, LONGEST_TEXT)
                })
            }
            Self::Try(_) => refuse("a plan needs the sandbox"),
        }
    }
}

fn repository(
    binding: &Binding,
    revision: Revision,
    cancel: &Cancel,
) -> Result<(Repository, String)> {
    let Some(history) = &binding.history else {
        return refuse("this case has no repository: its function is all there is");
    };
    let (repository, commits) =
        Repository::with_commit(&history.repo, &history.commits[1], cancel)?;
    Ok((repository, commits[revision as usize].clone()))
}

fn cut(text: &str, most: usize) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(most));
    if rest.is_empty() { kept.into() } else { format!("{kept}\n[{} more bytes]", rest.len()) }
}

fn numbered(text: &str, from: usize, most: usize) -> String {
    let lines = text.lines().zip(1..).skip(from.saturating_sub(1)).take(most);
    let shown: String = lines.map(|(line, number)| format!("{number:>5} {line}\n")).collect();
    format!("{}[{} lines in all]", cut(&shown, LONGEST_TEXT), text.lines().count())
}

pub(crate) fn show(case: &Case<'_>) -> Result<String> {
    let (binding, sample) = (case.binding()?, &case.sample);
    let attempt = |own: &Attempt| json!({"oracle": own.proposal.plan.oracle, "hypothesis": own.proposal.plan.hypothesis, "outcome": own.verdict.outcome, "reason_code": own.verdict.reason_code, "reason": own.verdict.reason});
    let facts = json!({
        "id": sample.id, "function": binding.function, "cwe": sample.cwe, "description": sample.description,
        "file_in_project_route": binding.history.as_ref().map(|own| format!("/src/{}", own.file)),
        "file_in_function_route": format!("/src/{}", binding.file(Route::Function)),
        "attempts": Vec::from_iter(case.attempts.iter().map(attempt)),
        "attempts_left": case.attempts_left(), "seconds_left": case.time_left().as_secs(),
    });
    let (function, diff) =
        (numbered(&binding.old, 1, usize::MAX), cut(&binding.diff, LONGEST_TEXT));
    Ok(format!("{facts:#}\n\nThe function before the fix:\n{function}\n\nThe fix:\n{diff}"))
}

/// The verdict, with what a next plan could learn from.
fn feedback(case: &Case<'_>, attempt: &Attempt) -> Result<Value> {
    let Evidence { trigger, attribution } = &attempt.evidence;
    let failed = trigger
        .builds
        .iter()
        .chain(&attribution.builds)
        .filter(|(_, built)| built.failure.is_some());
    let mut wanted: Vec<_> = failed.map(|(variant, _)| format!("{variant}-build.log")).collect();
    let telling = trigger.witness().map(|(probe, _)| probe);
    let telling =
        telling.or(trigger.probes.iter().min_by_key(|probe| probe.old.quiet + probe.fixed.quiet));
    wanted.extend(telling.iter().flat_map(|probe| {
        [Variant::Old, Variant::Fixed].map(|own| format!("{own}-{}.log", probe.input))
    }));
    let logs =
        attempt.files(&case.path, "logs")?.into_iter().filter(|(name, _)| wanted.contains(name));
    let excerpt = |(name, bytes): (String, Vec<u8>)| {
        let text = String::from_utf8_lossy(&bytes);
        // A build's news is at its end, or at its first error.
        let from = if name.contains("-build") {
            text.find("error:").unwrap_or(text.len()).saturating_sub(LONGEST_LOG / 2)
        } else {
            0
        };
        (name, json!(cut(&text[text.floor_char_boundary(from)..], LONGEST_LOG)))
    };
    let counts =
        |tally: &Tally| format!("fired {}, quiet {}, of {}", tally.fired, tally.quiet, tally.runs);
    let mut all = json!(attempt.verdict);
    all["attempts_left"] = json!(case.attempts_left());
    all["inputs"] = trigger
        .probes
        .iter()
        .map(
            |own| json!({"input": own.input, "old": counts(&own.old), "fixed": counts(&own.fixed)}),
        )
        .collect();
    all["swaps"] = attribution
        .runs
        .iter()
        .map(|(variant, tally)| (variant.to_string(), counts(tally)))
        .collect();
    all["disputed_lines_not_run"] =
        json!({"old": trigger.coverage.as_ref().map(|own| &own.missed_lines)});
    for (variant, coverage) in &attribution.coverage {
        all["disputed_lines_not_run"][variant.to_string()] = json!(coverage.missed_lines);
    }
    all["logs"] = logs.map(excerpt).collect();
    Ok(all)
}
