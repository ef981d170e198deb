//! From a function to what an embedder runs: the detection prompt, or else the bare code.

use flawlab_core::embedder::{Embedder, Stimulus};
use flawlab_core::generator::{Message, Role};
use flawlab_core::predictor::Input;
use flawlab_core::run::{SeriesKey, Settings};
use flawlab_core::{Answer, ModelError, Task, seed};

use super::{NO, Prompter, Templates, YES};
use crate::Selection;

pub struct Presenter<'a> {
    embedder: &'a dyn Embedder,
    prompter: Option<Prompter<'a>>,
    settings: &'a Settings,
    /// The answer that means vulnerable, and then the other.
    choices: Vec<String>,
}

#[derive(Clone)]
pub struct Presented {
    pub stimulus: Stimulus,
    is_cut: bool,
}

pub fn yes_and_no() -> Vec<String> {
    vec![YES.to_owned(), NO.to_owned()]
}

impl<'a> Presenter<'a> {
    /// The only settings that bear on a stimulus. It has no examples, so that a saved probe can
    /// write it again without the data.
    pub fn settings(max_input: Option<u32>, skip_long: bool) -> Settings {
        Settings { max_input, skip_long, ..Settings::default() }
    }

    pub fn new(
        embedder: &'a dyn Embedder,
        selection: &Selection,
        templates: &'a Templates,
        settings: &'a Settings,
    ) -> Result<Self, ModelError> {
        let key = SeriesKey { model: String::new(), task: Task::Detect, variant: None };
        let prompter = embedder.generator().map(|generator| {
            Prompter::new(generator, generator.window(), &key, selection, templates, settings)
        });
        let mut choices = yes_and_no();
        if templates.yes_means_safe() {
            choices.reverse();
        }
        Ok(Self { embedder, prompter: prompter.transpose()?, settings, choices })
    }

    /// `None` if the function is too long to be asked about.
    pub fn present(&self, code: &str) -> Result<Option<Presented>, ModelError> {
        let Some(prompter) = &self.prompter else { return self.bare(code) };
        let input = Input { id: "", group: 0, repeat: 0, code, line_map: &[], context: None };
        let start = prompter.template.find("{code}").unwrap_or(0);
        Ok(prompter.prompt(&input)?.map(|prompted| {
            let (messages, marked) =
                (prompted.request.messages, start..start + prompted.code.len());
            let stimulus =
                Stimulus { messages, marked, choices: self.choices.clone(), change: None };
            Presented { stimulus, is_cut: prompted.is_cut }
        }))
    }

    fn bare(&self, code: &str) -> Result<Option<Presented>, ModelError> {
        let read = &code[..self.embedder.bytes_that_fit(code, self.settings.max_input)?];
        let is_cut = read.len() < code.trim_end().len();
        let messages = vec![Message::new(Role::User, read)];
        let stimulus =
            Stimulus { messages, marked: 0..read.len(), choices: Vec::new(), change: None };
        let is_too_long = is_cut && (self.settings.skip_long || read.is_empty());
        Ok((!is_too_long).then_some(Presented { stimulus, is_cut }))
    }
}

impl Presented {
    /// The part of the code that the model gets.
    pub fn code(&self) -> &str {
        self.stimulus.messages.last().map_or("", |last| &last.content[self.stimulus.marked.clone()])
    }

    /// `answer`, with what was cut noted in it.
    pub fn noting_cut(&self, answer: Answer) -> Answer {
        Answer {
            cut: self.is_cut,
            seen: self.is_cut.then(|| seed::short_hash(self.code())),
            ..answer
        }
    }
}
