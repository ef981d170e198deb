//! A network with all that it has learnt, and the files that hold it.

use std::path::Path;

use flawlab_core::Cancel;
use flawlab_core::trained::{Settings, WIDTHS};
use flawlab_kernels::{Kernels, Matrix};
use flawlab_store::{SizeLimit, read_bounded, write_manifest};
use rayon::prelude::*;

use crate::error::{GnnError, Result};
use crate::lexicon::{Lexicon, Lists};
use crate::networks::{Batch, Design, Network, Verdict};
use crate::outline::{Architecture, Outline};
use crate::tape::Tape;
use crate::weights::{Layout, Ready, TensorFile};

pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const LEXICON: &str = "lexicon.json";
const VECTORS: &str = "vectors";
/// Enough rows to keep the kernels busy, and few enough that a small batch still has a pass for
/// each thread.
const PASS_NODES: usize = 192;

pub(crate) struct Model {
    pub design: Design,
    pub lexicon: Lexicon,
    /// A row for each word, after one for the unknown.
    pub vectors: Matrix,
    pub layout: Layout,
    pub network: Network,
    pub weights: Vec<Matrix>,
}

impl Design {
    pub(crate) fn of(settings: &Settings) -> Result<Self> {
        let width = settings.width.filter(|width| WIDTHS.contains(width));
        let (architecture, width) =
            Architecture::of(settings.method).zip(width).ok_or_else(|| {
                GnnError::Invalid(
                    "its `method` and `width` are not those of a graph network".into(),
                )
            })?;
        let dropout = settings.dropout.map(|rate| rate as f32);
        Ok(Self { architecture, width: width as usize, dropout })
    }
}

/// Cuts `items` into runs of about [`PASS_NODES`]. The number of threads has no say in it.
pub(crate) fn passes<T>(mut items: &[T], nodes: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut passes = Vec::new();
    while !items.is_empty() {
        let mut total = 0;
        let last = items.iter().position(|item| {
            total += nodes(item);
            total >= PASS_NODES
        });
        passes.extend(items.split_off(..last.map_or(items.len(), |last| last + 1)));
    }
    passes
}

impl Model {
    pub(crate) fn untrained(design: Design, lexicon: Lexicon, vectors: Matrix, seed: u64) -> Self {
        let mut layout = Layout::default();
        let network = Network::new(&mut layout, design);
        Self { design, lexicon, vectors, weights: layout.random(seed), layout, network }
    }

    pub(crate) fn read(folder: &Path, design: Design) -> Result<Self> {
        let path = folder.join(LEXICON);
        let bytes = read_bounded(&path, SizeLimit::TABLE)?;
        let lists: Lists =
            serde_json::from_slice(&bytes).map_err(|cause| GnnError::damaged(&path, cause))?;
        let (file, mut layout) = (TensorFile::open(&folder.join(WEIGHTS))?, Layout::default());
        let vectors = file.read(VECTORS, [lists.words.len() + 1, design.vector_size()])?;
        let network = Network::new(&mut layout, design);
        let weights = layout.read(&file)?;
        Ok(Self { design, lexicon: lists.into(), vectors, layout, network, weights })
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        write_manifest(&folder.join(LEXICON), &self.lexicon.lists)?;
        let tensors = self.layout.named(&self.weights).chain([(VECTORS.to_owned(), &self.vectors)]);
        TensorFile::write(&folder.join(WEIGHTS), tensors)
    }

    pub(crate) fn ready(&self) -> Ready<'_> {
        Ready::new(Kernels::fastest(), &self.weights)
    }

    /// What `read` makes of each graph, with the weights frozen.
    pub(crate) fn each<T: Send>(
        &self,
        outlines: &[&Outline],
        cancel: &Cancel,
        read: impl Fn(&mut Tape<'_>, &Batch<'_>) -> Vec<T> + Sync,
    ) -> Result<Vec<T>> {
        let ready = self.ready();
        let passes = passes(outlines, |outline| outline.nodes.len()).into_par_iter();
        let read = passes.map(|outlines| match cancel.is_cancelled() {
            true => Err(GnnError::Cancelled),
            false => Ok(read(&mut Tape::frozen(&ready), &Batch::new(outlines, &self.vectors))),
        });
        Ok(read.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub(crate) fn verdicts(&self, outlines: &[&Outline], cancel: &Cancel) -> Result<Vec<Verdict>> {
        self.each(outlines, cancel, |tape, batch| {
            Verdict::of_each(&self.network.logits(tape, batch))
        })
    }
}
