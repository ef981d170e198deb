//! `flawlab audit`

mod labels;
mod run;
pub mod sandbox;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use clap::value_parser;
use flawlab_audit::controllers::mcp;
use flawlab_audit::{AuditError, Case, Folder, Operation, Plan, Revision, Standing, Summary};
use flawlab_core::{Cancel, Progress, printable};
use serde_json::json;

use self::sandbox::SandboxFlags;
use crate::failure::Failure;
use crate::flags::{one_of, read_text};
use crate::terminal::{self, Bar, Interrupts, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build and run each labelled function before and after its fix
    Run(Box<run::Args>),
    /// Build and run the stored evidence again, and check the outcomes
    Replay {
        #[arg(value_name = "DIR")]
        audit: PathBuf,
        #[command(flatten)]
        work: Work,
    },
    /// Write the corrected data set
    Apply(labels::Apply),
    /// Draw a blinded, stratified sample for review
    Sample(labels::Draw),
    /// Compute support and Cohen's κ against outside labels
    Agree(labels::Agree),
    /// List the cases, or show one with its fix
    Show {
        #[arg(value_name = "DIR")]
        audit: PathBuf,
        id: Option<String>,
        /// Print where the cases stand as JSON
        #[arg(long)]
        json: bool,
    },
    /// For an agent: read a file or folder of a case's project
    Read {
        #[command(flatten)]
        target: Target,
        #[arg(default_value = "")]
        path: String,
        #[arg(long, default_value = "old", value_parser = one_of(REVISIONS))]
        revision: Revision,
        /// The first line
        #[arg(long, value_name = "LINE")]
        from: Option<usize>,
    },
    /// For an agent: find the lines of a case's project that match a regular expression
    Search {
        #[command(flatten)]
        target: Target,
        pattern: String,
        #[arg(long, default_value = "old", value_parser = one_of(REVISIONS))]
        revision: Revision,
    },
    /// For an agent: have a plan built, run and judged
    Try {
        #[command(flatten)]
        target: Target,
        /// A TOML or JSON file
        plan: PathBuf,
        /// The result is JSON either way
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        sandbox: SandboxFlags,
    },
    /// For an agent: serve those operations over MCP, on stdio
    Mcp {
        #[arg(value_name = "DIR")]
        audit: PathBuf,
        #[command(flatten)]
        sandbox: SandboxFlags,
    },
    /// For an agent: print the skill file, with the rules
    Skill,
}

const REVISIONS: [(&str, Revision); 2] = [("old", Revision::Old), ("fixed", Revision::Fixed)];

#[derive(clap::Args)]
pub struct Target {
    #[arg(value_name = "DIR")]
    audit: PathBuf,
    id: String,
}

#[derive(clap::Args)]
pub struct Work {
    /// Only the case with this id
    #[arg(long = "case", value_name = "ID")]
    cases: Vec<String>,
    /// Cases at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Print the outcomes as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

impl Work {
    /// No case is begun after one has failed.
    fn each(
        &self,
        audit: &Folder,
        ids: &[&str],
        cancel: &Cancel,
        work: impl Fn(&mut Case<'_>) -> Result<(), AuditError> + Sync,
    ) -> Result<(), Failure> {
        let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
        let take_turns = || {
            while let Some(id) =
                ids.get(next.fetch_add(1, Ordering::SeqCst)).filter(|_| failure.get().is_none())
            {
                match audit.case(id).and_then(|mut case| {
                    if cancel.is_cancelled() { Err(AuditError::Cancelled) } else { work(&mut case) }
                }) {
                    Ok(()) => Bar.advance(false),
                    Err(cause) => drop(failure.set((id, cause))),
                }
            }
        };
        Bar.begin("cases", 0, ids.len());
        let jobs = self.jobs.map_or_else(rayon::current_num_threads, usize::from);
        std::thread::scope(|scope| (0..jobs).for_each(|_| drop(scope.spawn(take_turns))));
        Bar.end();
        match failure.into_inner() {
            None => Ok(()),
            Some((id, cause)) if cause.is_resumable() => Err(Failure::Unfinished(format!(
                "{id}: {cause}; the same command goes on from there"
            ))),
            Some((id, cause)) => Err(Failure::Invalid(format!("{id}: {cause}"))),
        }
    }
}

pub fn run(command: &Command) -> Result<(), Failure> {
    match command {
        Command::Run(args) => run::run(args),
        Command::Replay { audit, work } => replay(&Folder::open(audit)?, work),
        Command::Apply(args) => labels::apply(args),
        Command::Sample(args) => labels::sample(args),
        Command::Agree(args) => labels::agree(args),
        Command::Show { audit, id: None, json } => {
            let audit = Folder::open(audit)?;
            let standings = audit.ids().into_iter().map(|id| Ok(audit.case(id)?.standing()));
            print_standings(&standings.collect::<Result<Vec<_>, Failure>>()?, *json)
        }
        Command::Show { audit, id: Some(id), json: true } => {
            print_standings(&[Folder::open(audit)?.case(id)?.standing()], true)
        }
        Command::Show { audit, id: Some(id), .. } => {
            Target { audit: audit.clone(), id: id.clone() }.operate(Operation::Show {}, None)
        }
        Command::Read { target, path, revision, from } => target.operate(
            Operation::Read { path: path.clone(), revision: *revision, from: *from },
            None,
        ),
        Command::Search { target, pattern, revision } => target
            .operate(Operation::Search { pattern: pattern.clone(), revision: *revision }, None),
        Command::Try { target, plan, sandbox, .. } => {
            let plan = Plan::parse(&read_text(plan)?)
                .map_err(|why| Failure::Invalid(format!("{}: {why}", plan.display())))?;
            target.operate(Operation::Try(Box::new(plan)), Some(sandbox))
        }
        Command::Mcp { audit, sandbox } => {
            let (audit, workshop) =
                (Folder::open(audit)?, sandbox.workshop(Cancel::default())?.retrying(true));
            terminal::print(|out| mcp::serve(&audit, &workshop, std::io::stdin().lock(), out))?;
            Ok(flawlab_audit::write_pages(&audit).map(drop)?)
        }
        Command::Skill => terminal::print(|out| out.write_all(flawlab_audit::RULES.as_bytes())),
    }
}

impl Target {
    fn operate(&self, operation: Operation, sandbox: Option<&SandboxFlags>) -> Result<(), Failure> {
        let (audit, cancel) = (Folder::open(&self.audit)?, Interrupts::catch().defer());
        let mut case = audit.case(&self.id)?;
        let text = match sandbox {
            Some(flags) => {
                let text = operation.apply(
                    &mut case,
                    &flags.workshop(cancel)?.retrying(true),
                    "outside",
                )?;
                flawlab_audit::write_pages(&audit).map(|_| text)?
            }
            None => operation.look(&case, &cancel)?,
        };
        terminal::print(|out| terminal::write_code(out, &format!("{}\n", text.trim_end())))
    }
}

fn print_standings(cases: &[Standing], as_json: bool) -> Result<(), Failure> {
    let summary = Summary::of(cases);
    terminal::print(|out| {
        if as_json {
            let mut all = json!(summary);
            all["cases"] = json!(cases);
            return writeln!(out, "{all:#}");
        }
        for Standing { id, outcome, reason, reason_code, .. } in cases {
            let (outcome, id, reason) = (outcome.to_string(), printable(id), printable(reason));
            writeln!(out, "{outcome:<13}{id} [{reason_code}]: {reason}")?;
        }
        write!(out, "\n{summary}")
    })
}

fn replay(audit: &Folder, work: &Work) -> Result<(), Failure> {
    let cancel = Interrupts::catch().defer();
    let workshop = work.sandbox.workshop(cancel.clone())?;
    let ids = if work.cases.is_empty() {
        audit.ids()
    } else {
        work.cases.iter().map(String::as_str).collect()
    };
    let cases = Mutex::new(Vec::new());
    work.each(audit, &ids, &cancel, |case| {
        let replayed = flawlab_audit::replay(case, &workshop)?;
        cases.lock().unwrap_or_else(PoisonError::into_inner).push(replayed);
        Ok(())
    })?;
    let mut cases = cases.into_inner().unwrap_or_else(PoisonError::into_inner);
    cases.sort_by(|a, b| a.id.cmp(&b.id));
    let (replayed, differing) = (
        cases.iter().filter(|own| own.outcome.is_some()).count(),
        cases.iter().filter(|own| own.differs()).count(),
    );
    terminal::print(|out| {
        if work.json {
            return writeln!(
                out,
                "{:#}",
                json!({"cases": cases, "replayed": replayed, "differing": differing})
            );
        }
        for case in &cases {
            let (id, stored) = (printable(&case.id), case.stored);
            match case.outcome {
                Some(now) if case.differs() => writeln!(
                    out,
                    "DIFFERS  {id}: was {stored}, and is {now}: {}",
                    printable(&case.reason)
                )?,
                Some(_) => writeln!(out, "same     {id}: {stored}")?,
                None => writeln!(out, "skipped  {id}: {stored}, with no finished attempt")?,
            }
        }
        Ok(())
    })?;
    say(&format!("{replayed} replayed, of which {differing} differ"));
    if differing > 0 { Err(Failure::Findings) } else { Ok(()) }
}
