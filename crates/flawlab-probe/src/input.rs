//! From a function to what an embedder runs: the detection prompt, or else the bare code.

use flawlab_core::embedder::{EmbedRequest, Embedder};
use flawlab_core::generator::{Message, Role};
use flawlab_core::predictor::Input;
use flawlab_core::{Answer, ModelError, Task, Variant, seed};
use flawlab_eval::{Prompter, Templates};
use flawlab_lang::{Language, Source};
use flawlab_run::RunSettings;
use flawlab_tasks::{NO, YES};

/// Writes what one embedder is given for each function.
pub struct InputWriter<'a> {
    embedder: &'a dyn Embedder,
    /// `None` for a model that takes no prompts.
    prompter: Option<Prompter<'a>>,
    prompt: &'a Templates,
    limits: &'a RunSettings,
    /// The reply that means vulnerable, and then the other.
    choices: Vec<String>,
}

/// One function as the embedder gets it.
#[derive(Clone)]
pub struct ProbeInput {
    pub request: EmbedRequest,
    language: Language,
    is_cut: bool,
}

pub fn yes_and_no() -> Vec<String> {
    vec![YES.to_owned(), NO.to_owned()]
}

/// The template of a probe's one prompt, with the language filled in if it is given.
pub fn question_of(prompt: &Templates, language: Option<Language>) -> String {
    prompt.question(Task::Detect, &Variant::default(), language).concat()
}

impl<'a> InputWriter<'a> {
    /// The only settings that bear on an input. It has no examples, so that a saved probe can write
    /// it again without the data.
    pub fn limits(max_input: Option<u32>, skip_long: bool) -> RunSettings {
        RunSettings { max_input, skip_long, ..RunSettings::default() }
    }

    /// `prompt` comes from [`Templates::for_detection`].
    pub fn new(
        embedder: &'a dyn Embedder,
        prompt: &'a Templates,
        limits: &'a RunSettings,
    ) -> Result<Self, ModelError> {
        let prompter = (embedder.generator())
            .map(|generator| Prompter::zero_shot(generator, Task::Detect, prompt, limits))
            .transpose()?;
        let mut choices = yes_and_no();
        if prompt.yes_means_safe() {
            choices.reverse();
        }
        Ok(Self { embedder, prompter, prompt, limits, choices })
    }

    /// `None` if the function is too long to be asked about.
    pub fn write(&self, code: Source<'_>) -> Result<Option<ProbeInput>, ModelError> {
        let Some(prompter) = &self.prompter else { return self.write_bare(code) };
        let Source { text, language } = code;
        let Some(fitted) = prompter.request(&Input { code: text, language, ..Input::default() })?
        else {
            return Ok(None);
        };
        let code_start = question_of(self.prompt, Some(language)).find("{code}").unwrap_or(0);
        let request = EmbedRequest {
            messages: fitted.request.messages,
            marked: code_start..code_start + fitted.code.len(),
            choices: self.choices.clone(),
            change: None,
        };
        Ok(Some(ProbeInput { request, language, is_cut: fitted.is_cut }))
    }

    fn write_bare(
        &self,
        Source { text, language }: Source<'_>,
    ) -> Result<Option<ProbeInput>, ModelError> {
        let read = &text[..self.embedder.bytes_that_fit(text, self.limits.max_input)?];
        let is_cut = read.len() < text.trim_end().len();
        if is_cut && (self.limits.skip_long || read.is_empty()) {
            return Ok(None);
        }
        let messages = vec![Message::new(Role::User, read)];
        let request =
            EmbedRequest { messages, marked: 0..read.len(), choices: Vec::new(), change: None };
        Ok(Some(ProbeInput { request, language, is_cut }))
    }
}

impl ProbeInput {
    /// The part of the code that the model gets.
    pub fn code(&self) -> Source<'_> {
        let EmbedRequest { messages, marked, .. } = &self.request;
        Source::new(messages.last().map_or("", |last| &last.content[marked.clone()]), self.language)
    }

    /// `answer`, with what was cut noted in it.
    pub fn noting_cut(&self, answer: Answer) -> Answer {
        Answer {
            cut: self.is_cut,
            seen: self.is_cut.then(|| seed::short_hash(self.code().text)),
            ..answer
        }
    }
}
