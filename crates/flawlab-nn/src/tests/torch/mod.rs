//! PyTorch against the native engine where both have a model, and against plain Transformers elsewhere.

mod agreement;
mod architectures;
mod training;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use flawlab_core::Cancel;
use flawlab_core::classifier::{Classified, Classifier};
use flawlab_core::embedder::{Activations, EmbedRequest, Embedder, Intervention};
use flawlab_torch::Torch;

use super::{strings, user};
use crate::{EngineChoice, LocalEmbedder, LocalOptions, ModelSource, OpenedModel};

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The interpreter that `scripts/test` installs.
fn python() -> PathBuf {
    in_checkout(".tools/torch/bin/python")
}

fn new_worker() -> LocalOptions {
    let torch = Torch::new(Some("cpu".into())).with_python(python());
    LocalOptions { engine: EngineChoice::Torch(Arc::new(torch)), ..LocalOptions::default() }
}

/// Tests share a worker where they can, since it takes seconds to start.
fn on_torch() -> LocalOptions {
    static SHARED: LazyLock<LocalOptions> = LazyLock::new(new_worker);
    SHARED.clone()
}

fn folder(path: &Path) -> ModelSource {
    ModelSource::Folder(path.to_owned())
}

/// Functions of different lengths, two of which differ only at their end.
fn codes() -> Vec<String> {
    let function = |lines: usize, end: &str| {
        format!("int f(int n) {{\n{}{end}\n}}", "  n += 2;\n".repeat(lines))
    };
    vec![
        function(0, "return n;"),
        function(3, "free(p);"),
        function(3, "return 0;"),
        function(1, ""),
    ]
}

/// The same after an instruction that is long enough to be shared.
fn prompts() -> Vec<String> {
    let instruction = "Say whether the function has a flaw. ".repeat(6);
    codes().iter().map(|code| format!("{instruction}\n{code}")).collect()
}

/// The activations of each prompt: plain, steered, and with choices where the model takes prompts.
fn activations(source: &ModelSource, options: &LocalOptions, steers: bool) -> Vec<Activations> {
    let embedder = LocalEmbedder::open(source, options).unwrap();
    let vector = super::waves(embedder.shape().width);
    let request = |(at, (prompt, code)): (usize, (&String, &String))| EmbedRequest {
        messages: user(prompt),
        marked: prompt.len() - code.len()..prompt.len(),
        choices: strings(if at == 0 { &[] } else { &["Yes", "No", "Not sure"] }),
        change: (steers && at == 1)
            .then(|| Intervention::Steer { layer: 0, vector: vector.clone() }),
    };
    let requests = Vec::from_iter(prompts().iter().zip(&codes()).enumerate().map(request));
    let all = Mutex::new(vec![Activations::default(); requests.len()]);
    let keep = |at: usize, found| all.lock().unwrap()[at] = found;
    embedder.embed(&requests, &Cancel::default(), &keep).unwrap();
    all.into_inner().unwrap()
}

/// What [`classes`] classifies.
fn texts() -> Vec<String> {
    [codes(), prompts(), vec![String::new()]].concat()
}

/// The log-probabilities of each text's classes, one text after another.
fn classes(source: &ModelSource, options: &LocalOptions) -> Vec<f64> {
    let OpenedModel::Classifier(model) = crate::open(source, options).unwrap() else {
        panic!("{source} is no classifier")
    };
    let texts = texts();
    let all = Mutex::new(vec![Vec::new(); texts.len()]);
    let keep = |at: usize, found: Classified| all.lock().unwrap()[at] = found.log_probs;
    let codes = Vec::from_iter(texts.iter().map(String::as_str));
    model.classify(&codes, None, &Cancel::default(), &keep).unwrap();
    all.into_inner().unwrap().concat()
}
