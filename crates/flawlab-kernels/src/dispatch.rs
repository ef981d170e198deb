//! Choosing an instruction set at run time.

use std::sync::LazyLock;

use crate::self_check::{SelfCheck, agree};
use crate::simd::portable::Portable;
use crate::simd::{Simd, Work};
#[cfg(target_arch = "x86_64")]
use crate::simd::{avx2, avx512};

#[derive(Debug, Clone, Copy)]
enum InstructionSet {
    Portable,
    PortableWide,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
}

/// The kernels, in an instruction set that this processor has.
#[derive(Debug, Clone, Copy)]
pub struct Kernels {
    set: InstructionSet,
}

impl Kernels {
    pub(crate) const PORTABLE: Self = Self { set: InstructionSet::Portable };

    /// The kernels for tests: all that the processor claims to run, the fastest first, and a slow
    /// stand-in that takes the paths of AVX-512 on any processor.
    pub fn to_test() -> Vec<Self> {
        let mut found = Self::detect();
        found.push(Self { set: InstructionSet::PortableWide });
        found
    }

    /// Every choice on this processor that passes a self-check, the fastest first.
    pub fn available() -> Vec<Self> {
        static CHECKED: LazyLock<Vec<Kernels>> = LazyLock::new(|| {
            let mut found = Kernels::detect();
            found.retain(|&kernels| kernels.agrees_with_portable());
            found
        });
        CHECKED.clone()
    }

    /// The fastest kernels that are [available](Self::available).
    pub fn fastest() -> Self {
        Self::available().first().copied().unwrap_or(Self::PORTABLE)
    }

    /// Whether these kernels compute what the portable ones do, on this processor.
    pub(crate) fn agrees_with_portable(self) -> bool {
        agree(&self.run(SelfCheck), &Self::PORTABLE.run(SelfCheck))
    }

    fn detect() -> Vec<Self> {
        let mut found = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            found.extend(avx512::Avx512::detect().map(InstructionSet::Avx512));
            found.extend(avx2::Avx2::detect().map(InstructionSet::Avx2));
        }
        found.push(InstructionSet::Portable);
        found.into_iter().map(|set| Self { set }).collect()
    }

    /// The name by which `FLAWLAB_KERNELS` chooses them.
    pub fn name(self) -> &'static str {
        match self.set {
            InstructionSet::Portable => "portable",
            InstructionSet::PortableWide => "portable-wide",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512(_) => "avx512",
        }
    }

    pub(crate) fn run<W: Work>(self, work: W) -> W::Output {
        match self.set {
            InstructionSet::Portable => Portable::<false>.run(work),
            InstructionSet::PortableWide => Portable::<true>.run(work),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2(proof) => proof.run(work),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512(proof) => proof.run(work),
        }
    }
}
