//! Where a tensor's numbers are in a file.

use candle_core::DType;

/// The type of a tensor's numbers in its file.
#[derive(PartialEq)]
pub(super) enum StoredDtype {
    Readable(DType),
    /// The name of a type that flawlab does not read. That matters only if the tensor is needed.
    Other(String),
}

/// The type, the shape and the place of a tensor in its file.
#[derive(PartialEq)]
pub(super) struct TensorLocation {
    pub dtype: StoredDtype,
    pub shape: Vec<usize>,
    /// The byte at which its first number is.
    pub start: u64,
    /// How many numbers the file has from the tensor's first to its last.
    pub extent: usize,
    /// For each axis, the numbers in the file from one of its entries to the next.
    strides: Vec<usize>,
    count: usize,
}

impl TensorLocation {
    /// Returns `None` if the tensor's size overflows. Without `strides`, it is contiguous.
    pub(super) fn new(
        dtype: StoredDtype,
        shape: Vec<usize>,
        strides: Option<Vec<usize>>,
        start: u64,
    ) -> Option<Self> {
        let (packed, count) = packed_strides(&shape)?;
        let strides = strides.unwrap_or(packed);
        let mut extent = usize::from(count > 0);
        for (size, stride) in shape.iter().zip(&strides).filter(|_| count > 0) {
            extent = extent.checked_add(stride.checked_mul(size - 1)?)?;
        }
        (strides.len() == shape.len()).then_some(Self {
            dtype,
            shape,
            start,
            extent,
            strides,
            count,
        })
    }

    /// Whether its strides overlap. Such a tensor could be far larger than its file, and no trained
    /// weight is one.
    pub(super) fn repeats_numbers(&self) -> bool {
        self.count > self.extent
    }

    /// Makes the tensor contiguous. Takes the bytes of its extent, with `width` bytes to a number.
    pub(super) fn in_row_order(&self, bytes: Vec<u8>, width: usize) -> Vec<u8> {
        if packed_strides(&self.shape).is_some_and(|(packed, _)| packed == self.strides) {
            return bytes;
        }
        let mut ordered = Vec::with_capacity(self.count * width);
        for mut index in 0..self.count {
            let mut at = 0;
            for (size, stride) in self.shape.iter().zip(&self.strides).rev() {
                at += index % size * stride;
                index /= size;
            }
            ordered.extend_from_slice(&bytes[at * width..][..width]);
        }
        ordered
    }
}

/// The strides of a tensor whose rows follow each other, and the count of its numbers.
fn packed_strides(shape: &[usize]) -> Option<(Vec<usize>, usize)> {
    let (mut strides, mut count) = (vec![0; shape.len()], 1_usize);
    for (stride, &size) in strides.iter_mut().zip(shape).rev() {
        *stride = count;
        count = count.checked_mul(size)?;
    }
    Some((strides, count))
}
