//! `flawlab audit apply`, `sample` and `agree`

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use flawlab_audit::{Agreement, Case, Folder, blind_id, read_opinion};
use flawlab_data::{Limits, Provenance};
use flawlab_store::{Durability, write_atomically};

use crate::endings::format_for;
use crate::failure::Failure;
use crate::flags::DataFlags;
use crate::terminal::{self, print_result, say};

#[derive(clap::Args)]
pub struct Apply {
    #[arg(value_name = "DIR")]
    audit: PathBuf,
    /// The JSON Lines file to write [default: corrected.jsonl in DIR]
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the rows that were not measured or not audited, with their labels
    #[arg(long)]
    keep_unmeasured: bool,
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Draw {
    #[arg(value_name = "DIR")]
    audit: PathBuf,
    /// Cases in all, shared equally among the outcomes
    #[arg(long, value_name = "N", default_value_t = 90)]
    limit: usize,
    /// Decides the draw
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// A .csv or .jsonl file that is not there yet [default: JSON Lines on stdout]
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Agree {
    /// An audit's folder, or a data set whose own labels are to be checked
    #[arg(value_name = "DIR|DATA")]
    ours: String,
    /// The outside labels, with an `id`: a filled-in sample, or any table
    #[arg(long, value_name = "FILE")]
    labels: PathBuf,
    /// Their column
    #[arg(long, value_name = "NAME", default_value = "label")]
    column: String,
    /// Decides the resamples
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data_flags: DataFlags,
}

fn cases(audit: &Folder) -> Result<Vec<Case<'_>>, Failure> {
    Ok(audit.ids().into_iter().map(|id| audit.case(id)).collect::<Result<_, _>>()?)
}

/// The cases that were decided under the old rules. If there are any, it warns of `consequence`.
fn outdated(cases: &[Case<'_>], consequence: &str) -> HashSet<String> {
    let standings = cases.iter().map(Case::standing);
    let decided = standings.filter(|case| case.old_rules && case.outcome.label().is_some());
    let ids = HashSet::from_iter(decided.map(|case| case.id));
    if !ids.is_empty() {
        say(&format!(
            "warning: {} outcomes were made under the old rules, and {consequence}. Repeat `audit run` \
             with the same folder to decide them again",
            ids.len()
        ));
    }
    ids
}

pub fn apply(args: &Apply) -> Result<(), Failure> {
    let audit = Folder::open(&args.audit)?;
    let output = args.output.clone().unwrap_or_else(|| args.audit.join("corrected.jsonl"));
    let originals =
        [Path::new(audit.data()), &args.audit.join("samples.jsonl")].map(Path::canonicalize);
    if output
        .canonicalize()
        .is_ok_and(|own| originals.into_iter().flatten().any(|other| other == own))
    {
        return Err(Failure::invalid("-o names the original data set, whose labels would be lost"));
    }
    let cases = cases(&audit)?;
    let outcomes =
        cases.iter().map(|case| (case.id().to_owned(), case.standing().outcome)).collect();
    let outdated = outdated(&cases, "change no label");
    let applied = flawlab_audit::apply(audit.samples(), &outcomes, &outdated, args.keep_unmeasured);
    let steps = vec![
        format!("audit {}, and apply the outcomes in {}", audit.data(), args.audit.display()),
        applied.to_string(),
    ];
    flawlab_data::write(&output, &applied.samples, &Provenance { sources: Vec::new(), steps })?;
    say(&format!("wrote {} samples to {}", applied.samples.len(), output.display()));
    if flawlab_data::is_stream(&output) { Ok(()) } else { print_result(&applied, args.json) }
}

pub fn sample(args: &Draw) -> Result<(), Failure> {
    let audit = Folder::open(&args.audit)?;
    let drawn = flawlab_audit::draw(cases(&audit)?, args.limit, args.seed);
    match &args.output {
        _ if drawn.is_empty() => {
            return Err(Failure::invalid("no case was measured, so there is none to review"));
        }
        Some(path) if path.is_file() => {
            return Err(Failure::Invalid(format!(
                "{} is there already, and may hold a reviewer's labels",
                path.display()
            )));
        }
        Some(path) => {
            let as_csv = format_for(Some(path), None, &[("jsonl", false), ("csv", true)])?;
            write_atomically(path, Durability::Synced, |out| {
                flawlab_audit::write_sheet(&drawn, as_csv, out)
            })?;
        }
        None => terminal::print(|out| flawlab_audit::write_sheet(&drawn, false, out))?,
    }
    say(&format!(
        "{} cases. Have each `label` set to 1 if the function holds the defect and 0 if not, then run `audit agree`",
        drawn.len()
    ));
    Ok(())
}

pub fn agree(args: &Agree) -> Result<(), Failure> {
    // By each of a row's names: its position, and our label.
    let mut ours = HashMap::new();
    if Path::new(&args.ours).join("audit.json").exists() {
        let audit = Folder::open(Path::new(&args.ours))?;
        let cases = cases(&audit)?;
        outdated(&cases, "are compared as they stand");
        for (row, case) in cases.iter().enumerate() {
            let label = case.standing().outcome.label();
            ours.extend(
                [case.id().to_owned(), blind_id(&audit, case.id())].map(|id| (id, (row, label))),
            );
        }
    } else {
        let samples = args.data_flags.load(&args.ours)?.samples;
        ours.extend(
            samples.into_iter().enumerate().map(|(row, sample)| (sample.id, (row, sample.label))),
        );
    }

    let (mut rows, mut seen, mut strangers, mut has_column) =
        (Vec::new(), HashSet::new(), 0, false);
    flawlab_data::read_records(&args.labels, &Limits::default(), &mut |_, cells| {
        let cell = |name: &str| {
            cells.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, own)| own)
        };
        let id = cell("id").ok_or("it has no `id`")?;
        let id = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
        has_column |= cell(&args.column).is_some();
        let theirs = cell(&args.column).map(read_opinion).transpose()?.flatten();
        match ours.get(&id).or(ours.get(id.trim())) {
            Some((row, _)) if !seen.insert(*row) => {
                return Err(format!("{id:?} has a label already"));
            }
            Some((_, label)) => rows.push([*label, theirs]),
            None => strangers += usize::from(!id.trim().is_empty()),
        }
        Ok(())
    })?;
    let file = args.labels.display();
    if !has_column || rows.is_empty() {
        let lack = if has_column {
            format!("none of the ids of {}", args.ours)
        } else {
            format!("no column `{}`; name it with --column", args.column)
        };
        return Err(Failure::Invalid(format!("{file} has {lack}")));
    }
    if strangers > 0 {
        say(&format!(
            "warning: {strangers} ids of {file} are not in {}, and are left out",
            args.ours
        ));
    }
    print_result(&Agreement::of(&rows, args.seed), args.json)
}
