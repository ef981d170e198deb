//! Every operation in plain candle: slow, and easy to believe. The kernels are tested against it.
//!
//! It avoids candle's fused norms, softmax and rotation, which silently cut gradients.

use candle_core::{D, DType, Device, Tensor};
use flawlab_kernels::{Matrix, Sight};

use super::{Attending, Backend};
use crate::error::Result;

pub(crate) struct Plain(pub Device);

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

    fn weights(&self, tensor: Tensor) -> Result<Tensor> {
        Ok(tensor.to_device(&self.0)?.to_dtype(DType::F32)?)
    }

    fn vector(&self, tensor: Tensor) -> Result<Tensor> {
        self.weights(tensor)
    }

    fn rows(&self, matrix: Matrix) -> Result<Tensor> {
        Ok(Tensor::from_slice(matrix.values(), (matrix.rows(), matrix.columns()), &self.0)?)
    }

    fn matrix(&self, rows: Tensor) -> Result<Matrix> {
        Ok(Matrix::new(rows.flatten_all()?.to_vec1()?, rows.dim(1)?))
    }

    fn cache(&self, layers: usize, _heads: usize, head_size: usize) -> PlainCache {
        PlainCache { head_size, layers: vec![None; layers] }
    }

    /// The next write replaces the tensors, and drops what is past it.
    fn truncate(&self, _cache: &mut PlainCache, _slots: usize) {}

    fn embed(&self, table: &Tensor, tokens: &[u32]) -> Result<Tensor> {
        Ok(table.index_select(&Tensor::new(tokens, &self.0)?, 0)?)
    }

    fn select(&self, input: &Tensor, rows: &[usize]) -> Result<Tensor> {
        self.embed(input, &rows.iter().map(|&row| row as u32).collect::<Vec<_>>())
    }

    fn add(&self, target: Tensor, other: &Tensor) -> Result<Tensor> {
        Ok((target + other)?)
    }

    fn swiglu(&self, gate: Tensor, up: &Tensor) -> Result<Tensor> {
        Ok((gate.silu()? * up)?)
    }

    fn rms_norm(&self, input: &Tensor, gain: &Tensor, epsilon: f32) -> Result<Tensor> {
        let runs = input.reshape(((), gain.dim(0)?))?;
        let size = (runs.sqr()?.mean_keepdim(1)? + f64::from(epsilon))?.sqrt()?;
        Ok(runs.broadcast_div(&size)?.broadcast_mul(gain)?.reshape(input.shape())?)
    }

    fn rotate(&self, target: Tensor, turns: &Tensor) -> Result<Tensor> {
        let (rows, size) = turns.dims2()?;
        let halves = |whole: &Tensor| -> Result<_> {
            let heads = whole.reshape((rows, (), size))?;
            Ok((heads.narrow(2, 0, size / 2)?, heads.narrow(2, size / 2, size / 2)?))
        };
        let ((a, b), (cos, sin)) = (halves(&target)?, halves(turns)?);
        let first = (a.broadcast_mul(&cos)? - b.broadcast_mul(&sin)?)?;
        let second = (b.broadcast_mul(&cos)? + a.broadcast_mul(&sin)?)?;
        Ok(Tensor::cat(&[first, second], 2)?.reshape(target.shape())?)
    }

    fn linear(&self, input: &Tensor, weights: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let product = input.matmul(&weights.t()?)?;
        Ok(match bias {
            Some(bias) => product.broadcast_add(bias)?,
            None => product,
        })
    }

    fn attend(
        &self,
        layer: usize,
        [queries, keys, values]: [&Tensor; 3],
        sequences: &mut [Attending<'_, Self>],
    ) -> Result<Tensor> {
        let mut outputs = Vec::new();
        let mut first_row = 0;
        for Attending { cache, first_slot, sights } in sequences {
            let own = |all: &Tensor| all.narrow(0, first_row, sights.len());
            let mut stored = [own(keys)?, own(values)?];
            if let Some(earlier) = cache.layers[layer].as_ref().filter(|_| *first_slot > 0) {
                for (new, old) in stored.iter_mut().zip(earlier) {
                    *new = Tensor::cat(&[&old.narrow(0, 0, *first_slot)?, &*new], 0)?;
                }
            }
            outputs.push(attention(&own(queries)?, &stored, sights, cache.head_size)?);
            cache.layers[layer] = Some(stored);
            first_row += sights.len();
        }
        Ok(Tensor::cat(&outputs, 0)?)
    }
}

fn attention(
    queries: &Tensor,
    [keys, values]: &[Tensor; 2],
    sights: &[Sight],
    head_size: usize,
) -> candle_core::Result<Tensor> {
    let (heads, slots) = (queries.dim(1)? / head_size, keys.dim(0)?);
    let by_head = |rows: &Tensor| {
        let (count, width) = rows.dims2()?;
        let own_heads = width / head_size;
        rows.reshape((count, own_heads, 1, head_size))?
            .broadcast_as((count, own_heads, heads / own_heads, head_size))?
            .reshape((count, heads, head_size))?
            .transpose(0, 1)?
            .contiguous()
    };
    let mask = sights.iter().flat_map(|sight| {
        (0..slots).map(|slot| if sight.sees(slot) { 0.0 } else { f32::NEG_INFINITY })
    });
    let mask = Tensor::from_iter(mask, queries.device())?.reshape((sights.len(), slots))?;
    let scores = (by_head(queries)?.matmul(&by_head(keys)?.t()?)? / (head_size as f64).sqrt())?;
    let weights = candle_nn::ops::softmax(&scores.broadcast_add(&mask)?, D::Minus1)?;
    weights.matmul(&by_head(values)?)?.transpose(0, 1)?.reshape(queries.shape())
}
