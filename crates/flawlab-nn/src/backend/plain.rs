//! Every operation in plain candle, which is slow but easy to check. The kernels are tested against
//! it.
//!
//! It avoids candle's fused norms, softmax and RoPE, which silently cut gradients.

use candle_core::{D, DType, Device, Tensor};
use flawlab_kernels::{Activation, AttentionMask, AttentionScoring, Matrix};

use super::{Backend, CachedSequence};
use crate::error::{Error, Result};

/// The reference backend.
pub(crate) struct Plain;

/// The KV cache of [`Plain`].
#[derive(Clone)]
pub(crate) struct PlainCache {
    head_size: usize,
    /// Keys and values, with one row for each slot.
    layers: Vec<Option<[Tensor; 2]>>,
}

impl Backend for Plain {
    type Rows = Tensor;
    type Weights = Tensor;
    type Vector = Tensor;
    type Cache = PlainCache;

    /// 16-bit weights are widened only while they are used, or a 7B model would take 28 GB.
    fn weights(&self, tensor: Tensor) -> Result<Tensor> {
        Ok(tensor)
    }

    fn vector(&self, tensor: Tensor) -> Result<Tensor> {
        Ok(tensor.to_dtype(DType::F32)?)
    }

    fn rows(&self, matrix: Matrix) -> Result<Tensor> {
        Ok(Tensor::from_slice(matrix.values(), (matrix.rows(), matrix.columns()), &Device::Cpu)?)
    }

    fn matrix(&self, rows: Tensor) -> Result<Matrix> {
        Ok(Matrix::new(rows.flatten_all()?.to_vec1()?, rows.dim(1)?))
    }

    fn cache(&self, layers: usize, _heads: usize, head_size: usize) -> PlainCache {
        PlainCache { head_size, layers: vec![None; layers] }
    }

    /// There is nothing to do: the next write replaces the tensors, and drops what lies past it.
    fn truncate(&self, _cache: &mut PlainCache, _slots: usize) {}

    fn embed(&self, table: &Tensor, tokens: &[u32]) -> Result<Tensor> {
        Ok(table.index_select(&Tensor::new(tokens, &Device::Cpu)?, 0)?.to_dtype(DType::F32)?)
    }

    fn select(&self, input: &Tensor, rows: &[usize]) -> Result<Tensor> {
        self.embed(input, &rows.iter().map(|&row| row as u32).collect::<Vec<_>>())
    }

    fn add(&self, target: Tensor, other: &Tensor) -> Result<Tensor> {
        Ok((target + other)?)
    }

    fn scale(&self, target: Tensor, factor: f32) -> Result<Tensor> {
        Ok((target * f64::from(factor))?)
    }

    fn activate(
        &self,
        target: Tensor,
        activation: Activation,
        factors: Option<&Tensor>,
    ) -> Result<Tensor> {
        let active = match activation {
            Activation::Silu => target.silu()?,
            Activation::Gelu => target.gelu_erf()?,
            Activation::GeluTanh => target.gelu()?,
            Activation::Relu => target.relu()?,
            Activation::Tanh => target.tanh()?,
        };
        Ok(match factors {
            Some(factors) => (active * factors)?,
            None => active,
        })
    }

    fn rms_norm(&self, input: &Tensor, gain: &Tensor, epsilon: f32) -> Result<Tensor> {
        let runs = input.reshape(((), gain.dim(0)?))?;
        let size = (runs.sqr()?.mean_keepdim(1)? + f64::from(epsilon))?.sqrt()?;
        Ok(runs.broadcast_div(&size)?.broadcast_mul(gain)?.reshape(input.shape())?)
    }

    fn layer_norm(
        &self,
        input: &Tensor,
        [gain, bias]: [&Tensor; 2],
        epsilon: f32,
    ) -> Result<Tensor> {
        let runs = input.reshape(((), gain.dim(0)?))?;
        let scaled = self.rms_norm(&runs.broadcast_sub(&runs.mean_keepdim(1)?)?, gain, epsilon)?;
        Ok(scaled.broadcast_add(bias)?.reshape(input.shape())?)
    }

    fn apply_rope(&self, target: Tensor, head_size: usize, rope_angles: &Tensor) -> Result<Tensor> {
        let (rows, size) = rope_angles.dims2()?;
        let halves = |heads: &Tensor| -> Result<_> {
            Ok((heads.narrow(2, 0, size / 2)?, heads.narrow(2, size / 2, size / 2)?))
        };
        let heads = target.reshape((rows, (), head_size))?;
        let ((a, b), (cos, sin)) = (halves(&heads)?, halves(&rope_angles.unsqueeze(1)?)?);
        let mut parts = vec![
            (a.broadcast_mul(&cos)? - b.broadcast_mul(&sin)?)?,
            (b.broadcast_mul(&cos)? + a.broadcast_mul(&sin)?)?,
        ];
        if size < head_size {
            parts.push(heads.narrow(2, size, head_size - size)?);
        }
        Ok(Tensor::cat(&parts, 2)?.reshape(target.shape())?)
    }

    fn linear(&self, input: &Tensor, weights: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let product = input.matmul(&weights.to_dtype(DType::F32)?.t()?)?;
        Ok(match bias {
            Some(bias) => product.broadcast_add(bias)?,
            None => product,
        })
    }

    fn store(
        &self,
        layer: usize,
        [keys, values]: [&Tensor; 2],
        sequences: &mut [CachedSequence<'_, Self>],
    ) -> Result<()> {
        let mut first_row = 0;
        for CachedSequence { cache, first_slot, masks } in sequences {
            let rows_of = |all: &Tensor| all.narrow(0, first_row, masks.len());
            let mut stored = [rows_of(keys)?, rows_of(values)?];
            if let Some(earlier) = cache.layers[layer].as_ref().filter(|_| *first_slot > 0) {
                for (new, old) in stored.iter_mut().zip(earlier) {
                    *new = Tensor::cat(&[&old.narrow(0, 0, *first_slot)?, &*new], 0)?;
                }
            }
            cache.layers[layer] = Some(stored);
            first_row += masks.len();
        }
        Ok(())
    }

    fn attend(
        &self,
        layer: usize,
        queries: &Tensor,
        sequences: &[CachedSequence<'_, Self>],
        scoring: &AttentionScoring<'_, Tensor>,
    ) -> Result<Tensor> {
        let mut outputs = Vec::new();
        let mut first_row = 0;
        for CachedSequence { cache, masks, .. } in sequences {
            if masks.is_empty() {
                continue;
            }
            let stored = cache.layers[layer].as_ref().ok_or(Error::EmptyKvCache { layer })?;
            let rows = queries.narrow(0, first_row, masks.len())?;
            outputs.push(attention(&rows, stored, masks, cache.head_size, scoring)?);
            first_row += masks.len();
        }
        Ok(Tensor::cat(&outputs, 0)?)
    }
}

fn attention(
    queries: &Tensor,
    [keys, values]: &[Tensor; 2],
    masks: &[AttentionMask],
    head_size: usize,
    scoring: &AttentionScoring<'_, Tensor>,
) -> candle_core::Result<Tensor> {
    let (heads, slots) = (queries.dim(1)? / head_size, keys.dim(0)?);
    let by_head = |rows: &Tensor| {
        let (count, width) = rows.dims2()?;
        let stored_heads = width / head_size;
        rows.reshape((count, stored_heads, 1, head_size))?
            .broadcast_as((count, stored_heads, heads / stored_heads, head_size))?
            .reshape((count, heads, head_size))?
            .transpose(0, 1)?
            .contiguous()
    };
    let mask = masks.iter().flat_map(|mask| {
        (0..slots).map(|slot| if mask.allows(slot) { 0.0 } else { f32::NEG_INFINITY })
    });
    let mask = Tensor::from_iter(mask, queries.device())?.reshape((masks.len(), slots))?;
    let products = by_head(queries)?.matmul(&by_head(keys)?.t()?)?;
    let mut scores = (products * f64::from(scoring.scale))?;
    if let Some(table) = scoring.bias {
        let reach = table.dim(0)? as isize / 2;
        let rows = masks.iter().flat_map(|mask| {
            (0..slots).map(move |slot| (mask.distance(slot).clamp(-reach, reach) + reach) as u32)
        });
        let bias = table.index_select(&Tensor::from_iter(rows, queries.device())?, 0)?;
        scores = (scores + bias.t()?.reshape((heads, masks.len(), slots))?)?;
    }
    let weights = candle_nn::ops::softmax(&scores.broadcast_add(&mask)?, D::Minus1)?;
    weights.matmul(&by_head(values)?)?.transpose(0, 1)?.reshape(queries.shape())
}
