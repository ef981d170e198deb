//! Which regions of the function ran. A line can run while the changed part of it does not.

use std::collections::BTreeSet;

use flawlab_exec::{Mount, combined_output};
use flawlab_lang::c::spanned_tokens;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::build::Build;
use super::runner::PlanRunner;
use crate::error::Result;
use crate::evidence::Coverage;
use crate::source::Checkout;
use crate::source::compare::{disputed, is_executable};

/// Debian puts only numbered names of some tools on the `PATH`, and they must match the compiler.
const EXPORT: &str = r#"tools=$(dirname "$(readlink -f "$(command -v clang)")"); PATH=$tools:$PATH
llvm-profdata merge --failure-mode=all -o /tmp/merged /profile/$1*.profraw &&
llvm-cov export --skip-functions --skip-expansions --instr-profile=/tmp/merged /out/harness "$2""#;

/// The part of the output of `llvm-cov export` that is needed.
#[derive(Deserialize)]
struct Export {
    data: Vec<Files>,
}

#[derive(Deserialize)]
struct Files {
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    segments: Vec<Segment>,
}

/// The code from one line and column up to the next segment. `llvm-cov` writes it as an array.
#[derive(Deserialize)]
struct Segment {
    line: u32,
    column: u32,
    /// How often it ran.
    count: f64,
    /// Whether it is code at all.
    has_count: bool,
    _is_region_entry: IgnoredAny,
    _is_gap_region: IgnoredAny,
}

impl PlanRunner<'_> {
    /// The function's coverage over the runs of the inputs whose names start with `inputs`. `other`
    /// is the version of the function that this build does not have. A kernel has no coverage.
    pub fn coverage(&self, build: &Build, inputs: &str, other: &str) -> Result<Option<Coverage>> {
        if self.plan.oracle.is_for_kernels() {
            return Ok(None);
        }
        let mounts = ["src", "out", "profile"]
            .map(|name| Mount::read_only(build.folder.join(name), format!("/{name}")));
        let path = format!("/src/{}", build.checkout.file);
        let output = self.execute(
            mounts.into(),
            &["sh", "-c", EXPORT, "sh", inputs, &path],
            self.executor.timeouts.build,
        )?;
        let Ok(Export { data }) = serde_json::from_slice(&output.stdout) else {
            self.log(format!("{}-coverage", build.build_kind), &combined_output(&output));
            return Ok(Some(Coverage::default()));
        };
        // A copy of the file, which a build could have edited, has another name.
        let file =
            data.into_iter().flat_map(|export| export.files).find(|file| file.filename == path);
        Ok(Some(
            file.and_then(|file| measure(&build.checkout, &file.segments, other))
                .unwrap_or_default(),
        ))
    }
}

fn measure(checkout: &Checkout, segments: &[Segment], other: &str) -> Option<Coverage> {
    let function = checkout.function.as_ref()?;
    let (text, start) = (&checkout.text[function.span.clone()], function.span.start);
    let (first_line, first_column) = checkout.position(start);
    let line_starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
    let line_of = |offset: usize| line_starts.partition_point(|start| *start <= offset);
    // The signature has no region, and runs when the body does.
    let has_run = |offset: usize| {
        let offset = offset.max(function.opening_brace - start);
        let line = line_of(offset);
        let column = line
            .checked_sub(1)
            .map_or(offset + first_column as usize, |at| offset - line_starts[at] + 1);
        let after = segments.partition_point(|segment| {
            (segment.line, segment.column) <= (first_line + line as u32, column as u32)
        });
        segments[..after]
            .last()
            .filter(|segment| segment.has_count)
            .map(|segment| segment.count > 0.0)
    };
    let lines = |offsets: &[usize], output: bool| {
        let found = offsets.iter().filter(|offset| has_run(**offset) == Some(output));
        Vec::from_iter(BTreeSet::from_iter(found.map(|offset| line_of(*offset) as u32 + 1)))
    };
    let all: Vec<_> = spanned_tokens(text).filter(is_executable).map(|token| token.start).collect();
    let changed = disputed(text, other);
    Some(Coverage {
        entered: has_run(0)?,
        disputed: changed.iter().filter_map(|offset| has_run(*offset)).count(),
        disputed_run: changed.iter().filter(|offset| has_run(**offset) == Some(true)).count(),
        missed_lines: lines(&changed, false),
        lines_run: lines(&all, true),
        lines_not_run: lines(&all, false),
    })
}
