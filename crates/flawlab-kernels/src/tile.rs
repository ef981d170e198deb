//! The innermost matrix product: a few rows times a panel or four, summed in registers.

#![expect(clippy::needless_range_loop, reason = "counted loops unroll, and keep sums in registers")]

use std::fmt::Debug;

use half::{bf16, f16};

use crate::simd::{CACHE_LINE, LANES, Simd, Work};

/// The columns of a panel. A panel is the part of a weight matrix that makes this many outputs.
pub(crate) const WIDTH: usize = LANES;
/// The rows of a tile. Their sums take 12 of the 16 registers of AVX2.
pub(crate) const HEIGHT: usize = 6;
/// The panels of a wide tile. Its sums take 24 of the 32 registers of AVX-512.
const WIDE: usize = 4;
/// The steps of the inner loop between two tests of its end.
const UNROLL: usize = 4;
/// Attention's products are at most this deep in common models.
const SHORT_DEPTH: usize = 128;

/// The panels that a tile spans, where there are that many.
pub(crate) const fn panels_in_a_tile<S: Simd>() -> usize {
    if S::WIDE_TILES { WIDE } else { 1 }
}

/// One row of a panel, aligned to its size so that it lies in one line of the processor's cache.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line<E: Element>([E; WIDTH], [E::Alignment; 0]);

impl<E: Element> Default for Line<E> {
    fn default() -> Self {
        Self::new([E::default(); WIDTH])
    }
}

impl<E: Element> Line<E> {
    #[inline(always)]
    pub(crate) fn new(values: [E; WIDTH]) -> Self {
        Self(values, [])
    }

    #[inline(always)]
    pub(crate) fn get(&self, column: usize) -> E {
        self.0[column]
    }

    #[inline(always)]
    pub(crate) fn values_mut(&mut self) -> &mut [E] {
        &mut self.0
    }

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S) -> S::Vector {
        E::load(simd, &self.0)
    }
}

/// A number type that panels are stored in.
pub(crate) trait Element: Copy + Debug + Default + Send + Sync + Into<f32> {
    type Alignment: Copy + Debug + Send + Sync;

    fn load<S: Simd>(simd: S, values: &[Self; LANES]) -> S::Vector;
}

#[derive(Debug, Clone, Copy)]
#[repr(align(32))]
pub(crate) struct Align32;

#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Align64;

macro_rules! element {
    ($kind:ty, $alignment:ty, $load:ident) => {
        impl Element for $kind {
            type Alignment = $alignment;

            #[inline(always)]
            fn load<S: Simd>(simd: S, values: &[Self; LANES]) -> S::Vector {
                simd.$load(values)
            }
        }
    };
}

element!(f32, Align64, load);
element!(bf16, Align32, load_bf16);
element!(f16, Align32, load_f16);

/// Panels for consecutive columns of a product.
#[derive(Clone, Copy)]
pub(crate) struct Panels<'a, E: Element> {
    pub lines: &'a [Line<E>],
    /// The lines from one panel's start to the next's.
    pub stride: usize,
    /// The lines of each panel that count.
    pub depth: usize,
}

impl<'a, E: Element> Panels<'a, E> {
    #[inline(always)]
    pub(crate) fn whole(lines: &'a [Line<E>], depth: usize) -> Self {
        Self { lines, stride: depth, depth }
    }
}

/// Where in its rows a product reads and writes.
#[derive(Clone, Copy)]
pub(crate) struct Offsets {
    /// The column of the input that meets the panels' first line.
    pub input: usize,
    /// The first column of the output. Columns past the end of its rows are dropped.
    pub output: usize,
    /// Whether to add to the output, or replace it.
    pub add: bool,
}

/// Multiplies any number of rows by panels, and meanwhile fetches `upcoming` from memory.
#[inline(always)]
pub(crate) fn multiply<S: Simd, E: Element, U: Element>(
    simd: S,
    input: &[impl AsRef<[f32]>],
    mut panels: Panels<'_, E>,
    output: &mut [impl AsMut<[f32]>],
    mut offsets: Offsets,
    upcoming: &[Line<U>],
) {
    // Under a single tile the processor streams memory well by itself.
    let upcoming = if input.len() > HEIGHT { upcoming } else { &[] };
    let passes = panels.lines.len().div_ceil(panels.stride * panels_in_a_tile::<S>());
    let mut shares = upcoming.chunks(upcoming.len().div_ceil(passes.max(1)).max(1));
    while !panels.lines.is_empty() {
        let upcoming = shares.next().unwrap_or_default();
        let done = if S::WIDE_TILES && panels.lines.len() >= WIDE * panels.stride {
            simd.run(Pass::<_, _, _, _, WIDE> { input, panels, output, offsets, upcoming });
            WIDE
        } else {
            simd.run(Pass::<_, _, _, _, 1> { input, panels, output, offsets, upcoming });
            1
        };
        panels.lines = &panels.lines[done * panels.stride..];
        offsets.output += done * WIDTH;
    }
}

/// All the rows times the first `PANELS` panels. Inlined into a kernel, it would have to share the
/// registers with that kernel's constants.
struct Pass<'a, I, O, E: Element, U: Element, const PANELS: usize> {
    input: &'a [I],
    panels: Panels<'a, E>,
    output: &'a mut [O],
    offsets: Offsets,
    upcoming: &'a [Line<U>],
}

impl<I: AsRef<[f32]>, O: AsMut<[f32]>, E: Element, U: Element, const PANELS: usize> Work
    for Pass<'_, I, O, E, U, PANELS>
{
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { input, panels, output, offsets, upcoming } = self;
        let share = upcoming.len().div_ceil(input.len().div_ceil(HEIGHT).max(1));
        let mut shares = upcoming.chunks(share.max(1));
        for (input, output) in input.chunks(HEIGHT).zip(output.chunks_mut(HEIGHT)) {
            let share = shares.next().unwrap_or_default();
            for line in share.iter().step_by(CACHE_LINE / size_of::<Line<U>>()) {
                simd.prefetch(line);
            }
            match input.len() {
                1 => tile::<S, E, 1, PANELS>(simd, input, panels, output, offsets),
                2 => tile::<S, E, 2, PANELS>(simd, input, panels, output, offsets),
                3 => tile::<S, E, 3, PANELS>(simd, input, panels, output, offsets),
                4 => tile::<S, E, 4, PANELS>(simd, input, panels, output, offsets),
                5 => tile::<S, E, 5, PANELS>(simd, input, panels, output, offsets),
                _ => tile::<S, E, HEIGHT, PANELS>(simd, input, panels, output, offsets),
            }
        }
    }
}

#[inline(always)]
#[expect(unsafe_code, reason = "see `add_products`")]
fn tile<S: Simd, E: Element, const ROWS: usize, const PANELS: usize>(
    simd: S,
    input: &[impl AsRef<[f32]>],
    panels: Panels<'_, E>,
    output: &mut [impl AsMut<[f32]>],
    offsets: Offsets,
) {
    let mut rows: [&[f32]; ROWS] = [&[]; ROWS];
    for row in 0..ROWS {
        rows[row] = &input[row].as_ref()[offsets.input..][..panels.depth];
    }
    let mut lines: [&[Line<E>]; PANELS] = [&[]; PANELS];
    for panel in 0..PANELS {
        lines[panel] = &panels.lines[panel * panels.stride..][..panels.depth];
    }
    // A long product has pushed its output out of the near caches since the last slab.
    if panels.depth > SHORT_DEPTH {
        for row in 0..ROWS {
            for panel in 0..PANELS {
                simd.prefetch(&output[row].as_mut()[offsets.output + panel * WIDTH]);
            }
        }
    }
    let mut sums = [[simd.splat(0.0); PANELS]; ROWS];
    // SAFETY: every row and panel was cut to the depth above.
    unsafe {
        let unrolled = panels.depth - panels.depth % UNROLL;
        for first in 0..panels.depth / UNROLL {
            for step in 0..UNROLL {
                add_products(simd, &rows, &lines, first * UNROLL + step, &mut sums);
            }
        }
        for depth in unrolled..panels.depth {
            add_products(simd, &rows, &lines, depth, &mut sums);
        }
    }
    // Written out, since one index that is not a constant would keep all the sums in memory.
    macro_rules! store_rows {
        ($($row:literal)*) => {$(
            if let Some(&sums) = sums.get($row) {
                store(simd, sums, &mut output[$row].as_mut()[offsets.output..], offsets.add);
            }
        )*};
    }
    const { assert!(ROWS <= 6) };
    store_rows!(0 1 2 3 4 5);
}

#[inline(always)]
fn store<S: Simd, const PANELS: usize>(
    simd: S,
    sums: [S::Vector; PANELS],
    target: &mut [f32],
    add: bool,
) {
    let Some(whole) = target.as_chunks_mut().0.first_chunk_mut::<PANELS>() else {
        let mut lanes = [[0.0; WIDTH]; PANELS];
        for panel in 0..PANELS {
            lanes[panel] = simd.lanes(sums[panel]);
        }
        return store_ragged(lanes.as_flattened(), target, add);
    };
    for panel in 0..PANELS {
        let sum = if add { simd.add(simd.load(&whole[panel]), sums[panel]) } else { sums[panel] };
        whole[panel] = simd.lanes(sum);
    }
}

/// # Safety
///
/// Each of the rows and panels must be longer than `depth`.
#[inline(always)]
#[expect(unsafe_code, reason = "a bounds check here pushes sums out of the registers")]
unsafe fn add_products<S: Simd, E: Element, const ROWS: usize, const PANELS: usize>(
    simd: S,
    rows: &[&[f32]; ROWS],
    panels: &[&[Line<E>]; PANELS],
    depth: usize,
    sums: &mut [[S::Vector; PANELS]; ROWS],
) {
    let mut weights = [simd.splat(0.0); PANELS];
    for panel in 0..PANELS {
        // SAFETY: the caller's promise.
        weights[panel] = unsafe { panels[panel].get_unchecked(depth) }.load(simd);
    }
    for row in 0..ROWS {
        // SAFETY: the caller's promise.
        let factor = simd.splat(unsafe { *rows[row].get_unchecked(depth) });
        for panel in 0..PANELS {
            sums[row][panel] = simd.mul_add(factor, weights[panel], sums[row][panel]);
        }
    }
}

#[cold]
#[inline(never)]
fn store_ragged(sums: &[f32], target: &mut [f32], add: bool) {
    for (slot, &sum) in target.iter_mut().zip(sums) {
        *slot = if add { *slot + sum } else { sum };
    }
}
