//! flawlab's side of `benchmarks/read_bigvul.py`.
//!
//! `read_and_normalize DATA` prints a line of JSON for each sample: its id, its label and its
//! normalised code.

use std::error::Error;
use std::io::{self, BufWriter, Write};

use flawlab_code::{Normalize, normalize};
use flawlab_data::{ReadOptions, load};

fn main() -> Result<(), Box<dyn Error>> {
    let source = std::env::args().nth(1).ok_or("usage: read_and_normalize DATA")?;
    let mut out = BufWriter::new(io::stdout().lock());
    for sample in load(&source, &ReadOptions::default())?.samples {
        let code = normalize(&sample.code, Normalize::FULL).text;
        serde_json::to_writer(&mut out, &(sample.id, sample.label, code))?;
        out.write_all(b"\n")?;
    }
    Ok(out.flush()?)
}
