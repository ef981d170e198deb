//! Activations on disk: one file for each request, from which one site can be read alone.
//!
//! A file holds little-endian numbers: the pooled vectors and the segment as `f32`, the
//! log-probabilities as `f64`, and then three `u32`: tokens, unknown tokens and the segment's length.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flawlab_core::embedder::{Activations, EmbedRequest, Embedder, Shape, Site};
use flawlab_core::seed;
use flawlab_run::identity_hash;
use flawlab_store::{Durability, StoreError, write_atomically};

const TRAILER: usize = 3 * size_of::<u32>();

/// The activations of one model, on disk.
pub struct ActivationCache {
    folder: PathBuf,
    identity: String,
    shape: Shape,
}

/// The place of one request's activations, which may be empty.
#[derive(Debug, Clone)]
pub struct CacheEntry {
    path: PathBuf,
    shape: Shape,
    choices: usize,
}

/// All that an entry holds but its vectors.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub log_probs: Vec<f64>,
    pub tokens: u32,
    pub unknown_tokens: u32,
    segment: usize,
}

impl ActivationCache {
    pub fn new(root: &Path, embedder: &dyn Embedder) -> Self {
        let identity = identity_hash(&embedder.identity());
        Self { folder: Self::folder_in(root), identity, shape: embedder.shape() }
    }

    pub fn folder_in(root: &Path) -> PathBuf {
        root.join("activations-v1")
    }

    pub fn entry(&self, request: &EmbedRequest) -> CacheEntry {
        let key = seed::hash([&*self.identity, &serde_json::json!(request).to_string()]);
        let path = self.folder.join(&key[..2]).join(&key[2..]);
        CacheEntry { path, shape: self.shape, choices: request.choices.len() }
    }
}

impl CacheEntry {
    pub fn write(&self, activations: &Activations) -> Result<(), StoreError> {
        let Activations { pooled, segment, log_probs, tokens, unknown_tokens } = activations;
        write_atomically(&self.path, Durability::Buffered, |out| {
            let mut bytes: Vec<_> =
                pooled.iter().chain(segment).flat_map(|x| x.to_le_bytes()).collect();
            bytes.extend(log_probs.iter().flat_map(|x| x.to_le_bytes()));
            bytes.extend(
                [*tokens, *unknown_tokens, segment.len() as u32]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
            );
            out.write_all(&bytes)
        })
    }

    /// `None` unless the file is there and whole.
    pub fn summary(&self) -> Option<Summary> {
        let (length, tail) =
            (self.path.metadata().ok()?.len() as usize, 8 * self.choices + TRAILER);
        let bytes = self.bytes(length.checked_sub(tail)?..length).ok()?;
        let (log_probs, counts) = bytes.split_at(tail - TRAILER);
        let log_probs = log_probs.as_chunks().0.iter().map(|&x| f64::from_le_bytes(x)).collect();
        let [tokens, unknown_tokens, segment] =
            <[_; 3]>::try_from(counts.as_chunks().0).ok()?.map(u32::from_le_bytes);
        let segment = segment as usize;
        let is_whole = tokens > 0 && 4 * (self.pooled() + segment) + tail == length;
        is_whole.then_some(Summary { log_probs, tokens, unknown_tokens, segment })
    }

    pub fn vector(&self, site: Site) -> Result<Vec<f32>, StoreError> {
        self.numbers(self.shape.place(site))
    }

    pub fn segment(&self, summary: &Summary) -> Result<Vec<f32>, StoreError> {
        self.numbers(self.pooled()..self.pooled() + summary.segment)
    }

    fn pooled(&self) -> usize {
        self.shape.sites().count() * self.shape.width
    }

    fn numbers(&self, place: Range<usize>) -> Result<Vec<f32>, StoreError> {
        let bytes = self.bytes(4 * place.start..4 * place.end);
        let bytes = bytes.map_err(StoreError::reading(&self.path))?;
        Ok(bytes.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x)).collect())
    }

    fn bytes(&self, place: Range<usize>) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(&self.path)?, vec![0; place.len()]);
        file.seek(SeekFrom::Start(place.start as u64))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }
}
