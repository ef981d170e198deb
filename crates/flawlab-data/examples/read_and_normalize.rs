//! flawlab's side of `benchmarks/read_bigvul.py`.
//!
//! `read_and_normalize DATA` prints a line of JSON for each sample, and on stderr the seconds that
//! reading and normalising took.

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::time::Instant;

use flawlab_data::{ReadOptions, stream};
use flawlab_lang::Normalize;

fn main() -> Result<(), Box<dyn Error>> {
    let source = std::env::args().nth(1).ok_or("usage: read_and_normalize DATA")?;
    let start = Instant::now();
    let mut samples = Vec::new();
    let summary = stream(&source, &ReadOptions::default(), &mut |mut sample| {
        sample.code = sample.source().normalize(Normalize::FULL).text;
        samples.push(sample);
    })?;
    writeln!(io::stderr(), "{}", start.elapsed().as_secs_f64())?;

    let sha256 = summary.files.first().map(|file| &file.sha256);
    let whitespace_fixes = summary.notes.get("whitespace_only_fix").map_or(0, |noted| noted.count);
    let mut out = BufWriter::new(io::stdout().lock());
    for sample in samples {
        serde_json::to_writer(
            &mut out,
            &(sha256, whitespace_fixes, sample.id, sample.label, sample.lines, sample.code),
        )?;
        out.write_all(b"\n")?;
    }
    Ok(out.flush()?)
}
