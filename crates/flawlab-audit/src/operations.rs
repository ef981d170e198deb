//! All that a controller can do. The subcommands, the MCP server and the LLM loop share it.

use flawlab_core::Cancel;
use flawlab_core::generator::ToolDefinition;
use flawlab_repo::Repository;
use flawlab_store::text::decode_lossy;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::attempt::Attempt;
use crate::case::AuditCase;
use crate::error::{RequestError, Result};
use crate::evidence::{BuildKind, Evidence, InputResult, RunCounts};
use crate::exec::Executor;
use crate::plan::{Plan, Route};
use crate::schema::tool_schema;
use crate::source::{CaseSource, Revision};

/// The skill file. Without its front matter it is also the LLM's system prompt.
pub const RULES: &str = include_str!("../assets/SKILL.md");

const LINES_READ: usize = 300;
const MOST_PROGRAMS_SHOWN: usize = 5;
const LONGEST_TEXT: usize = 24_000;
const LONGEST_LOG: usize = 3_000;

/// One thing that a controller asks for. In JSON it is a tool call, with a `name` and `arguments`.
#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "lowercase")]
pub enum Operation {
    /// Shows the function, the fix and the attempts so far.
    Show {},
    Read(ReadArguments),
    Search(SearchArguments),
    /// Builds, runs and judges a plan.
    Try(Box<Plan>),
}

/// Asks for a file of the project, or for the names of the files under a folder.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("required" = ["path"]))]
pub struct ReadArguments {
    /// A file or a folder of the project. An empty path lists all files.
    #[serde(default)]
    pub path: String,
    #[serde(default)]
    pub revision: Revision,
    /// The first line to show.
    pub from: Option<usize>,
}

/// Asks for the lines of the project that match a pattern.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct SearchArguments {
    /// An extended regular expression.
    pub pattern: String,
    #[serde(default)]
    pub revision: Revision,
}

/// The arguments of a tool that takes none.
#[derive(JsonSchema)]
pub(crate) struct NoArguments {}

pub(crate) fn rules_as_prompt() -> &'static str {
    RULES.splitn(3, "---").last().unwrap_or(RULES).trim()
}

impl Operation {
    /// The operations as tools for a model.
    pub(crate) fn tools() -> Vec<ToolDefinition> {
        let tool = |name: &str, description: &str, schema| ToolDefinition {
            name: name.into(),
            description: description.into(),
            schema,
        };
        vec![
            tool(
                "show",
                "The function, the fix, the attempts so far and the budget that is left.",
                tool_schema::<NoArguments>(),
            ),
            tool(
                "read",
                "Up to 300 lines of a file of the project, or the files under a folder.",
                tool_schema::<ReadArguments>(),
            ),
            tool(
                "search",
                "The lines of the project that match an extended regular expression.",
                tool_schema::<SearchArguments>(),
            ),
            tool(
                "try",
                "Have flawlab build, run and judge a plan. This uses one attempt.",
                tool_schema::<Plan>(),
            ),
        ]
    }

    pub(crate) fn of_call(name: &str, arguments: Value) -> Result<Self, RequestError> {
        let arguments = if arguments.is_null() { json!({}) } else { arguments };
        serde_json::from_value(json!({"name": name, "arguments": arguments}))
            .map_err(RequestError::WrongCall)
    }

    /// Carries it out for `controller`, and returns the text for that to read.
    pub fn apply(
        self,
        case: &mut AuditCase,
        executor: &Executor,
        controller: &str,
    ) -> Result<String> {
        let Self::Try(plan) = self else {
            return self.apply_without_sandbox(case, &executor.cancel);
        };
        let number = case.attempt(executor, controller, *plan)?.number;
        Ok(format!("{:#}", feedback(case, &case.attempts[number - 1])?))
    }

    /// Carries out an operation that runs nothing, and refuses a plan.
    pub fn apply_without_sandbox(self, case: &AuditCase, cancel: &Cancel) -> Result<String> {
        match self {
            Self::Show {} => show(case),
            Self::Read(arguments) => read(case.source()?, &arguments, cancel),
            Self::Search(arguments) => search(case.source()?, &arguments, cancel),
            Self::Try(_) => Err(RequestError::NeedsSandbox.into()),
        }
    }
}

fn read(source: &CaseSource, arguments: &ReadArguments, cancel: &Cancel) -> Result<String> {
    let (repository, commit) = repository(source, arguments.revision, cancel)?;
    let files = repository.files(commit)?;
    let path = arguments.path.trim_start_matches("/src").trim_start_matches("./").trim_matches('/');
    if files.contains(path) {
        let bytes = repository.read(commit, path)?;
        return Ok(numbered(&decode_lossy(&bytes), arguments.from.unwrap_or(1), LINES_READ));
    }
    let folder = if matches!(path, "" | ".") { String::new() } else { format!("{path}/") };
    let listing = Vec::from_iter(files.into_iter().filter(|file| file.starts_with(&folder)));
    if listing.is_empty() {
        return Err(RequestError::NoPath { path: path.into() }.into());
    }
    Ok(cut(&listing.join("\n"), LONGEST_TEXT))
}

fn search(source: &CaseSource, arguments: &SearchArguments, cancel: &Cancel) -> Result<String> {
    let (repository, commit) = repository(source, arguments.revision, cancel)?;
    let found = repository.grep(commit, &arguments.pattern)?;
    Ok(if found.is_empty() { "Nothing matches.".into() } else { cut(&found, LONGEST_TEXT) })
}

/// The case's repository, and the commit of one of its revisions.
fn repository<'a>(
    source: &'a CaseSource,
    revision: Revision,
    cancel: &Cancel,
) -> Result<(Repository, &'a str)> {
    let fix = source.history.as_ref().ok_or(RequestError::NoRepository)?;
    Ok((fix.repository(cancel)?, fix.commit(revision)))
}

/// The first `most` bytes of `text`, and a note of how many are left out.
fn cut(text: &str, most: usize) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(most));
    if rest.is_empty() { kept.into() } else { format!("{kept}\n[{} more bytes]", rest.len()) }
}

fn numbered(text: &str, from: usize, most: usize) -> String {
    let lines = text.lines().zip(1..).skip(from.saturating_sub(1)).take(most);
    let shown: String = lines.map(|(line, number)| format!("{number:>5} {line}\n")).collect();
    format!("{}[{} lines in all]", cut(&shown, LONGEST_TEXT), text.lines().count())
}

pub(crate) fn show(case: &AuditCase) -> Result<String> {
    let (source, sample) = (case.source()?, &case.sample);
    let attempt = |Attempt { proposal, verdict, .. }: &Attempt| {
        json!({
            "oracle": proposal.plan.oracle, "hypothesis": proposal.plan.hypothesis,
            "outcome": verdict.outcome, "reason_code": verdict.reason_code, "reason": verdict.reason,
        })
    };
    let facts = json!({
        "id": sample.id, "function": source.function, "cwe": sample.cwe, "description": sample.description,
        "file_in_project_route": source.history.as_ref().map(|fix| format!("/src/{}", fix.file)),
        "file_in_function_route": format!("/src/{}", source.file(Route::Function)),
        "programs": case.surveyed().map(|survey| json!({
            "build_failure": survey.failure,
            "nearest": &survey.invocations[..survey.invocations.len().min(MOST_PROGRAMS_SHOWN)],
        })),
        "attempts": Vec::from_iter(case.attempts.iter().map(attempt)),
        "attempts_left": case.attempts_left(), "seconds_left": case.time_left().as_secs(),
    });
    let (function, diff) = (numbered(&source.old, 1, usize::MAX), cut(&source.diff, LONGEST_TEXT));
    Ok(format!("{facts:#}\n\nThe function before the fix:\n{function}\n\nThe fix:\n{diff}"))
}

/// The verdict, with what a next plan could learn from.
fn feedback(case: &AuditCase, attempt: &Attempt) -> Result<Value> {
    let Evidence { trigger, attribution } = &attempt.evidence;
    let describe = |counts: &RunCounts| {
        format!("fired {}, quiet {}, of {}", counts.fired, counts.quiet, counts.runs)
    };
    let input = |result: &InputResult| {
        let (old, fixed) = (describe(&result.old), describe(&result.fixed));
        json!({"input": result.input, "old": old, "fixed": fixed})
    };
    let mut missed_lines = json!({"old": trigger.coverage.as_ref().map(|old| &old.missed_lines)});
    for (build_kind, coverage) in &attribution.coverage {
        missed_lines[build_kind.to_string()] = json!(coverage.missed_lines);
    }
    let mut feedback = json!(attempt.verdict);
    feedback["attempts_left"] = json!(case.attempts_left());
    feedback["inputs"] = trigger.results.iter().map(input).collect();
    feedback["swaps"] = attribution
        .runs
        .iter()
        .map(|(kind, counts)| (kind.to_string(), describe(counts)))
        .collect();
    feedback["disputed_lines_not_run"] = missed_lines;
    feedback["logs"] = log_excerpts(attempt)?;
    Ok(feedback)
}

/// Parts of the logs of the builds that failed, and of the runs on the input that shows the most.
fn log_excerpts(attempt: &Attempt) -> Result<Value> {
    let Evidence { trigger, attribution } = &attempt.evidence;
    let mut wanted = Vec::new();
    for (build_kind, record) in trigger.builds.iter().chain(&attribution.builds) {
        if record.failure.is_some() {
            wanted.push(format!("{build_kind}-build.log"));
        }
    }
    let least_quiet =
        trigger.results.iter().min_by_key(|result| result.old.quiet + result.fixed.quiet);
    if let Some(result) = trigger.witness().map(|(result, _)| result).or(least_quiet) {
        for build_kind in [BuildKind::Old, BuildKind::Fixed] {
            wanted.push(format!("{build_kind}-{}.log", result.input));
        }
    }
    let excerpt = |(name, bytes): (String, Vec<u8>)| {
        let text = String::from_utf8_lossy(&bytes);
        // What matters in a build's log is its first error, or else its end.
        let from = if name.contains("-build") {
            text.find("error:").unwrap_or(text.len()).saturating_sub(LONGEST_LOG / 2)
        } else {
            0
        };
        (name, cut(&text[text.floor_char_boundary(from)..], LONGEST_LOG))
    };
    let logs = attempt.files("logs")?.into_iter();
    Ok(logs.filter(|(name, _)| wanted.contains(name)).map(excerpt).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The schema of a tool, without its descriptions.
    fn schema(name: &str) -> Value {
        let mut schema =
            Operation::tools().into_iter().find(|tool| tool.name == name).unwrap().schema;
        for property in schema["properties"].as_object_mut().unwrap().values_mut() {
            assert!(property.as_object_mut().unwrap().remove("description").is_some(), "{name}");
        }
        schema
    }

    fn object(properties: Value, required: &[&str]) -> Value {
        json!({"type": "object", "properties": properties, "required": required})
    }

    #[test]
    fn the_schemas_use_only_plain_types() {
        let text = json!({"type": "string"});
        let texts = json!({"type": "array", "items": text});
        let one_of =
            |names: &str| json!({"type": "string", "enum": Vec::from_iter(names.split(' '))});
        let revision = one_of("old fixed");
        assert_eq!(schema("show"), object(json!({}), &[]));
        let read = json!({"path": text, "revision": revision, "from": {"type": "integer"}});
        assert_eq!(schema("read"), object(read, &["path"]));
        let search = json!({"pattern": text, "revision": revision});
        assert_eq!(schema("search"), object(search, &["pattern"]));
        let oracles = "asan msan ubsan lsan tsan memcheck progress resource state output \
            kasan kmsan kubsan kcsan kmemleak";
        let plan = json!({
            "hypothesis": text, "conditions": text, "stubs": texts, "forbidden": text, "build": text,
            "route": one_of("project function"), "oracle": one_of(oracles), "explanation": text,
            "files": {"type": "object", "additionalProperties": text}, "search": {"type": "boolean"},
            "program": text, "arguments": texts, "inputs": texts, "hex_inputs": texts,
        });
        assert_eq!(schema("try"), object(plan, &["hypothesis", "conditions"]));
    }
}
