//! Requests that a sound model cannot serve.

/// Why a request or its settings were refused.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RequestError {
    #[error("the temperature must be 0 or more, not {0}")]
    Temperature(f64),
    #[error("there is no answer to choose")]
    NoChoices,
    #[error("--beams must be from 1 to {most}")]
    BeamCount { most: u32 },
    #[error("--beams looks for the likeliest reply, so it needs --temperature 0")]
    BeamsWithSampling,
    #[error(
        "an output of {max_output} tokens leaves no room for a prompt in its window of {window}: \
         lower --max-output"
    )]
    OutputFillsWindow { max_output: usize, window: usize },
    #[error("{max_input} tokens leave no room for code: raise --max-input")]
    NoRoomForCode { max_input: usize },
    #[error("memory has room for {room} tokens, not {needed}: lower --max-input")]
    InputExceedsMemory { room: usize, needed: usize },
    #[error("it has no room to answer")]
    NoRoomToAnswer,
    /// Scoring a prompt's choices ended in a `Stop` with this text.
    #[error("{0}")]
    ChoicesNotScored(String),
    #[error("there is no code to go on from")]
    EmptyPrefix,
    #[error("its chat template refused: {0}")]
    TemplateRefused(#[source] minijinja::Error),
    #[error("its tokenizer does not read each placeholder as one token")]
    PlaceholderSplit,
}
