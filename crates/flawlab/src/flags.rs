//! Flags that several commands share.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use flawlab_core::Task;
use flawlab_core::run::{Missing, Protocol, Read};
use flawlab_data::{DataSet, Limits, ReadOptions};
use flawlab_eval::Templates;
use flawlab_score::{Report, Scored};
use flawlab_store::{SizeLimit, StoreError, read_bounded};

use crate::failure::Failure;
use crate::terminal::say;
use crate::unused::{self, Unused};

/// Whether a function that does not fit is skipped.
pub const TOO_LONG: [(&str, bool); 2] = [("cut", false), ("skip", true)];

/// A parser that takes one of these names, and lists them in the help.
pub fn one_of<T: Clone + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.each_ref().map(|(name, _)| *name)).try_map(move |given| {
        let found = choices.iter().find(|(name, _)| *name == given);
        found.map(|(_, value)| value.clone()).ok_or("not one of the choices")
    })
}

pub fn resamples() -> impl TypedValueParser<Value = u32> {
    value_parser!(u32).range(100..=100_000)
}

pub fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("expected a number")
}

pub fn from_zero(text: &str) -> Result<f64, &'static str> {
    finite(text).ok().filter(|&number| number >= 0.0).ok_or("expected a number from 0 up")
}

/// Those of `--prompts`, or else the built-in ones.
pub fn templates(path: Option<&Path>) -> Result<Templates, Failure> {
    Ok(Templates::new(path.map(read_text).transpose()?.as_deref())?)
}

/// `--data starter` means what no `--data` does.
pub fn unless_starter(data: Option<&String>) -> Option<&String> {
    data.filter(|data| *data != flawlab_data::STARTER || Path::new(data).exists())
}

/// Text as editors save it: UTF-8 or UTF-16 with a byte-order mark, else UTF-8, else Windows-1252.
pub fn read_text(path: &Path) -> Result<String, StoreError> {
    read_text_within(path, SizeLimit::TEXT)
}

/// The same, under a limit of the caller's.
pub fn read_text_within(path: &Path, limit: SizeLimit) -> Result<String, StoreError> {
    let bytes = read_bounded(path, limit)?;
    let unmarked =
        if str::from_utf8(&bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    Ok(unmarked.decode(&bytes).0.into_owned())
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading data")]
pub struct DataFlags {
    /// Take a sample's field from this column, such as code=func,label=target
    #[arg(long, value_name = "FIELD=COLUMN", value_delimiter = ',', value_parser = mapping)]
    map: Vec<(String, String)>,
    /// Use this layout instead of recognising it
    #[arg(long, value_name = "NAME")]
    layout: Option<String>,
    /// Count and skip rows that cannot be read, instead of stopping at the first
    #[arg(long)]
    skip_bad_rows: bool,
    /// The largest record
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().record_bytes, value_parser = value_parser!(u64).range(1..))]
    max_record_bytes: u64,
    /// Larger functions are counted and skipped
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().function_bytes, value_parser = value_parser!(u64).range(1..))]
    max_function_bytes: u64,
    /// How many times its own size a compressed file may expand to
    #[arg(long, value_name = "TIMES", default_value_t = Limits::default().expansion, value_parser = value_parser!(u64).range(1..))]
    max_expansion: u64,
}

pub fn mapping(text: &str) -> Result<(String, String), &'static str> {
    let (field, column) = text.split_once('=').ok_or("expected FIELD=COLUMN, such as code=func")?;
    Ok((field.trim().to_owned(), column.trim().to_owned()))
}

impl DataFlags {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            map: self.map.clone(),
            layout: self.layout.clone(),
            limits: Limits {
                record_bytes: self.max_record_bytes,
                function_bytes: self.max_function_bytes,
                expansion: self.max_expansion,
            },
            skip_bad_rows: self.skip_bad_rows,
        }
    }

    /// Those that were given, as a command would have them.
    pub fn spelt_out(&self) -> Vec<String> {
        let (given, usual) = (self.options().limits, Limits::default());
        let limits = [
            ("record-bytes", given.record_bytes, usual.record_bytes),
            ("function-bytes", given.function_bytes, usual.function_bytes),
            ("expansion", given.expansion, usual.expansion),
        ];
        let changed = limits.into_iter().filter(|(_, given, usual)| given != usual);
        let mut flags: Vec<_> =
            changed.map(|(name, given, _)| format!("--max-{name}={given}")).collect();
        flags.extend(self.map.iter().map(|(field, column)| format!("--map={field}={column}")));
        flags.extend(self.layout.iter().map(|layout| format!("--layout={layout}")));
        flags.extend(self.skip_bad_rows.then(|| "--skip-bad-rows".to_owned()));
        flags
    }

    /// Loads a data set, and says what was kept of it.
    pub fn load(&self, source: &str) -> Result<DataSet, Failure> {
        let data = flawlab_data::load(source, &self.options())?;
        announce(&data.summary);
        Ok(data)
    }
}

pub fn announce(summary: &flawlab_data::Summary) {
    let flawlab_data::Summary { source, layout, rows, samples, vulnerable, .. } = summary;
    let dropped: String = summary
        .dropped
        .iter()
        .map(|(reason, count)| format!("; dropped {count} as {reason}"))
        .collect();
    say(&format!(
        "{source}: {rows} rows in the {layout} layout gave {samples} samples, {vulnerable} vulnerable{dropped}"
    ));
    for (note, noted) in &summary.notes {
        say(&format!(
            "  noted {}: {note}{}",
            noted.count,
            noted.ids.first().map_or(String::new(), |id| format!(" (first: {id})"))
        ));
    }
    summary.warnings.iter().for_each(|warning| say(&format!("  warning: {warning}")));
}

#[derive(clap::Args)]
#[command(next_help_heading = "Scoring")]
pub struct ScoringFlags {
    /// Where a detection verdict comes from [default: text, or judge with --judge]
    #[arg(long, value_parser = one_of(Read::ALL.map(|read| (read.name(), read))))]
    read: Option<Read>,
    /// A model that reads the verdict out of each answer's text
    #[arg(long, value_name = "MODEL")]
    pub judge: Option<String>,
    /// What a question without an answer counts as [default: abstain, which earns nothing]
    #[arg(long, value_parser = one_of(Missing::ALL.map(|missing| (missing.name(), missing))))]
    missing: Option<Missing>,
    /// Flag a function from this score up, whatever its verdict says
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true, value_parser = finite)]
    threshold: Option<f64>,
    /// Bootstrap resamples behind each interval
    #[arg(long, value_name = "N", default_value_t = flawlab_score::DEFAULT_RESAMPLES as u32, value_parser = resamples())]
    pub resamples: u32,
}

impl ScoringFlags {
    /// The flags that only detection reads, if it is not among the `tasks`.
    pub fn unused(&self, mut tasks: impl Iterator<Item = Task>) -> Vec<Unused> {
        let detects = tasks.any(|task| task == Task::Detect);
        let given = [
            ("--judge", self.judge.is_some()),
            ("--read", self.read.is_some_and(|read| read != Read::Text)),
            ("--threshold", self.threshold.is_some()),
        ];
        let unused = |(flag, is_given): (_, bool)| {
            Unused::unless(!is_given || detects, flag, "the task detect")
        };
        given.into_iter().filter_map(unused).collect()
    }

    /// Only the answers show whether a model has scores for a threshold to apply to.
    pub fn refuse_unused(&self, report: &Report, shared: bool) -> Result<(), Failure> {
        let mut unused = self.unused(report.results.iter().map(|result| result.task));
        let may_apply = |result: &Scored| {
            result.protocol.threshold.is_some() && (result.has_scores || result.answered() == 0)
        };
        let applies = self.threshold.is_none() || report.results.iter().any(may_apply);
        unused.extend(Unused::unless(
            applies,
            "--threshold",
            "a model that gives scores and is no baseline",
        ));
        unused::refuse(unused, shared).map(drop)
    }

    /// `stored` with what the flags say instead. `judge` is the name of `--judge` as runs store it.
    pub fn protocol(&self, stored: &Protocol, judge: Option<&str>) -> Result<Protocol, Failure> {
        let protocol = Protocol {
            read: self.read.or(judge.map(|_| Read::Judge)).unwrap_or(stored.read),
            missing: self.missing.unwrap_or(stored.missing),
            judge: judge.map(str::to_owned).or_else(|| stored.judge.clone()),
            threshold: self
                .threshold
                .or(stored.threshold.filter(|_| self.read.is_none() && judge.is_none())),
        };
        match protocol {
            Protocol { read: Read::Judge, judge: None, .. } => {
                Err(Failure::invalid("--read judge needs --judge MODEL"))
            }
            Protocol { read: Read::Judge, threshold: Some(_), .. } => {
                Err(Failure::invalid("--threshold applies to scores, not to a judge's verdicts"))
            }
            _ => Ok(protocol),
        }
    }
}
