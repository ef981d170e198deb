//! Matrix products with weights that were packed for them.

use half::{bf16, f16};
use rayon::iter::repeat_n;
use rayon::prelude::*;

use crate::rowwise::padded;
use crate::simd::{Simd, Work};
use crate::tile::{Element, HEIGHT, Line, Offsets, Panels, WIDTH, multiply, panels_in_a_tile};
use crate::{Kernels, Matrix};

/// The most lines in a panel, so that it stays in the first-level cache.
const MOST_DEPTH: usize = 384;
/// The most rows that are multiplied by a panel in one go, so that they stay in the second-level
/// cache.
const MOST_ROWS: usize = 32 * HEIGHT;
/// Several strips for each thread even out their speeds.
const STRIPS_PER_THREAD: usize = 3;

/// A weight matrix of `outputs` × `inputs`, in the order in which a product reads it.
#[derive(Debug)]
pub struct PackedWeights {
    shape: Shape,
    lines: Lines,
}

#[derive(Debug)]
enum Lines {
    F32(Vec<Line<f32>>),
    Bf16(Vec<Line<bf16>>),
    F16(Vec<Line<f16>>),
}

/// The inputs are cut into slabs. A slab holds one panel for every [`WIDTH`] outputs, and a panel
/// one line for each of the slab's inputs.
#[derive(Debug, Clone, Copy)]
struct Shape {
    outputs: usize,
    inputs: usize,
}

impl Shape {
    fn panels(self) -> usize {
        self.outputs.div_ceil(WIDTH)
    }

    /// The first input and the depth of each slab.
    fn slabs(self) -> impl Iterator<Item = (usize, usize)> {
        let depth = self.inputs.div_ceil(self.inputs.div_ceil(MOST_DEPTH));
        (0..self.inputs).step_by(depth).map(move |first| (first, depth.min(self.inputs - first)))
    }

    /// Lines of zeros. Large ones are made side by side, since fresh memory is slow to touch.
    fn blank_lines<E: Element>(self) -> Vec<Line<E>> {
        repeat_n(Line::default(), self.panels() * self.inputs).with_min_len(4096).collect()
    }

    /// The lines of a slab from one of its panels on.
    fn lines_from<E>(self, lines: &[E], slab: (usize, usize), panel: usize) -> &[E] {
        let (first, depth) = slab;
        &lines[first * self.panels()..][panel * depth..self.panels() * depth]
    }
}

impl PackedWeights {
    /// Packs `weights`, which have one row of `inputs` numbers for each output.
    pub fn from_f32(weights: &[f32], inputs: usize) -> Self {
        Self::pack(weights, inputs, Lines::F32)
    }

    /// Like [`Self::from_f32`]. The weights stay in 16 bits.
    pub fn from_bf16(weights: &[bf16], inputs: usize) -> Self {
        Self::pack(weights, inputs, Lines::Bf16)
    }

    /// Like [`Self::from_f32`]. The weights stay in 16 bits.
    pub fn from_f16(weights: &[f16], inputs: usize) -> Self {
        Self::pack(weights, inputs, Lines::F16)
    }

    /// Packs `weights`, which have one column for each output.
    pub fn from_columns(weights: &Matrix) -> Self {
        let shape = Shape { outputs: weights.columns(), inputs: weights.rows() };
        let mut lines = shape.blank_lines();
        for (first, depth) in shape.slabs() {
            let slab = &mut lines[first * shape.panels()..][..depth * shape.panels()];
            slab.par_chunks_mut(depth).enumerate().with_min_len(8).for_each(|(index, panel)| {
                for (line, input) in panel.iter_mut().zip(first..) {
                    let rest = &weights.row(input)[index * WIDTH..];
                    *line =
                        Line::new(rest.first_chunk().copied().unwrap_or_else(|| padded(rest, 0.0)));
                }
            });
        }
        Self { shape, lines: Lines::F32(lines) }
    }

    fn pack<E: Element>(weights: &[E], inputs: usize, wrap: fn(Vec<Line<E>>) -> Lines) -> Self {
        assert!(!weights.is_empty() && weights.len().is_multiple_of(inputs));
        let shape = Shape { outputs: weights.len() / inputs, inputs };
        let mut lines = shape.blank_lines();
        for (first, depth) in shape.slabs() {
            let slab = &mut lines[first * shape.panels()..][..depth * shape.panels()];
            let panels = slab.par_chunks_mut(depth).zip(weights.par_chunks(WIDTH * inputs));
            panels.for_each(|(panel, rows)| {
                for (column, row) in rows.chunks(inputs).enumerate() {
                    for (line, &weight) in panel.iter_mut().zip(&row[first..]) {
                        line.values_mut()[column] = weight;
                    }
                }
            });
        }
        Self { shape, lines: wrap(lines) }
    }

    pub fn outputs(&self) -> usize {
        self.shape.outputs
    }

    /// The weights that take a gradient of the outputs back to the inputs.
    pub fn transposed(&self) -> Self {
        match &self.lines {
            Lines::F32(lines) => transpose(self.shape, lines),
            Lines::Bf16(lines) => transpose(self.shape, lines),
            Lines::F16(lines) => transpose(self.shape, lines),
        }
    }

    /// The weights as a plain matrix, with one row for each output.
    pub fn unpacked(&self) -> Matrix {
        self.rows(&Vec::from_iter(0..self.shape.outputs as u32))
    }

    /// Looks up some rows of the weights, as in an embedding table.
    pub fn rows(&self, rows: &[u32]) -> Matrix {
        match &self.lines {
            Lines::F32(lines) => gather(self.shape, lines, rows),
            Lines::Bf16(lines) => gather(self.shape, lines, rows),
            Lines::F16(lines) => gather(self.shape, lines, rows),
        }
    }
}

fn transpose<E: Element>(old: Shape, old_lines: &[Line<E>]) -> PackedWeights {
    // Each input's line in the first panel, and the distance to its line in the next.
    let places = old.slabs().flat_map(|(first, depth)| {
        (0..depth).map(move |input| (first * old.panels() + input, depth))
    });
    let places = Vec::from_iter(places);
    let shape = Shape { outputs: old.inputs, inputs: old.outputs };
    let mut lines = shape.blank_lines::<f32>();
    for (first, depth) in shape.slabs() {
        let slab = &mut lines[first * shape.panels()..][..depth * shape.panels()];
        slab.par_chunks_mut(depth).zip(places.par_chunks(WIDTH)).for_each(|(panel, places)| {
            for (line, output) in panel.iter_mut().zip(first..) {
                for (slot, (start, stride)) in line.values_mut().iter_mut().zip(places) {
                    *slot = old_lines[start + output / WIDTH * stride].get(output % WIDTH).into();
                }
            }
        });
    }
    PackedWeights { shape, lines: Lines::F32(lines) }
}

fn gather<E: Element>(shape: Shape, lines: &[Line<E>], rows: &[u32]) -> Matrix {
    let mut gathered = Matrix::reused(rows.len(), shape.inputs);
    gathered.values_mut().par_chunks_mut(shape.inputs).zip(rows).for_each(|(target, &row)| {
        let row = row as usize;
        assert!(row < shape.outputs);
        for slab @ (first, depth) in shape.slabs() {
            let panel = &shape.lines_from(lines, slab, row / WIDTH)[..depth];
            for (slot, line) in target[first..].iter_mut().zip(panel) {
                *slot = line.get(row % WIDTH).into();
            }
        }
    });
    gathered
}

impl Kernels {
    /// `input × weightsᵀ + bias`. A row's result does not depend on the other rows, to the bit.
    pub fn linear(self, input: &Matrix, weights: &PackedWeights, bias: Option<&[f32]>) -> Matrix {
        let shape = weights.shape;
        assert!(bias.is_none_or(|bias| bias.len() == shape.outputs));
        let mut output = Matrix::reused(input.rows(), shape.outputs);
        Product { kernels: self, input, shape, bias, add: false }.run(weights, &mut output);
        output
    }

    /// Adds `input × weightsᵀ` to `output`.
    pub fn add_product(self, output: &mut Matrix, input: &Matrix, weights: &PackedWeights) {
        Product { kernels: self, input, shape: weights.shape, bias: None, add: true }
            .run(weights, output);
    }
}

#[derive(Clone, Copy)]
struct Product<'a> {
    kernels: Kernels,
    input: &'a Matrix,
    shape: Shape,
    bias: Option<&'a [f32]>,
    /// Whether to add to the output, or to replace it.
    add: bool,
}

impl Product<'_> {
    fn run(self, weights: &PackedWeights, output: &mut Matrix) {
        assert_eq!(self.input.columns(), self.shape.inputs);
        assert_eq!((output.rows(), output.columns()), (self.input.rows(), self.shape.outputs));
        match &weights.lines {
            Lines::F32(lines) => self.write(lines, output),
            Lines::Bf16(lines) => self.write(lines, output),
            Lines::F16(lines) => self.write(lines, output),
        }
    }

    /// Threads take strips of columns, so that each weight comes from memory once.
    fn write<E: Element>(self, lines: &[Line<E>], output: &mut Matrix) {
        let input: Vec<&[f32]> = self.input.values().chunks(self.shape.inputs).collect();
        let panels = self.shape.panels();
        let per_strip = panels.div_ceil(STRIPS_PER_THREAD * rayon::current_num_threads());
        let per_strip = per_strip.next_multiple_of(self.kernels.run(PanelsInATile));
        let mut strips: Vec<_> = (0..panels)
            .step_by(per_strip)
            .map(|first_panel| Strip {
                product: self,
                input: &input,
                lines,
                first_panel,
                output: Vec::with_capacity(input.len()),
            })
            .collect();
        for row in output.values_mut().chunks_mut(self.shape.outputs) {
            for (strip, part) in strips.iter_mut().zip(row.chunks_mut(per_strip * WIDTH)) {
                strip.output.push(part);
            }
        }
        strips.into_par_iter().with_max_len(1).for_each(|strip| self.kernels.run(strip));
    }
}

struct PanelsInATile;

impl Work for PanelsInATile {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> usize {
        panels_in_a_tile::<S>()
    }
}

struct Strip<'a, E: Element> {
    product: Product<'a>,
    input: &'a [&'a [f32]],
    lines: &'a [Line<E>],
    first_panel: usize,
    output: Vec<&'a mut [f32]>,
}

impl<E: Element> Work for Strip<'_, E> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let Some(columns) = self.output.first().map(|row| row.len()) else { return };
        let Product { shape, bias, add, .. } = self.product;
        let rows = self.input.len();
        let block = rows.div_ceil(rows.div_ceil(MOST_ROWS)).next_multiple_of(HEIGHT);
        // Widening a panel once pays when enough tiles read it.
        let widen = size_of::<E>() < size_of::<f32>() && rows > 2 * HEIGHT;
        let together = panels_in_a_tile::<S>();
        let mut widened = vec![Line::default(); if widen { together * MOST_DEPTH } else { 0 }];
        for (input, output) in self.input.chunks(block).zip(self.output.chunks_mut(block)) {
            if let Some(bias) = bias {
                let bias = &bias[self.first_panel * WIDTH..][..columns];
                output.iter_mut().for_each(|row| row.copy_from_slice(bias));
            }
            for slab @ (first, depth) in shape.slabs() {
                let add = add || bias.is_some() || first > 0;
                let lines = shape.lines_from(self.lines, slab, self.first_panel);
                let mut groups = lines[..columns.div_ceil(WIDTH) * depth].chunks(together * depth);
                for column in (0..columns).step_by(together * WIDTH) {
                    let group = groups.next().unwrap_or_default();
                    let offsets = Offsets { input: first, output: column, add };
                    let next = groups.clone().next().unwrap_or_default();
                    if widen {
                        for (wide, line) in widened.iter_mut().zip(group) {
                            *wide = Line::new(simd.lanes(line.load(simd)));
                        }
                        let panels = Panels::whole(&widened[..group.len()], depth);
                        multiply(simd, input, panels, output, offsets, next);
                    } else {
                        multiply(simd, input, Panels::whole(group, depth), output, offsets, next);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transposing_agrees_with_the_plain_matrix_across_slabs_and_part_panels() {
        for (outputs, inputs) in [(1, 1), (17, 5), (401, 19), (33, 803), (790, 397)] {
            let numbers = (0..outputs * inputs).map(|at| bf16::from_f32((at as f32).sin()));
            let packed = PackedWeights::from_bf16(&Vec::from_iter(numbers), inputs);
            let plain = packed.unpacked().transposed();
            assert_eq!(packed.transposed().unpacked().values(), plain.values());
        }
    }
}
