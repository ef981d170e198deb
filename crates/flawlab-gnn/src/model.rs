//! A network with all that it has learnt, and the files that hold it.

use std::path::Path;

use flawlab_core::Cancel;
use flawlab_kernels::{Kernels, Matrix};
use flawlab_optim::TensorFile;
use flawlab_run::trained::{TrainSettings, WIDTHS};
use flawlab_store::text::read_text;
use flawlab_store::{SizeLimit, write_manifest};
use rayon::prelude::*;

use crate::error::{GnnError, Result};
use crate::input_graph::{Architecture, InputGraph};
use crate::lexicon::{Lexicon, StoredLexicon};
use crate::networks::{Batch, BinaryLogits, Network, NetworkConfig};
use crate::tape::Tape;
use crate::weights::{Layout, PreparedWeights, read_matrix, write_weights};

pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const LEXICON: &str = "lexicon.json";
const VECTORS: &str = "vectors";
/// About how many nodes make a pass. That is enough to keep the kernels busy, and few enough that a
/// small batch still has a pass for each thread.
const PASS_NODES: usize = 192;

/// A network with its lexicon, its word vectors and its weights.
pub(crate) struct Model {
    pub config: NetworkConfig,
    pub lexicon: Lexicon,
    /// A row for each word, after one for the unknown.
    pub vectors: Matrix,
    pub layout: Layout,
    pub network: Network,
    pub weights: Vec<Matrix>,
}

impl NetworkConfig {
    pub(crate) fn of(settings: &TrainSettings) -> Result<Self> {
        let width = settings.width.filter(|width| WIDTHS.contains(width));
        let (architecture, width) =
            Architecture::of(settings.method).zip(width).ok_or(GnnError::NotAGraphNetwork)?;
        let dropout = settings.dropout.map(|rate| rate as f32);
        Ok(Self { architecture, width: width as usize, dropout })
    }
}

/// Cuts `items` into runs of about [`PASS_NODES`]. They do not depend on the number of threads.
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
    pub(crate) fn untrained(
        config: NetworkConfig,
        lexicon: Lexicon,
        vectors: Matrix,
        seed: u64,
    ) -> Self {
        let mut layout = Layout::default();
        let network = Network::new(&mut layout, config);
        Self { config, lexicon, vectors, weights: layout.random(seed), layout, network }
    }

    pub(crate) fn read(folder: &Path, config: NetworkConfig) -> Result<Self> {
        let path = folder.join(LEXICON);
        let text = read_text(&path, SizeLimit::TABLE)?;
        let lists: StoredLexicon = serde_json::from_str(&text)
            .map_err(|source| GnnError::DamagedLexicon { path, source })?;
        let file = TensorFile::open(&folder.join(WEIGHTS))?;
        let mut layout = Layout::default();
        let vectors = read_matrix(&file, VECTORS, [lists.words.len() + 1, config.vector_size()])?;
        let network = Network::new(&mut layout, config);
        let weights = layout.read(&file)?;
        Ok(Self { config, lexicon: lists.into(), vectors, layout, network, weights })
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        write_manifest(&folder.join(LEXICON), &self.lexicon.lists)?;
        let tensors = self.layout.named(&self.weights).chain([(VECTORS.to_owned(), &self.vectors)]);
        write_weights(&folder.join(WEIGHTS), tensors)
    }

    pub(crate) fn prepared(&self) -> PreparedWeights<'_> {
        PreparedWeights::new(Kernels::fastest(), &self.weights)
    }

    /// Runs `read` on batches of the graphs, with the weights frozen, and joins the results in
    /// order.
    pub(crate) fn each<T: Send>(
        &self,
        input_graphs: &[&InputGraph],
        cancel: &Cancel,
        read: impl Fn(&mut Tape<'_>, &Batch<'_>) -> Vec<T> + Sync,
    ) -> Result<Vec<T>> {
        let prepared = self.prepared();
        let passes = passes(input_graphs, |input_graph| input_graph.nodes.len()).into_par_iter();
        let read = passes.map(|input_graphs| {
            if cancel.is_cancelled() {
                return Err(GnnError::Cancelled);
            }
            Ok(read(&mut Tape::frozen(&prepared), &Batch::new(input_graphs, &self.vectors)))
        });
        Ok(read.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub(crate) fn predictions(
        &self,
        input_graphs: &[&InputGraph],
        cancel: &Cancel,
    ) -> Result<Vec<BinaryLogits>> {
        self.each(input_graphs, cancel, |tape, batch| {
            BinaryLogits::of_each(&self.network.logits(tape, batch))
        })
    }
}
