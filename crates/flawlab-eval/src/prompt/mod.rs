//! From a function to the messages that a model is sent.

mod examples;
mod fit;
mod placeholders;
mod stimulus;
mod template;

use flawlab_core::generator::{Generator, Legal, Message, Request, Role};
use flawlab_core::predictor::{Context, Input};
use flawlab_core::read::swap_yes_and_no;
use flawlab_core::run::{SeriesKey, Settings};
use flawlab_core::{ModelError, Severity, Task, seed};

pub use fit::{Budget, longest_fit};
pub use stimulus::{Presented, Presenter, yes_and_no};
pub use template::{BUILT_IN_TEMPLATES, Templates, fill};

use crate::Selection;
use examples::Examples;

pub const YES: &str = "Yes";
pub const NO: &str = "No";

/// The most lines that a model held to the legal answers may flag. It ranks all the others too.
const MOST_LINES: u32 = 5;
/// A user's own template may ask a local model to reason before it answers.
const CUSTOM_OUTPUT: u32 = 1024;
/// Each field of the context is cut here: some commit messages hold whole crash logs.
const CONTEXT_BYTES: usize = 1500;
/// With less room for the code than this, a prompt is not worth sending.
const LEAST_CODE_TOKENS: u32 = 8;

/// Writes the requests of one model for one task.
pub struct Prompter<'a> {
    pub generator: &'a dyn Generator,
    pub task: Task,
    settings: &'a Settings,
    system: &'a str,
    template: &'a str,
    examples: Examples,
    budget: Budget,
}

pub struct Prompted<'a> {
    pub request: Request,
    /// The part of the code that is in the request.
    pub code: &'a str,
    pub is_cut: bool,
}

/// Whether a model is held to the legal answers of `task`.
pub fn is_held(generator: &dyn Generator, task: Task, settings: &Settings) -> bool {
    generator.is_local() && !settings.is_free_for(task) && task != Task::Describe
}

impl<'a> Prompter<'a> {
    pub fn new(
        generator: &'a dyn Generator,
        window: Option<u32>,
        key: &SeriesKey,
        selection: &Selection,
        templates: &'a Templates,
        settings: &'a Settings,
    ) -> Result<Self, ModelError> {
        let task = key.task;
        let usual_output = match task {
            _ if !generator.is_local() => Budget::ENDPOINT_OUTPUT,
            _ if is_held(generator, task, settings) => 32,
            _ if templates.is_custom(task) => CUSTOM_OUTPUT,
            Task::Describe => 128,
            _ => 256,
        };
        let mut prompter = Self {
            generator,
            task,
            settings,
            system: &templates.system,
            template: templates.of(key),
            examples: Examples::draw(selection, key, settings),
            budget: Budget::new(window, settings.max_input, settings.max_output, usual_output)?,
        };
        prompter.make_room_for_code()?;
        Ok(prompter)
    }

    /// Drops examples, for all samples alike, until a third of the budget is left for the code.
    fn make_room_for_code(&mut self) -> Result<(), ModelError> {
        let Some(budget) = self.budget.input else { return Ok(()) };
        loop {
            let frame = self.generator.count_tokens(&self.messages(None, "", ""))?;
            if self.shots() > 0 && frame > budget / 3 * 2 {
                self.examples.drop_last();
            } else if frame.saturating_add(LEAST_CODE_TOKENS) > budget {
                return Err(ModelError::Invalid(format!(
                    "the instruction for {} takes {frame} tokens, which leaves no room for code in {budget}; raise --max-input or lower --max-output",
                    self.task
                )));
            } else {
                return Ok(());
            }
        }
    }

    /// Whether the model is asked if the code is safe.
    pub fn yes_means_safe(&self) -> bool {
        self.task == Task::Detect && self.settings.yes_means_safe
    }

    pub fn shots(&self) -> usize {
        self.examples.len()
    }

    fn turn(&self, code: &str, context: &str) -> Message {
        let numbered;
        let code = if self.task == Task::Locate {
            let lines =
                code.lines().zip(1..).map(|(line, number): (_, u32)| format!("{number}: {line}"));
            numbered = lines.collect::<Vec<_>>().join("\n");
            &numbered
        } else {
            code
        };
        Message::new(Role::User, fill(self.template, &[("{code}", code), ("{context}", context)]))
    }

    fn messages(&self, group: Option<u32>, code: &str, context: &str) -> Vec<Message> {
        let mut messages = Vec::new();
        if !self.system.is_empty() {
            messages.push(Message::new(Role::System, self.system));
        }
        for example in self.examples.outside(group) {
            messages.push(
                self.turn(
                    &example.code,
                    &context_text(example.context.as_ref(), CONTEXT_BYTES / 3),
                ),
            );
            let answer = match self.yes_means_safe() {
                true => swap_yes_and_no(&example.answer),
                false => example.answer.clone(),
            };
            messages.push(Message::new(Role::Assistant, answer));
        }
        messages.push(self.turn(code, context));
        messages
    }

    /// `None` if the sample is too long to be asked about.
    pub fn prompt<'i>(&self, input: &Input<'i>) -> Result<Option<Prompted<'i>>, ModelError> {
        let group = Some(input.group);
        let mut context = context_text(input.context.as_ref(), CONTEXT_BYTES);
        let (mut code, mut is_cut) = (input.code, false);
        if let Some(budget) = self.budget.input {
            let count = |code: &str, context: &str| {
                self.generator.count_tokens(&self.messages(group, code, context))
            };
            let most_bytes = self.budget.most_bytes();
            is_cut = code.len() > most_bytes || count(code, &context)? > budget;
            if is_cut && self.settings.skip_long {
                return Ok(None);
            }
            if is_cut && !context.is_empty() {
                // The context may take half of the room, so that it cannot crowd out the code.
                let share = budget.midpoint(count("", "")?);
                let shorter = |bytes| context_text(input.context.as_ref(), bytes);
                let bytes =
                    longest_fit(CONTEXT_BYTES, |bytes| Ok(count("", &shorter(bytes))? <= share))?;
                context = shorter(bytes);
            }
            if is_cut {
                let fits = |bytes| Ok(count(head(input.code, bytes), &context)? <= budget);
                code = head(code, longest_fit(code.len().min(most_bytes), fits)?);
            }
        }
        if is_cut && code.is_empty() {
            return Ok(None);
        }
        Ok(Some(Prompted { request: self.request(input, code, &context), code, is_cut }))
    }

    fn request(&self, input: &Input<'_>, code: &str, context: &str) -> Request {
        let words = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
        let legal = is_held(self.generator, self.task, self.settings).then(|| match self.task {
            Task::Locate => {
                Legal::Numbers { last: code.lines().count().max(1) as u32, most: MOST_LINES }
            }
            Task::Assess => Legal::Choice(words(&Severity::ALL.map(Severity::name))),
            _ => Legal::Choice(words(&[YES, NO])),
        });
        let is_free = legal.is_none();
        let Settings { seed, temperature, .. } = *self.settings;
        let draw = || {
            seed::number(seed, &["sampling", self.task.name(), input.id, &input.repeat.to_string()])
        };
        Request {
            tools: Vec::new(),
            fills: false,
            messages: self.messages(Some(input.group), code, context),
            legal,
            score_words: words(if is_free && self.task == Task::Detect { &[YES, NO] } else { &[] }),
            max_output: self.budget.output,
            temperature,
            temperature_is_optional: false,
            beams: self.settings.beams.filter(|_| is_free && self.generator.is_local()),
            // Servers take a signed 32-bit seed.
            seed: (temperature > 0.0).then(|| draw() >> 33),
            // Small models go on to write an example of their own. Larger ones may quote the marker.
            stop: words(if is_free && self.generator.is_local() {
                &["// Code Start"]
            } else {
                &[]
            }),
        }
    }
}

/// The whole lines within the first `bytes` of `code`, or as much of its first line.
fn head(code: &str, bytes: usize) -> &str {
    if bytes >= code.len() {
        return code;
    }
    let start = &code[..code.floor_char_boundary(bytes)];
    start.rfind('\n').filter(|&end| end > 0).map_or(start, |end| &start[..end])
}

fn context_text(context: Option<&Context>, field_bytes: usize) -> String {
    let Some(context) = context.filter(|_| field_bytes > 0) else { return String::new() };
    let fields = [
        ("Project", &context.project),
        ("File", &context.file),
        ("CVE description", &context.description),
        ("Commit message", &context.message),
    ];
    let line = |(name, value): (&str, &Option<String>)| {
        let value = value.as_deref()?;
        let words: Vec<_> =
            value[..value.floor_char_boundary(field_bytes)].split_whitespace().collect();
        Some(format!("{name}: {}", words.join(" ")))
    };
    fields.into_iter().filter_map(line).collect::<Vec<_>>().join("\n")
}
