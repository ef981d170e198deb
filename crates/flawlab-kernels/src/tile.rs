//! The innermost matrix product: a few rows times one panel, summed in registers.

use half::{bf16, f16};

use crate::simd::{LANES, Simd};

/// The columns of a panel.
pub(crate) const WIDTH: usize = 2 * LANES;
/// The rows of a tile: with two vectors each, they leave four of sixteen registers for operands.
pub(crate) const HEIGHT: usize = 6;

/// One row of a panel.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(32))]
pub(crate) struct Line<E>(pub [[E; LANES]; 2]);

impl<E: Copy> Line<E> {
    #[inline(always)]
    pub(crate) fn get(&self, column: usize) -> E {
        self.0.as_flattened()[column]
    }

    #[inline(always)]
    pub(crate) fn values_mut(&mut self) -> &mut [E] {
        self.0.as_flattened_mut()
    }
}

/// A number type that panels are stored in.
pub(crate) trait Element: Copy + Default + Send + Sync + Into<f32> {
    fn load<S: Simd>(simd: S, values: &[Self; LANES]) -> S::Vector;
}

macro_rules! element {
    ($kind:ty, $load:ident) => {
        impl Element for $kind {
            #[inline(always)]
            fn load<S: Simd>(simd: S, values: &[Self; LANES]) -> S::Vector {
                simd.$load(values)
            }
        }
    };
}

element!(f32, load);
element!(bf16, load_bf16);
element!(f16, load_f16);

/// Where in the rows a product reads and writes.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// The column of the input that meets the panel's first line.
    pub input: usize,
    /// The first column of the output. Columns past the end of its rows are dropped.
    pub output: usize,
    /// Whether to add to the output, or replace it.
    pub add: bool,
}

/// Multiplies any number of rows by a panel, and meanwhile fetches `upcoming` from memory.
#[inline(always)]
pub(crate) fn multiply<S: Simd, E: Element, U>(
    simd: S,
    input: &[impl AsRef<[f32]>],
    panel: &[Line<E>],
    output: &mut [impl AsMut<[f32]>],
    place: Place,
    upcoming: &[Line<U>],
) {
    let share = upcoming.len().div_ceil(input.len().div_ceil(HEIGHT).max(1));
    let mut shares = upcoming.chunks(share.max(1));
    for (input, output) in input.chunks(HEIGHT).zip(output.chunks_mut(HEIGHT)) {
        // One hint for each cache line.
        for line in shares.next().unwrap_or_default().iter().step_by(64 / size_of::<Line<U>>()) {
            simd.prefetch(line);
        }
        match input.len() {
            1 => tile::<S, E, 1>(simd, input, panel, output, place),
            2 => tile::<S, E, 2>(simd, input, panel, output, place),
            3 => tile::<S, E, 3>(simd, input, panel, output, place),
            4 => tile::<S, E, 4>(simd, input, panel, output, place),
            5 => tile::<S, E, 5>(simd, input, panel, output, place),
            _ => tile::<S, E, HEIGHT>(simd, input, panel, output, place),
        }
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "counted loops unroll, and keep sums in registers")]
fn tile<S: Simd, E: Element, const ROWS: usize>(
    simd: S,
    input: &[impl AsRef<[f32]>],
    panel: &[Line<E>],
    output: &mut [impl AsMut<[f32]>],
    place: Place,
) {
    let mut rows: [&[f32]; ROWS] = [&[]; ROWS];
    for row in 0..ROWS {
        rows[row] = &input[row].as_ref()[place.input..][..panel.len()];
    }
    let mut sums = [[simd.splat(0.0); 2]; ROWS];
    for depth in 0..panel.len() {
        let left = E::load(simd, &panel[depth].0[0]);
        let right = E::load(simd, &panel[depth].0[1]);
        for row in 0..ROWS {
            // SAFETY: each row was cut to the panel's length above.
            #[expect(unsafe_code, reason = "a bounds check here pushes sums out of the registers")]
            let factor = simd.splat(unsafe { *rows[row].get_unchecked(depth) });
            sums[row][0] = simd.mul_add(factor, left, sums[row][0]);
            sums[row][1] = simd.mul_add(factor, right, sums[row][1]);
        }
    }
    for row in 0..ROWS {
        let [left, right] = sums[row];
        let target = &mut output[row].as_mut()[place.output..];
        match target.as_chunks_mut::<LANES>().0 {
            [first, second, ..] if place.add => {
                *first = simd.lanes(simd.add(simd.load(first), left));
                *second = simd.lanes(simd.add(simd.load(second), right));
            }
            [first, second, ..] => (*first, *second) = (simd.lanes(left), simd.lanes(right)),
            _ => store_ragged([simd.lanes(left), simd.lanes(right)], target, place.add),
        }
    }
}

#[cold]
#[inline(never)]
fn store_ragged(sums: [[f32; LANES]; 2], target: &mut [f32], add: bool) {
    for (slot, sum) in target.iter_mut().zip(sums.as_flattened()) {
        *slot = if add { *slot + sum } else { *sum };
    }
}
