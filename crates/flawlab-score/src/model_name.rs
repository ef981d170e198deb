//! What the name of a model says about it.

use flawlab_core::ModelSpec;

/// Whether the model is built in and understands nothing. A user may also name such a model to
/// score it, and its series then need not be a baseline of the run.
pub fn is_null(model: &str) -> bool {
    matches!(ModelSpec::parse(model), ModelSpec::Baseline(_))
}

/// Whether the answers were read from a file.
pub(crate) fn is_file(model: &str) -> bool {
    matches!(ModelSpec::parse(model), ModelSpec::File(_))
}

/// Whether the answers were obtained by something else than flawlab, whose options then cannot
/// change them.
pub(crate) fn is_external(model: &str) -> bool {
    matches!(ModelSpec::parse(model), ModelSpec::File(_) | ModelSpec::Program(_))
}

/// The part of the name that is like a path, and so may be shortened to its last parts. It is `None`
/// for the kinds of model whose name must be shown whole.
pub fn path_in(model: &str) -> Option<&str> {
    match ModelSpec::parse(model) {
        ModelSpec::Folder(_) => Some(model),
        ModelSpec::Hub { .. }
        | ModelSpec::OpenAi(_)
        | ModelSpec::Anthropic(_)
        | ModelSpec::Analyzer(_)
        | ModelSpec::File(_)
        | ModelSpec::Program(_) => model.split_once(':').map(|(_, path)| path),
        _ => None,
    }
}

/// The name of a model together with the variant in which it was asked.
pub fn title(model: &str, variant: Option<&str>) -> String {
    match variant {
        Some(variant) => format!("{model} ({variant})"),
        None => model.to_owned(),
    }
}
