//! How many tokens a prompt and its reply may take.

use flawlab_core::{ModelError, Task};

/// No tokenizer gets more bytes than this into a token, averaged over real code.
const MOST_BYTES_PER_TOKEN: usize = 32;

/// Why no prompt fits.
#[derive(Debug, thiserror::Error)]
pub(super) enum BudgetError {
    #[error("--max-output {output} leaves no room for a prompt in its window of {window} tokens")]
    NoRoomForPrompt { output: u32, window: u32 },
    #[error(
        "the instruction for {task} takes {instruction} tokens, which leaves no room for code in \
         {budget}; raise --max-input or lower --max-output"
    )]
    NoRoomForCode { task: Task, instruction: u32, budget: u32 },
}

/// The most tokens that a prompt and its reply may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    /// `None` where only the server knows its limit.
    pub input: Option<u32>,
    pub output: u32,
}

impl Budget {
    /// This is enough for a model that reasons before it answers.
    pub const ENDPOINT_OUTPUT: u32 = 4096;

    /// `usual_output` holds where the user gave no `max_output` and the window has room for it.
    pub fn new(
        window: Option<u32>,
        max_input: Option<u32>,
        max_output: Option<u32>,
        usual_output: u32,
    ) -> Result<Self, ModelError> {
        let output = max_output
            .unwrap_or_else(|| window.map_or(usual_output, |window| usual_output.min(window / 4)));
        if let Some(window) = window.filter(|&window| output >= window) {
            return Err(ModelError::invalid(BudgetError::NoRoomForPrompt { output, window }));
        }
        Ok(Self {
            input: max_input.into_iter().chain(window.map(|window| window - output)).min(),
            output,
        })
    }

    /// Leaves room in the window for the replies to `turns` earlier turns, which a later one reads.
    pub fn after_replies(
        self,
        window: Option<u32>,
        turns: u32,
        each: u32,
    ) -> Result<Self, ModelError> {
        let Some(window) = window else { return Ok(self) };
        let output = self.output.saturating_add(turns.saturating_mul(each));
        let room = Self::new(Some(window), self.input, Some(output), output)?;
        Ok(Self { input: room.input, ..self })
    }

    /// A bound that spares tokenizing megabytes only to cut them.
    pub fn most_bytes(self) -> usize {
        self.input
            .map_or(usize::MAX, |tokens| (tokens as usize).saturating_mul(MOST_BYTES_PER_TOKEN))
    }
}

/// The largest size up to `most` that `fits`, by bisection. Zero if none does.
pub fn longest_fit(
    most: usize,
    fits: impl Fn(usize) -> Result<bool, ModelError>,
) -> Result<usize, ModelError> {
    if fits(most)? {
        return Ok(most);
    }
    let (mut fitting, mut too_long) = (0, most);
    while too_long - fitting > 1 {
        let middle = fitting.midpoint(too_long);
        if fits(middle)? {
            fitting = middle;
        } else {
            too_long = middle;
        }
    }
    Ok(fitting)
}
