//! `flawlab graph`

use std::path::{Path, PathBuf};

use clap::ArgGroup;
use flawlab_core::Sample;
use flawlab_graph::{Census, Coverage, Dot, EdgeKind, build};
use flawlab_store::{SizeLimit, StoreError};
use rayon::prelude::*;

use crate::failure::Failure;
use crate::flags::{DataFlags, announce, one_of, read_text_within};
use crate::terminal::{self, say};

/// Enough functions to keep the threads busy, while the rest stay on disk.
const BATCH: usize = 2048;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("input").required(true))]
pub struct Args {
    /// A C or C++ file with one function or several
    #[arg(group = "input")]
    file: Option<PathBuf>,
    /// Report how much of this data set gets a graph, by class
    #[arg(long, group = "input")]
    data: Option<String>,
    /// How a file's graph is written
    #[arg(long, default_value = "json", conflicts_with_all = ["data", "json"], value_parser = one_of([("json", Format::Json), ("dot", Format::Dot)]))]
    format: Format,
    /// Keep only these edges, and the nodes that they join
    #[arg(long, value_name = "KIND,…", value_delimiter = ',', conflicts_with = "data", value_parser = one_of(EdgeKind::ALL.map(|kind| (kind.name(), kind))))]
    edges: Vec<EdgeKind>,
    /// The deepest syntax that gets a graph. Each `else if` nests by two levels
    #[arg(long, value_name = "LEVELS", default_value_t = flawlab_graph::DEFAULT_MAX_DEPTH)]
    max_depth: u32,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: DataFlags,
}

#[derive(Clone, Copy)]
enum Format {
    Json,
    Dot,
}

pub fn run(args: &Args) -> Result<(), Failure> {
    match &args.file {
        Some(path) => file(path, args),
        None => data(args.data.as_deref().unwrap_or_default(), args),
    }
}

fn file(path: &Path, args: &Args) -> Result<(), Failure> {
    let invalid = |cause: String| Failure::Invalid(format!("{}: {cause}", path.display()));
    let limit = SizeLimit(args.flags.options().limits.function_bytes);
    let text = read_text_within(path, limit).map_err(|cause| match cause {
        StoreError::TooLarge { .. } => Failure::Invalid(format!("{cause} (--max-function-bytes)")),
        other => other.into(),
    })?;
    let source = flawlab_data::unify_line_ends(&text);
    let mut graph = build(&source, args.max_depth).map_err(|cause| invalid(cause.to_string()))?;
    let Coverage { tokens, understood, statements, placed, capped } = graph.coverage;
    if understood < tokens || placed < statements {
        say(&format!(
            "warning: {understood} of {tokens} tokens were understood, and {placed} of {statements} statements have a step"
        ));
    }
    if capped {
        say("warning: some dependences were left out, because there are too many");
    }
    if !args.edges.is_empty() {
        graph.keep(&args.edges);
    }
    terminal::print(|out| match args.format {
        Format::Dot => write!(out, "{}", Dot(&graph)),
        Format::Json => serde_json::to_writer(&mut *out, &graph)
            .map_err(Into::into)
            .and_then(|()| writeln!(out)),
    })
}

fn data(source: &str, args: &Args) -> Result<(), Failure> {
    let (mut census, mut batch) = (Census::default(), Vec::new());
    let mut count = |batch: &mut Vec<Sample>| {
        let coverage = |sample: &Sample| Ok(build(&sample.code, args.max_depth)?.coverage);
        let outcomes: Vec<_> = batch.par_iter().map(coverage).collect();
        for (sample, outcome) in batch.drain(..).zip(outcomes) {
            census.add(&sample.id, sample.label, &outcome);
        }
    };
    announce(&flawlab_data::stream(source, &args.flags.options(), &mut |sample| {
        batch.push(sample);
        if batch.len() == BATCH {
            count(&mut batch);
        }
    })?);
    count(&mut batch);
    terminal::print(|out| match args.json {
        true => writeln!(out, "{}", serde_json::to_string_pretty(&census)?),
        false => write!(out, "{census}"),
    })?;
    match census.all.built {
        0 => Err(Failure::Invalid(format!("no function in {source} got a graph"))),
        _ => Ok(()),
    }
}
