//! Cppcheck, which needs no compiler and reports in XML.

use std::collections::BTreeMap;

use flawlab_core::finding::{Cwe, Finding};
use roxmltree::{Document, Node};

use super::analyzer::{Analyzer, KnownAnalyzer};
use super::doubt::is_doubtful;
use super::error::AnalyzerError;
use super::job::{AnalysisJob, AnalyzerReport, CANARY};
use super::program::{Program, WorkDir, install_advice};
use crate::Trust;

/// Records of the severity `error` that say that Cppcheck stopped, and nothing about the code.
const GAVE_UP: [&str; 7] = [
    "syntaxError",
    "unknownMacro",
    "preprocessorErrorDirective",
    "internalAstError",
    "internalError",
    "cppcheckError",
    "cppcheckLimit",
];
/// This CWE stands for poor code quality, which is no flaw.
const MERE_STYLE: Cwe = Cwe(398);
/// These fire on what sound code does all the time: `assert(0 && "why")`, structures that a callee fills,
/// a null that only some modes use, one check too many, and a `va_end` in a callee.
const IDIOMS: [&str; 6] = [
    "incorrectStringBooleanError",
    "ctuuninitvar",
    "ctunullpointer",
    "nullPointerRedundantCheck",
    "nullPointerArithmeticRedundantCheck",
    "va_end_missing",
];

pub(super) struct Cppcheck {
    program: Program,
}

impl KnownAnalyzer for Cppcheck {
    const NAME: &'static str = "cppcheck";

    fn how_to_install() -> String {
        install_advice(
            Self::NAME,
            "Install it with `apt install cppcheck`, `dnf install cppcheck` or \
             `brew install cppcheck`",
        )
    }

    fn find() -> Option<Self> {
        Some(Self { program: Program::find(Self::NAME)? })
    }
}

impl Analyzer for Cppcheck {
    fn version(&self) -> &str {
        self.program.version()
    }

    fn program(&self) -> Option<&Program> {
        Some(&self.program)
    }

    fn analyse(&self, job: &AnalysisJob<'_>) -> Result<AnalyzerReport, AnalyzerError> {
        let arguments = arguments(job, &["--xml", "--enable=warning"]);
        let output = WorkDir::with_suffix(job, CANARY)?.run(&self.program, &arguments)?;
        let report = if output.succeeded { parse(&output.stderr, job) } else { None };
        report.ok_or_else(|| AnalyzerError::UnreadableOutput { first_line: output.first_line() })
    }

    fn preprocessor_arguments(&self, job: &AnalysisJob<'_>) -> Option<Vec<String>> {
        Some(arguments(job, &["-E"]))
    }
}

fn parse(stderr: &str, job: &AnalysisJob<'_>) -> Option<AnalyzerReport> {
    let document = Document::parse(&stderr[stderr.find("<?xml")?..]).ok()?;
    let (stops, records): (Vec<_>, Vec<_>) = document
        .descendants()
        .filter(|node| node.has_tag_name("error"))
        .partition(|record| GAVE_UP.contains(&record.attribute("id").unwrap_or_default()));
    let findings = records.into_iter().filter_map(finding);
    let mut report = job.without_canary(findings.filter(|it| !is_doubtful(it, 0, job)).collect());
    if let Some(stop) = stops.first() {
        let place = stop.children().find_map(|location| {
            Some((location.attribute("file")?, location.attribute("line")?.parse().ok()?))
        });
        let (file, line) = place.unwrap_or((job.file_name(), 1));
        let cause = job.compile_error(file, line, stop.attribute("msg").unwrap_or_default());
        report.error = Some(AnalyzerError::CannotParse(cause));
    }
    Some(report)
}

fn arguments(job: &AnalysisJob<'_>, flags: &[&str]) -> Vec<String> {
    let context = job.context;
    let fixed = ["--quiet", "--library=posix", "-D__GNUC__=4", "-D__STDC__=1"];
    // Any -D keeps it to one configuration, and these make that the compiler's.
    let system = if cfg!(target_os = "macos") {
        ["-D__APPLE__=1", "-D__MACH__=1"]
    } else {
        ["-D__linux__=1", "-D__unix__=1"]
    };
    let mut arguments: Vec<_> =
        flags.iter().copied().chain(fixed).chain(system).map(str::to_owned).collect();
    arguments.push(format!("--language={}", context.language_flag()));
    if context.trust == Trust::Suppressions {
        arguments.push("--inline-suppr".to_owned());
    }
    arguments.extend(context.include_folders().map(|folder| format!("-I{}", folder.display())));
    // A compiler obeys the last flag that names a macro, and Cppcheck does not.
    let mut macros = BTreeMap::new();
    for (flag, value) in &context.flags {
        match *flag {
            "-D" | "-U" => {
                macros.insert(value.split(['=', '(']).next(), format!("{flag}{value}"));
            }
            "-include" | "-imacros" => {
                let mut places = context.include_folders().map(|folder| folder.join(value));
                let header = places.find(|path| path.is_file());
                arguments.extend(header.map(|path| format!("--include={}", path.display())));
            }
            _ => {}
        }
    }
    arguments.extend(macros.into_values());
    arguments.push(job.file_name().to_owned());
    arguments
}

/// Whether a warning is about something that the program does as it means to.
fn is_harmless(record: Node<'_, '_>, rule: &str) -> bool {
    let message = record.attribute("msg").unwrap_or_default();
    let quoted = message.split('\'').skip(1).step_by(2);
    let unsigned =
        Vec::from_iter(quoted.map(|name| name.replace("unsigned ", "").replace("signed ", "")));
    match rule {
        // Too few arguments are an error. Spare ones are only ignored.
        "wrongPrintfScanfArgNum" => record.attribute("severity") == Some("warning"),
        "invalidPrintfArgType_sint" | "invalidPrintfArgType_uint" => {
            matches!(&unsigned[..], [wanted, given] if wanted == given)
        }
        // A macro tests whether it was given a text.
        "literalWithCharPtrCompare" => unsigned == ["NULL"],
        _ => false,
    }
}

/// Reads one record. A record with no location is about the run. Of several locations, the first is
/// the fault.
fn finding(record: Node<'_, '_>) -> Option<Finding> {
    let place = record.children().find(|child| child.has_tag_name("location"))?;
    let number = |node: Node<'_, '_>, name| node.attribute(name)?.parse().ok();
    let rule = record.attribute("id")?;
    // It files these under obsolete functions, and the others name what is wrong with them.
    let cwe = match rule {
        "getsCalled" => Some(Cwe(242)),
        "mktempCalled" | "tmpnamCalled" | "tmpnam_rCalled" | "tempnamCalled" => Some(Cwe(377)),
        _ => number(record, "cwe").map(Cwe),
    };
    let counts = matches!(record.attribute("severity")?, "error" | "warning")
        && cwe != Some(MERE_STYLE)
        && !IDIOMS.contains(&rule)
        && !is_harmless(record, rule);
    counts.then(|| Finding {
        file: place.attribute("file").map(str::to_owned),
        line: number(place, "line").unwrap_or(0),
        column: number(place, "column").unwrap_or(0),
        cwe,
        message: record.attribute("msg").unwrap_or_default().to_owned(),
        rule: rule.to_owned(),
        ..Finding::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_about_a_format_counts_only_if_it_can_do_harm() {
        let counts = |rule: &str, severity: &str, message: &str| {
            let xml = format!(
                r#"<error id="{rule}" severity="{severity}" msg="{message}"><location/></error>"#
            );
            Document::parse(&xml).is_ok_and(|document| finding(document.root_element()).is_some())
        };
        assert!(counts(
            "wrongPrintfScanfArgNum",
            "error",
            "requires 2 parameters but only 1 is given"
        ));
        assert!(!counts(
            "wrongPrintfScanfArgNum",
            "warning",
            "requires 0 parameters but 1 is given"
        ));
        assert!(counts("invalidPrintfArgType_sint", "warning", "requires 'int' but is 'char *'"));
        assert!(!counts(
            "invalidPrintfArgType_sint",
            "warning",
            "requires 'int' but is 'unsigned int'"
        ));
    }
}
