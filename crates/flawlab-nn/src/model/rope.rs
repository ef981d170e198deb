//! The angles of rotary position embedding (RoPE).
//!
//! They are computed in `f32`, in the order that Transformers uses. Far into a prompt, more exact
//! angles would differ from those that the model was trained with.

use std::f32::consts::TAU;

use flawlab_kernels::Matrix;
use serde_json::Value;

use crate::error::{Error, Result, Unsupported};

/// A model's settings for rotary position embedding.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Rope {
    /// How many values at the start of each head are rotated.
    size: usize,
    base: f32,
    scaling: Scaling,
}

#[derive(Debug, Clone, PartialEq)]
enum Scaling {
    None,
    Linear {
        factor: f32,
    },
    /// Llama 3's scaling slows the low frequencies, keeps the high ones, and blends those between.
    Llama3 {
        factor: f32,
        low: f32,
        high: f32,
        trained_window: f32,
    },
}

impl Rope {
    /// Reads `rope_parameters`, which Transformers 5 writes, or `rope_theta` and `rope_scaling`.
    /// `usual_share` is the default share of a head that is rotated, in a family that lets it be
    /// chosen.
    pub(super) fn read<'a>(
        config: &'a Value,
        head_size: usize,
        usual_share: Option<f64>,
    ) -> Result<Self> {
        let tables = [&config["rope_scaling"], &config["rope_parameters"], config];
        let find = |key: &str| tables.iter().map(|table| &table[key]).find(|at| !at.is_null());
        let positive = |key: &str| {
            let number = find(key).and_then(Value::as_f64).filter(|&number| number > 0.0);
            let missing =
                || Error::bad_config(format!("the rotary embedding needs a positive {key}"));
            number.map(|number| number as f32).ok_or_else(missing)
        };
        let share =
            find("partial_rotary_factor").and_then(Value::as_f64).or(usual_share).unwrap_or(1.0);
        if usual_share.is_none() && share != 1.0 {
            return Err(Unsupported::PartialRope.into());
        }
        let size = (head_size as f64 * share) as usize;
        if !(1..=head_size).contains(&size) || !size.is_multiple_of(2) {
            return Err(Error::bad_config(format!(
                "the rotary embedding cannot turn {size} of {head_size} values"
            )));
        }
        let kind = |table: &&'a Value| table["rope_type"].as_str().or(table["type"].as_str());
        let scaling = match tables[..2].iter().find_map(kind) {
            None | Some("default") => Scaling::None,
            Some("linear") => Scaling::Linear { factor: positive("factor")? },
            Some("llama3") => Scaling::Llama3 {
                factor: positive("factor")?,
                low: positive("low_freq_factor")?,
                high: positive("high_freq_factor")?,
                trained_window: positive("original_max_position_embeddings")?,
            },
            Some(other) => {
                return Err(Unsupported::RopeScaling(other.to_owned()).into());
            }
        };
        let base = if find("rope_theta").is_some() { positive("rope_theta")? } else { 10_000.0 };
        Ok(Self { size, base, scaling })
    }

    /// For each position, the cosines of its angles and then their sines.
    pub(super) fn rope_angles(&self, positions: impl Iterator<Item = usize>) -> Matrix {
        let frequencies: Vec<f32> = (0..self.size)
            .step_by(2)
            .map(|index| self.scaled(self.base.powf(index as f32 / self.size as f32).recip()))
            .collect();
        let mut rope_angles = Vec::new();
        for position in positions {
            let angles = frequencies.iter().map(|frequency| position as f32 * frequency);
            rope_angles.extend(angles.clone().map(f32::cos).chain(angles.map(f32::sin)));
        }
        Matrix::new(rope_angles, self.size)
    }

    fn scaled(&self, frequency: f32) -> f32 {
        match self.scaling {
            Scaling::None => frequency,
            Scaling::Linear { factor } => frequency / factor,
            Scaling::Llama3 { factor, low, high, trained_window } => {
                let waves = trained_window / (TAU / frequency);
                let kept = ((waves - low) / (high - low)).clamp(0.0, 1.0);
                (1.0 - kept) * frequency / factor + kept * frequency
            }
        }
    }
}
