//! Inference on our own CPU kernels.

use candle_core::{CpuStorage, DType, Storage, Tensor};
use flawlab_kernels::{Activation, Kernels, KeyValues, Matrix, Packed, Queries, Scoring};
use rayon::prelude::*;

use super::{Attending, Backend};
use crate::error::{Error, Result};

pub(crate) struct Fast(pub Kernels);

impl Backend for Fast {
    type Rows = Matrix;
    type Weights = Packed;
    type Vector = Vec<f32>;
    type Cache = KeyValues;

    fn weights(&self, tensor: Tensor) -> Result<Packed> {
        let (_, inputs) = tensor.dims2()?;
        // Borrowing the numbers saves a copy of the largest thing in memory.
        let (storage, layout) = tensor.storage_and_layout();
        let (Storage::Cpu(numbers), Some((start, end))) = (&*storage, layout.contiguous_offsets())
        else {
            return Err(Error::Invalid("weights must be contiguous and in main memory".into()));
        };
        match numbers {
            CpuStorage::F32(numbers) => Ok(Packed::from_f32(&numbers[start..end], inputs)),
            CpuStorage::BF16(numbers) => Ok(Packed::from_bf16(&numbers[start..end], inputs)),
            CpuStorage::F16(numbers) => Ok(Packed::from_f16(&numbers[start..end], inputs)),
            _ => Err(Error::Unsupported(format!("its weights are {:?}", tensor.dtype()))),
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

    fn cache(&self, layers: usize, heads: usize, head_size: usize) -> KeyValues {
        KeyValues::new(layers, heads, head_size)
    }

    fn truncate(&self, cache: &mut KeyValues, slots: usize) {
        cache.truncate(slots);
    }

    fn embed(&self, table: &Packed, tokens: &[u32]) -> Result<Matrix> {
        Ok(table.rows(tokens))
    }

    fn select(&self, input: &Matrix, rows: &[usize]) -> Result<Matrix> {
        Ok(input.select(rows))
    }

    fn add(&self, mut target: Matrix, other: &Matrix) -> Result<Matrix> {
        self.0.add(&mut target, other);
        Ok(target)
    }

    fn scale(&self, mut target: Matrix, factor: f32) -> Result<Matrix> {
        self.0.scale(&mut target, factor);
        Ok(target)
    }

    fn activate(
        &self,
        mut target: Matrix,
        activation: Activation,
        factors: Option<&Matrix>,
    ) -> Result<Matrix> {
        self.0.activate(&mut target, activation, factors);
        Ok(target)
    }

    fn rms_norm(&self, input: &Matrix, gain: &Vec<f32>, epsilon: f32) -> Result<Matrix> {
        Ok(self.0.rms_norm(input, gain, epsilon))
    }

    fn layer_norm(
        &self,
        input: &Matrix,
        [gain, bias]: [&Vec<f32>; 2],
        epsilon: f32,
    ) -> Result<Matrix> {
        Ok(self.0.layer_norm(input, gain, bias, epsilon))
    }

    fn rotate(&self, mut target: Matrix, head_size: usize, turns: &Matrix) -> Result<Matrix> {
        self.0.rotate(&mut target, head_size, turns);
        Ok(target)
    }

    fn linear(&self, input: &Matrix, weights: &Packed, bias: Option<&Vec<f32>>) -> Result<Matrix> {
        Ok(self.0.linear(input, weights, bias.map(Vec::as_slice)))
    }

    fn store(
        &self,
        layer: usize,
        [keys, values]: [&Matrix; 2],
        sequences: &mut [Attending<'_, Self>],
    ) -> Result<()> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for sequence in sequences {
            let end = start + sequence.sights.len() * keys.columns();
            parts.push((sequence, start..end));
            start = end;
        }
        parts.into_par_iter().for_each(|(Attending { cache, first_slot, .. }, part)| {
            cache.write(layer, *first_slot, &keys.values()[part.clone()], &values.values()[part]);
        });
        Ok(())
    }

    fn attend(
        &self,
        layer: usize,
        queries: &Matrix,
        sequences: &[Attending<'_, Self>],
        scoring: &Scoring<'_>,
    ) -> Result<Matrix> {
        let sequences: Vec<_> = sequences
            .iter()
            .map(|sequence| Queries { cache: sequence.cache, sights: &sequence.sights })
            .collect();
        Ok(self.0.attend(queries, layer, &sequences, scoring))
    }
}
