//! The kinds of flaw that the analyzer reports, and how they become findings.

use std::collections::HashSet;

use flawlab_core::finding::{Cwe, Finding, TraceStep};

use crate::file::File;
use crate::rules::Origin;
use crate::state::{Step, StepKind, Taint};

/// A flaw, before its place is known as a line.
#[derive(Clone)]
pub(crate) struct Flaw {
    /// Its offset in the file.
    pub start: usize,
    pub kind: FlawKind,
    pub message: String,
    /// The untrusted data that causes it.
    pub taint: Option<Taint>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum FlawKind {
    Command,
    Program,
    Library,
    Sql,
    /// A statement that is handed to a function which is not known to run it.
    BuiltSql,
    Ldap,
    Path,
    Format,
    Allocation,
    WrappingSize,
    Length,
    Index,
    UnboundedCopy,
    Divisor,
    Cipher,
    Hash,
    KeySize,
    Randomness,
    Password,
    Key,
    /// A text with the form of a known kind of token or key.
    Token,
    StoredPassword,
    LoggedPassword,
    SentPassword,
    TemporaryFile,
    Race,
    IgnoredResult {
        cwe: u32,
    },
    WrongTest,
}

impl FlawKind {
    fn is_injection(self) -> bool {
        matches!(
            self,
            Self::Command
                | Self::Program
                | Self::Library
                | Self::Sql
                | Self::Ldap
                | Self::Path
                | Self::Format
        )
    }

    fn is_reported_once(self) -> bool {
        matches!(
            self,
            Self::Index | Self::Length | Self::WrappingSize | Self::Allocation | Self::BuiltSql
        )
    }

    /// The name of its rule, its CWE, and what to do about it.
    #[rustfmt::skip]
    fn describe(self) -> (&'static str, u32, &'static str) {
        match self {
            Self::Command => ("command-injection", 78, "Run the program with `execv` and no shell, or allow only known characters."),
            Self::Program => ("untrusted-program", 78, "Choose the program from a fixed list."),
            Self::Library => ("untrusted-library", 114, "Choose the library from a fixed list."),
            Self::Sql | Self::BuiltSql => ("sql-injection", 89, "Prepare the statement with a placeholder, and bind the value."),
            Self::Ldap => ("ldap-injection", 90, "Escape the value before it goes into the filter."),
            Self::Path => ("path-traversal", 22, "Resolve the path with `realpath`, and test that it starts with the allowed folder."),
            Self::Format => ("untrusted-format", 134, "Use \"%s\" as the format, and pass the text as an argument."),
            Self::Allocation => ("untrusted-allocation", 789, "Refuse sizes above a limit."),
            Self::WrappingSize => ("wrapping-size", 190, "Limit the number before it is multiplied."),
            Self::Length => ("untrusted-length", 787, "Compare the length with 0 and with the size of the buffer first."),
            Self::Index => ("untrusted-index", 129, "Compare the index with 0 and with the number of elements first."),
            Self::UnboundedCopy => ("unbounded-copy", 120, "Limit what is written to the size of the buffer, as `snprintf` and `fgets` do."),
            Self::Divisor => ("untrusted-divisor", 369, "Refuse 0 first."),
            Self::Cipher => ("weak-cipher", 327, "Use AES-GCM or ChaCha20-Poly1305 from a library, and TLS 1.2 or later."),
            Self::Hash => ("weak-hash", 328, "Use SHA-256, or Argon2, scrypt or bcrypt for passwords."),
            Self::KeySize => ("short-key", 326, "Use at least 2048 bits."),
            Self::Randomness => ("weak-randomness", 338, "Use `getrandom` or `RAND_bytes`."),
            Self::Password => ("hard-coded-credential", 798, "Read it from the environment or a store of secrets, and replace this one."),
            Self::Token => ("hard-coded-token", 798, "Read it from the environment or a store of secrets, and revoke this one."),
            Self::Key => ("hard-coded-key", 321, "Read it from a store of secrets, and replace this one."),
            Self::StoredPassword => ("password-in-clear", 256, "Keep only a salted hash of it, such as Argon2 gives."),
            Self::LoggedPassword => ("password-in-log", 532, "Leave it out of the message."),
            Self::SentPassword => ("password-sent-in-clear", 319, "Send it only over TLS."),
            Self::TemporaryFile => ("insecure-temporary-file", 377, "Use `mkstemp`, or open it with `O_CREAT | O_EXCL`."),
            Self::Race => ("check-then-use", 367, "Open the file first, with `O_NOFOLLOW` or `O_EXCL`, and test the descriptor with `fstat`."),
            Self::IgnoredResult { cwe } => ("ignored-result", cwe, "Test the result, and stop if the call failed."),
            Self::WrongTest => ("wrong-test-of-result", 253, "Compare the result with the value that means failure."),
        }
    }
}

/// Words for the data of an origin.
pub(crate) fn data_from(origin: Origin) -> &'static str {
    match origin {
        Origin::Remote => "remote input",
        Origin::Stdin => "standard input",
        Origin::Arguments => "text from the command line",
        Origin::Environment | Origin::Preference => "text from the environment",
        Origin::File => "data from a file",
        Origin::FileName => "the name of a file",
        Origin::Archive => "a name from an archive",
        Origin::Parameter => "text from any caller",
        Origin::WeakRandom => "a predictable number",
        Origin::TemporaryName => "a name that another user can take first",
    }
}

/// One finding for each flaw, in the order of the file.
pub(crate) fn findings(mut flaws: Vec<Flaw>, file: &File<'_>) -> Vec<Finding> {
    let text = file.tree.source;
    let line_ends = Vec::from_iter(text.match_indices('\n').map(|(offset, _)| offset));
    let line_of = |offset: usize| line_ends.partition_point(|&end| end < offset);
    let step_at = |offset: usize, message: String| {
        let line = line_of(offset);
        let line_start = line.checked_sub(1).map_or(0, |before| line_ends[before] + 1);
        let column = text[line_start..offset].chars().count() as u32 + 1;
        TraceStep { line: line as u32 + 1, column, message }
    };
    let identity = |flaw: &Flaw| match (&flaw.taint, flaw.kind) {
        // Each caller that feeds a helper's sink has a flaw of its own, and needs a fix of its own.
        (Some(taint), kind) if kind.is_injection() => {
            (kind, flaw.start, taint.trace.first().map(|source| line_of(file.start(source.node))))
        }
        // A key is a credential too, and one literal can be found by its name and by its use.
        (_, FlawKind::Password | FlawKind::Key | FlawKind::Token) => {
            (FlawKind::Password, line_of(flaw.start), None)
        }
        (_, kind) => (kind, flaw.start, None),
    };
    flaws.sort_by_key(|flaw| (identity(flaw), flaw.start));
    flaws.dedup_by_key(|flaw| identity(flaw));
    flaws.sort_by_key(|flaw| flaw.start);
    // One check mends every use of a number, and a statement is reported where it is run.
    let sql = flaws.iter().filter(|flaw| flaw.kind == FlawKind::Sql);
    let mut reported: HashSet<_> =
        sql.filter_map(|flaw| Some((FlawKind::BuiltSql, flaw.taint.as_ref()?.id))).collect();
    flaws.retain(|flaw| {
        let taint = flaw.taint.as_ref().filter(|_| flaw.kind.is_reported_once());
        taint.is_none_or(|taint| reported.insert((flaw.kind, taint.id)))
    });

    let finding = |flaw: Flaw| {
        let (rule, cwe, advice) = flaw.kind.describe();
        let last = step_at(flaw.start, flaw.message);
        let steps = flaw.taint.iter().flat_map(|taint| taint.trace.iter());
        let mut trace =
            Vec::from_iter(steps.map(|step| step_at(file.start(step.node), describe(step, file))));
        trace.dedup_by_key(|step| step.line);
        if !trace.is_empty() {
            trace.push(last.clone());
        }
        Finding {
            line: last.line,
            column: last.column,
            cwe: Some(Cwe(cwe)),
            message: last.message,
            analyzer: "flawlab".to_owned(),
            rule: rule.to_owned(),
            advice: Some(advice.to_owned()),
            trace,
            ..Finding::default()
        }
    };
    flaws.into_iter().map(finding).collect()
}

fn describe(step: &Step, file: &File<'_>) -> String {
    let code = file.quote(step.node);
    match step.kind {
        StepKind::Read(origin) => format!("{code} gets {}", data_from(origin)),
        StepKind::Stored => format!("it goes into {code}"),
        StepKind::Passed => format!("it is passed to {code}"),
        StepKind::Returned => format!("it comes back from {code}"),
    }
}
