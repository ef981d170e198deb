//! Which regions of the function ran. A line can run while the changed part of it does not.

use std::collections::BTreeSet;

use flawlab_process::Mount;
use serde::Deserialize;

use super::{Bench, Build, said};
use crate::error::Result;
use crate::evidence::Coverage;
use crate::source::Tree;
use crate::source::function::{disputed, placed_tokens};

/// Debian puts only numbered names of some tools on the `PATH`, and they must match the compiler.
const EXPORT: &str = r#"tools=$(dirname "$(readlink -f "$(command -v clang)")"); PATH=$tools:$PATH
llvm-profdata merge --failure-mode=all -o /tmp/merged /profile/$1*.profraw &&
llvm-cov export --skip-functions --skip-expansions --instr-profile=/tmp/merged /out/harness "$2""#;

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

/// From this line and column on: the count, whether it is code at all, and two marks for display.
#[derive(Deserialize)]
struct Segment(u32, u32, f64, bool, serde::de::IgnoredAny, serde::de::IgnoredAny);

impl Bench<'_> {
    /// Over the runs of the inputs whose names start with `inputs`. `other` is the version of the
    /// function that this build does not have.
    pub fn coverage(&self, build: &Build, inputs: &str, other: &str) -> Result<Option<Coverage>> {
        if self.plan.oracle.is_for_kernels() {
            return Ok(None);
        }
        let mounts = ["src", "out", "profile"]
            .map(|name| Mount::read_only(build.folder.join(name), format!("/{name}")));
        let path = format!("/src/{}", build.tree.file);
        let ran = self.execute(
            mounts.into(),
            &["sh", "-c", EXPORT, "sh", inputs, &path],
            self.workshop.times.build,
        )?;
        let Ok(Export { data }) = serde_json::from_slice(&ran.stdout) else {
            self.log(format!("{}-coverage", build.variant), &said(&ran));
            return Ok(Some(Coverage::default()));
        };
        // A copy of the file, which a build could have edited, has another name.
        let file = data.into_iter().flat_map(|own| own.files).find(|own| own.filename == path);
        Ok(Some(
            file.and_then(|own| measure(&build.tree, &own.segments, other)).unwrap_or_default(),
        ))
    }
}

fn measure(tree: &Tree, segments: &[Segment], other: &str) -> Option<Coverage> {
    let function = tree.function.as_ref()?;
    let (text, start) = (&tree.text[function.whole.clone()], function.whole.start);
    let (first_line, first_column) = tree.position(start);
    let line_starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
    let line_of = |offset: usize| line_starts.partition_point(|own| *own <= offset);
    // The signature has no region, and runs when the body does.
    let has_run = |offset: usize| {
        let offset = offset.max(function.opening_brace - start);
        let line = line_of(offset);
        let column = line
            .checked_sub(1)
            .map_or(offset + first_column as usize, |at| offset - line_starts[at] + 1);
        let after = segments
            .partition_point(|own| (own.0, own.1) <= (first_line + line as u32, column as u32));
        segments[..after].last().filter(|own| own.3).map(|own| own.2 > 0.0)
    };
    let lines = |offsets: &[usize], ran: bool| {
        let found = offsets.iter().filter(|offset| has_run(**offset) == Some(ran));
        Vec::from_iter(BTreeSet::from_iter(found.map(|offset| line_of(*offset) as u32 + 1)))
    };
    let all: Vec<_> = placed_tokens(text).filter(|own| own.is_code()).map(|own| own.at).collect();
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
