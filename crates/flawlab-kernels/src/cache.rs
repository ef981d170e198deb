//! The KV cache: the keys and values of a sequence's earlier tokens.

use std::sync::Arc;

use rayon::prelude::*;

use crate::tile::{Line, WIDTH};

/// How many slots a block has. A slot holds one token.
pub(crate) const BLOCK: usize = 64;

/// One sequence's keys and values, in blocks that are laid out as attention multiplies by them.
///
/// A clone shares its blocks, and copies one only to write to it, so sequences with a common prefix
/// hold that prefix once. The cache has no length: the caller knows how many slots count.
#[derive(Debug, Clone)]
pub struct KvCache {
    layers: usize,
    heads: usize,
    head_size: usize,
    blocks: Vec<Arc<Vec<Line<f32>>>>,
}

impl KvCache {
    pub fn new(layers: usize, heads: usize, head_size: usize) -> Self {
        Self { layers, heads, head_size, blocks: Vec::new() }
    }

    /// Frees the blocks that the first `slots` do not need.
    pub fn truncate(&mut self, slots: usize) {
        self.blocks.truncate(slots.div_ceil(BLOCK));
    }

    /// Stores consecutive tokens from `first_slot` on. Each has a key and a value for every head.
    pub fn write(&mut self, layer: usize, first_slot: usize, keys: &[f32], values: &[f32]) {
        let size = self.head_size;
        let key_lines = self.key_lines();
        let head_lines = self.head_lines();
        let width = self.heads * size;
        let layer_lines = self.heads * head_lines;
        assert!(keys.len().is_multiple_of(width) && values.len() == keys.len());
        assert!(first_slot / BLOCK <= self.blocks.len());
        let end = first_slot + keys.len() / width;
        let count = end.div_ceil(BLOCK);
        self.blocks.resize_with(count.max(self.blocks.len()), Arc::default);
        let blocks = self.blocks[..count].par_iter_mut().enumerate().skip(first_slot / BLOCK);
        blocks.for_each(|(index, block)| {
            let block = Arc::make_mut(block);
            block.resize(self.layers * layer_lines, Line::default());
            let heads = block[layer * layer_lines..][..layer_lines].chunks_mut(head_lines);
            for (head, lines) in heads.enumerate() {
                let (key_lines, value_lines) = lines.split_at_mut(key_lines);
                for slot in first_slot.max(index * BLOCK)..end.min((index + 1) * BLOCK) {
                    let start = (slot - first_slot) * width + head * size;
                    let (key, value) = (&keys[start..][..size], &values[start..][..size]);
                    let slot = slot % BLOCK;
                    for (line, &number) in key_lines[slot / WIDTH * size..].iter_mut().zip(key) {
                        line.values_mut()[slot % WIDTH] = number;
                    }
                    for (panel, part) in value_lines.chunks_mut(BLOCK).zip(value.chunks(WIDTH)) {
                        panel[slot].values_mut()[..part.len()].copy_from_slice(part);
                    }
                }
            }
        });
    }

    pub(crate) fn heads(&self) -> usize {
        self.heads
    }

    pub(crate) fn head_size(&self) -> usize {
        self.head_size
    }

    /// Whether both hold a block as one copy, or both lack it.
    pub(crate) fn shares_block(&self, other: &Self, block: usize) -> bool {
        self.blocks.get(block).map(Arc::as_ptr) == other.blocks.get(block).map(Arc::as_ptr)
    }

    /// One head's share of a block, empty past the last block. Its keys are a panel of
    /// `head_size` lines for every [`WIDTH`] slots, and its values a panel of [`BLOCK`] lines for
    /// every [`WIDTH`] columns.
    pub(crate) fn panels(&self, block: usize, layer: usize, head: usize) -> [&[Line<f32>]; 2] {
        let Some(block) = self.blocks.get(block) else { return [&[], &[]] };
        let lines = &block[(layer * self.heads + head) * self.head_lines()..][..self.head_lines()];
        lines.split_at(self.key_lines()).into()
    }

    fn key_lines(&self) -> usize {
        BLOCK / WIDTH * self.head_size
    }

    fn head_lines(&self) -> usize {
        self.key_lines() + self.head_size.div_ceil(WIDTH) * BLOCK
    }
}
