//! Inference on our own CPU kernels.

use candle_core::{CpuStorage, DType, Storage, Tensor};
use flawlab_kernels::{
    Activation, AttentionScoring, Kernels, KvCache, Matrix, PackedWeights, Queries,
};
use rayon::prelude::*;

use super::{Backend, CachedSequence};
use crate::error::{Error, Result, Unsupported};

/// The backend for inference on the processor.
pub(crate) struct Fast {
    pub kernels: Kernels,
}

impl Backend for Fast {
    type Rows = Matrix;
    type Weights = PackedWeights;
    type Vector = Vec<f32>;
    type Cache = KvCache;

    fn weights(&self, tensor: Tensor) -> Result<PackedWeights> {
        let (_, inputs) = tensor.dims2()?;
        // Borrowing the numbers saves a copy of the largest thing in memory.
        let (storage, layout) = tensor.storage_and_layout();
        let (Storage::Cpu(numbers), Some((start, end))) = (&*storage, layout.contiguous_offsets())
        else {
            return Err(Error::NotContiguous);
        };
        match numbers {
            CpuStorage::F32(numbers) => Ok(PackedWeights::from_f32(&numbers[start..end], inputs)),
            CpuStorage::BF16(numbers) => Ok(PackedWeights::from_bf16(&numbers[start..end], inputs)),
            CpuStorage::F16(numbers) => Ok(PackedWeights::from_f16(&numbers[start..end], inputs)),
            _ => Err(Unsupported::WeightsDtype(tensor.dtype()).into()),
        }
    }

    fn vector(&self, tensor: Tensor) -> Result<Vec<f32>> {
        Ok(tensor.to_dtype(DType::F32)?.to_vec1()?)
    }

    fn rows(&self, matrix: Matrix) -> Result<Matrix> {
        Ok(matrix)
    }

    fn matrix(&self, rows: Matrix) -> Result<Matrix> {
        Ok(rows)
    }

    fn cache(&self, layers: usize, heads: usize, head_size: usize) -> KvCache {
        KvCache::new(layers, heads, head_size)
    }

    fn truncate(&self, cache: &mut KvCache, slots: usize) {
        cache.truncate(slots);
    }

    fn embed(&self, table: &PackedWeights, tokens: &[u32]) -> Result<Matrix> {
        Ok(table.rows(tokens))
    }

    fn select(&self, input: &Matrix, rows: &[usize]) -> Result<Matrix> {
        Ok(input.select(rows))
    }

    fn add(&self, mut target: Matrix, other: &Matrix) -> Result<Matrix> {
        self.kernels.add(&mut target, other);
        Ok(target)
    }

    fn scale(&self, mut target: Matrix, factor: f32) -> Result<Matrix> {
        self.kernels.scale(&mut target, factor);
        Ok(target)
    }

    fn activate(
        &self,
        mut target: Matrix,
        activation: Activation,
        factors: Option<&Matrix>,
    ) -> Result<Matrix> {
        self.kernels.activate(&mut target, activation, factors);
        Ok(target)
    }

    fn rms_norm(&self, input: &Matrix, gain: &Vec<f32>, epsilon: f32) -> Result<Matrix> {
        Ok(self.kernels.rms_norm(input, gain, epsilon))
    }

    fn layer_norm(
        &self,
        input: &Matrix,
        [gain, bias]: [&Vec<f32>; 2],
        epsilon: f32,
    ) -> Result<Matrix> {
        Ok(self.kernels.layer_norm(input, gain, bias, epsilon))
    }

    fn apply_rope(
        &self,
        mut target: Matrix,
        head_size: usize,
        rope_angles: &Matrix,
    ) -> Result<Matrix> {
        self.kernels.apply_rope(&mut target, head_size, rope_angles);
        Ok(target)
    }

    fn linear(
        &self,
        input: &Matrix,
        weights: &PackedWeights,
        bias: Option<&Vec<f32>>,
    ) -> Result<Matrix> {
        Ok(self.kernels.linear(input, weights, bias.map(Vec::as_slice)))
    }

    fn store(
        &self,
        layer: usize,
        [keys, values]: [&Matrix; 2],
        sequences: &mut [CachedSequence<'_, Self>],
    ) -> Result<()> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for sequence in sequences {
            let end = start + sequence.masks.len() * keys.columns();
            parts.push((sequence, start..end));
            start = end;
        }
        parts.into_par_iter().for_each(|(CachedSequence { cache, first_slot, .. }, part)| {
            cache.write(layer, *first_slot, &keys.values()[part.clone()], &values.values()[part]);
        });
        Ok(())
    }

    fn attend(
        &self,
        layer: usize,
        queries: &Matrix,
        sequences: &[CachedSequence<'_, Self>],
        scoring: &AttentionScoring<'_>,
    ) -> Result<Matrix> {
        let sequences: Vec<_> = sequences
            .iter()
            .map(|sequence| Queries { cache: sequence.cache, masks: &sequence.masks })
            .collect();
        Ok(self.kernels.attend(queries, layer, &sequences, scoring))
    }
}
