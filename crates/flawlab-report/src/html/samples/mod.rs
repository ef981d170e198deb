//! The data behind the sample browser; `assets/js/store.js` reads it.
//!
//! For each data set there is one index, with a letter and a number for each answer, which is all
//! that listing and filtering need. Code and answers follow in chunks of neighbouring samples.

mod answers;
mod code;
mod data_set;
mod index;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use flawlab_run::Run;
use flawlab_score::grouped;
use rayon::prelude::*;
use serde::Serialize;

use self::data_set::DataSet;
use super::leaderboard::Leaderboard;
use super::words;

/// The number of samples in a chunk.
const CHUNK: usize = 64;
/// This many chunks are in memory at once while the page is written.
const BATCH: usize = 32;
/// A page holds this many bytes of answer text before it cuts the longest. They compress to about
/// a third, which browsers still open in seconds.
const TEXT_BUDGET: usize = 250_000_000;

/// Holds the samples and answers of every data set in a report.
pub struct Samples<'a> {
    data_sets: Vec<DataSet<'a>>,
    /// The most bytes kept of one text, if any has to be cut.
    longest: Option<usize>,
}

/// Holds what the page says about the browser before any of its data is unpacked.
#[derive(Serialize)]
pub struct Summary {
    /// The key and the title of each table of answers. The key holds the position of its data set,
    /// and its own position in that.
    boards: Vec<(String, String)>,
    longest: Option<String>,
}

impl<'a> Samples<'a> {
    pub fn new(boards: &'a [Leaderboard<'a>], runs: &'a [Run]) -> Self {
        let by_data = grouped(boards, |board| board.data_hash).into_iter();
        let mut data_sets: Vec<_> = by_data.map(|boards| DataSet::new(&boards, runs)).collect();
        data_sets.retain(|set| !set.cases.is_empty());
        let lengths = data_sets.iter().flat_map(answers::text_lengths).collect();
        Self { longest: answers::longest_within(lengths, TEXT_BUDGET), data_sets }
    }

    pub fn summary(&self) -> Summary {
        let mut boards = Vec::new();
        for (set, data_set) in self.data_sets.iter().enumerate() {
            for (position, table) in data_set.tables.iter().enumerate() {
                boards.push((format!("{set}-{position}"), table.board.title.clone()));
            }
        }
        Summary { boards, longest: self.longest.map(words::count) }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for (set, data_set) in self.data_sets.iter().enumerate() {
            out.write_all(pack(&format!("index-{set}"), &index::of(data_set, CHUNK))?.as_bytes())?;
        }
        for (set, data_set) in self.data_sets.iter().enumerate() {
            let chunk = |&start: &usize| {
                let (samples, number) =
                    (start..data_set.cases.len().min(start + CHUNK), start / CHUNK);
                let code: Vec<_> =
                    samples.clone().map(|sample| code::of(data_set, sample)).collect();
                let mut text = pack(&format!("code-{set}-{number}"), &code)?;
                for (position, table) in data_set.tables.iter().enumerate() {
                    let answers: Vec<_> = samples
                        .clone()
                        .map(|sample| answers::to(table, sample, self.longest))
                        .collect();
                    text += &pack(&format!("answers-{set}-{position}-{number}"), &answers)?;
                }
                Ok(text)
            };
            let starts: Vec<_> = (0..data_set.cases.len()).step_by(CHUNK).collect();
            for batch in starts.chunks(BATCH) {
                for text in batch.par_iter().map(chunk).collect::<io::Result<Vec<_>>>()? {
                    out.write_all(text.as_bytes())?;
                }
            }
        }
        Ok(())
    }
}

/// Base64 has no character that could end the element, whatever the data holds.
fn pack(id: &str, data: &impl Serialize) -> io::Result<String> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&serde_json::to_vec(data)?)?;
    let text = BASE64_STANDARD.encode(gzip.finish()?);
    Ok(format!("<script type=\"application/gzip\" id=\"{id}\">{text}</script>\n"))
}
