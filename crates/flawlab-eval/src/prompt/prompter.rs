//! Writing one model's requests for one task, within its token budget.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};

use flawlab_core::generator::{Generator, Message, Request, Role};
use flawlab_core::predictor::Input;
use flawlab_core::{ModelError, Task, Variant, seed};
use flawlab_lang::Language;
use flawlab_run::{RunSettings, SeriesKey};
use flawlab_tasks::read::swap_yes_and_no;
use flawlab_tasks::spec;

use super::budget::{Budget, BudgetError, longest_fit};
use super::examples::{Example, ExamplePool, Examples};
use super::messages::{CONTEXT_BYTES, MessageWriter, Subject};
use super::related;
use super::template::Templates;

/// A constrained reply is a word or a few numbers.
const CONSTRAINED_OUTPUT: u32 = 32;
/// A user's own template may ask a local model to reason before it answers.
const CUSTOM_OUTPUT: u32 = 1024;
/// With less room for the code than this, a prompt is not worth sending.
const LEAST_CODE_TOKENS: u32 = 8;
/// Small models go on to write an example of their own, which starts like this.
const NEXT_EXAMPLE: &str = "// Code Start";

/// Writes the requests of one model for one task.
pub struct Prompter<'a> {
    generator: &'a dyn Generator,
    task: Task,
    settings: &'a RunSettings,
    writer: MessageWriter<'a>,
    examples: Examples<'a>,
    open_classes: Vec<String>,
    /// Its input bounds all that flawlab writes, and its output the last reply.
    budget: Budget,
    /// The longest reply to any turn but the last.
    earlier_output: u32,
    /// How many prompts had no room for all their retrieved examples.
    crowded_prompts: AtomicUsize,
    /// How many had no room for any of their related code.
    prompts_without_related: AtomicUsize,
}

/// A request, with the part of the function that it holds.
pub struct FittedRequest<'a> {
    pub request: Request,
    /// The user's turns that follow the reply to this request.
    pub later_turns: VecDeque<Message>,
    pub code: &'a str,
    pub is_cut: bool,
}

/// Whether a model's decoding is constrained to the legal replies of `task`.
pub fn is_constrained(generator: &dyn Generator, task: Task, settings: &RunSettings) -> bool {
    generator.is_local() && !settings.is_free_for(task) && spec(task).constraint("", &[]).is_some()
}

impl<'a> Prompter<'a> {
    /// A prompter whose prompts have no examples, and fill the model's own window.
    pub fn zero_shot(
        generator: &'a dyn Generator,
        task: Task,
        templates: &'a Templates,
        settings: &'a RunSettings,
    ) -> Result<Self, ModelError> {
        let key = SeriesKey { model: String::new(), task, variant: Variant::default() };
        Self::new(generator, generator.window(), &key, None, templates, settings)
    }

    pub(crate) fn new(
        generator: &'a dyn Generator,
        window: Option<u32>,
        key: &SeriesKey,
        pool: Option<ExamplePool<'a>>,
        templates: &'a Templates,
        settings: &'a RunSettings,
    ) -> Result<Self, ModelError> {
        let task = key.task;
        let free_output = if !generator.is_local() {
            Budget::ENDPOINT_OUTPUT
        } else if templates.is_custom(task) {
            CUSTOM_OUTPUT
        } else {
            spec(task).reply_tokens()
        };
        let writer = MessageWriter::new(templates, task, &key.variant);
        let earlier_turns = writer.turn_count() as u32 - 1;
        // All the replies of a chat share the part of the window that one reply would get.
        let free_output =
            window.map_or(free_output, |window| free_output.min(window / 4 / (earlier_turns + 1)));
        let earlier_output = settings.max_output.unwrap_or(free_output);
        let last_output = if is_constrained(generator, task, settings) {
            CONSTRAINED_OUTPUT
        } else {
            free_output
        };
        let budget = Budget::new(window, settings.max_input, settings.max_output, last_output)?;
        let mut prompter = Self {
            generator,
            task,
            settings,
            writer,
            examples: pool.map(|pool| pool.examples(key, settings)).unwrap_or_default(),
            open_classes: pool.map(|pool| pool.open_classes(task)).unwrap_or_default(),
            budget: budget.after_replies(window, earlier_turns, earlier_output)?,
            earlier_output,
            crowded_prompts: AtomicUsize::new(0),
            prompts_without_related: AtomicUsize::new(0),
        };
        prompter.make_room_for_code()?;
        Ok(prompter)
    }

    /// Drops drawn examples, for all samples alike, until a third of the budget is left for the code.
    fn make_room_for_code(&mut self) -> Result<(), ModelError> {
        let Some(budget) = self.budget.input else { return Ok(()) };
        for language in self.examples.languages() {
            let crowds_out_code = |prompter: &Self| -> Result<bool, ModelError> {
                let examples = prompter.examples.drawn_for(language, None);
                Ok(!examples.is_empty()
                    && prompter.leaves_little_room(&examples, language, budget)?)
            };
            while crowds_out_code(self)? {
                self.examples.drop_last();
            }
        }
        let instruction = self.count(&[], Subject::default())?;
        if instruction.saturating_add(LEAST_CODE_TOKENS) > budget {
            let task = self.task;
            return Err(ModelError::invalid(BudgetError::NoRoomForCode {
                task,
                instruction,
                budget,
            }));
        }
        Ok(())
    }

    fn leaves_little_room(
        &self,
        examples: &[Cow<'_, Example>],
        language: Language,
        budget: u32,
    ) -> Result<bool, ModelError> {
        Ok(self.count(examples, Subject { language, ..Subject::default() })? > budget / 3 * 2)
    }

    /// Whether the model is asked if the code is safe.
    pub(crate) fn yes_means_safe(&self) -> bool {
        self.task == Task::Detect && self.settings.yes_means_safe
    }

    /// Says what prompts have lacked of all that the settings ask for.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        let lacks_related = self.prompts_without_related.load(Ordering::Relaxed) > 0;
        let about_related = lacks_related
            .then(|| "some prompts had no room for any code beside their function.".to_owned());
        self.warning_about_examples().into_iter().chain(about_related)
    }

    fn warning_about_examples(&self) -> Option<String> {
        let (shots, wanted) = (self.examples.len(), self.settings.shots_for(self.task));
        if shots < wanted {
            return Some(format!(
                "only {shots} of {wanted} examples were used, for lack of room in the prompt or of \
                 training groups."
            ));
        }
        (self.crowded_prompts.load(Ordering::Relaxed) > 0).then(|| {
            format!("some prompts had no room for all {wanted} retrieved examples, and lost the least similar.")
        })
    }

    /// The first request about `input`, with its code cut to fit. `None` if it is too long to be asked
    /// about.
    pub fn request<'i>(&self, input: &Input<'i>) -> Result<Option<FittedRequest<'i>>, ModelError> {
        let examples = self.examples_for(input)?;
        let subject = |code, field_bytes| Subject {
            language: input.language,
            code,
            context: input.context.as_ref(),
            columns: input.columns,
            related: "",
            field_bytes,
        };
        let count = |code, field_bytes| self.count(&examples, subject(code, field_bytes));
        let most_bytes = self.budget.most_bytes();
        let mut field_bytes = if self.writer.shows_columns() { most_bytes } else { CONTEXT_BYTES };
        let fitted = |code: &'i str, field_bytes, is_cut| {
            let alone = subject(code, field_bytes);
            let related = self.related_text(input, &examples, alone, is_cut)?;
            let (request, later_turns) =
                self.first_request(input, &examples, Subject { related: &related, ..alone });
            Ok(FittedRequest { request, later_turns, code, is_cut })
        };
        let budget = match self.budget.input {
            Some(budget)
                if input.code.len() > most_bytes || count(input.code, field_bytes)? > budget =>
            {
                budget
            }
            _ => return fitted(input.code, field_bytes, false).map(Some),
        };
        if self.settings.skip_long {
            return Ok(None);
        }
        if input.context.is_some() || self.writer.shows_columns() {
            // The context and the columns may take half of the room, so that they cannot crowd out the
            // code. Columns also get what a short function leaves.
            let share = budget.midpoint(count("", 0)?);
            let may_take_more = self.writer.shows_columns() && input.code.len() <= most_bytes;
            let fits = |bytes| {
                Ok(count("", bytes)? <= share
                    || may_take_more && count(input.code, bytes)? <= budget)
            };
            field_bytes = longest_fit(field_bytes, fits)?;
        }
        let fits = |bytes| Ok(count(head(input.code, bytes), field_bytes)? <= budget);
        let code = head(input.code, longest_fit(input.code.len().min(most_bytes), fits)?);
        (!code.is_empty()).then(|| fitted(code, field_bytes, true)).transpose()
    }

    /// Related code gets only the room that a whole function leaves.
    fn related_text(
        &self,
        input: &Input<'_>,
        examples: &[Cow<'_, Example>],
        alone: Subject<'_>,
        is_cut: bool,
    ) -> Result<String, ModelError> {
        let Some(code) = input.related.filter(|code| !code.shown.is_empty()) else {
            return Ok(String::new());
        };
        let count =
            |code: &str, related: &str| self.count(examples, Subject { code, related, ..alone });
        let chosen = if is_cut { Vec::new() } else { related::fitting(code, self.budget, count)? };
        self.prompts_without_related.fetch_add(usize::from(chosen.is_empty()), Ordering::Relaxed);
        Ok(related::text(chosen))
    }

    /// Retrieved examples differ in length, so each prompt drops its own, from the least similar.
    fn examples_for(&self, input: &Input<'_>) -> Result<Vec<Cow<'_, Example>>, ModelError> {
        let mut examples = self.examples.for_input(input);
        let retrieved = examples.len();
        while let Some(budget) = self.budget.input.filter(|_| self.settings.nearest_examples)
            && !examples.is_empty()
            && self.leaves_little_room(&examples, input.language, budget)?
        {
            examples.remove(0);
        }
        self.crowded_prompts.fetch_add(usize::from(examples.len() < retrieved), Ordering::Relaxed);
        Ok(examples)
    }

    fn first_request(
        &self,
        input: &Input<'_>,
        examples: &[Cow<'_, Example>],
        subject: Subject<'_>,
    ) -> (Request, VecDeque<Message>) {
        let RunSettings { seed, temperature, .. } = *self.settings;
        let draw = || {
            let repeat = input.repeat.to_string();
            // A transformed function is drawn afresh, as a repeat is, so that their flip rates compare.
            let mut purpose = vec!["sampling", self.task.name(), input.id, &repeat];
            purpose.extend(input.transform.map(<&str>::from));
            seed::number(seed, &purpose)
        };
        let (mut messages, mut later_turns) =
            (self.opening(examples, subject), VecDeque::from(self.writer.turns(subject)));
        messages.extend(later_turns.pop_front());
        let request = Request {
            messages,
            temperature,
            // Servers take a signed 32-bit seed.
            seed: (temperature > 0.0).then(|| draw() >> 33),
            ..Request::default()
        };
        (self.with_decoding(request, subject.code, later_turns.is_empty()), later_turns)
    }

    /// Goes on to the next turn, after the model has replied to the last one.
    pub(crate) fn advance(&self, fitted: &mut FittedRequest<'_>, reply: String) {
        let Request { mut messages, temperature, seed, .. } = std::mem::take(&mut fitted.request);
        messages.push(Message::new(Role::Assistant, reply));
        messages.extend(fitted.later_turns.pop_front());
        let request = Request { messages, temperature, seed, ..Request::default() };
        fitted.request = self.with_decoding(request, fitted.code, fitted.later_turns.is_empty());
    }

    /// Only the reply to the last turn is an answer, and may be constrained.
    fn with_decoding(&self, mut request: Request, code: &str, is_last: bool) -> Request {
        let spec = spec(self.task);
        request.max_output = if is_last { self.budget.output } else { self.earlier_output };
        if is_last && is_constrained(self.generator, self.task, self.settings) {
            request.constraint = spec.constraint(code, &self.open_classes);
            return request;
        }
        if is_last {
            request.score_words = spec.score_words().iter().map(|&word| word.to_owned()).collect();
        }
        // A model on a server may quote the marker and go on to answer, so it is not stopped there.
        if self.generator.is_local() {
            request.beams = self.settings.beams;
            request.stop = vec![NEXT_EXAMPLE.to_owned()];
        }
        request
    }

    /// The tokens of the whole chat, without the model's own replies.
    fn count(
        &self,
        examples: &[Cow<'_, Example>],
        subject: Subject<'_>,
    ) -> Result<u32, ModelError> {
        let mut messages = self.opening(examples, subject);
        for (position, turn) in self.writer.turns(subject).into_iter().enumerate() {
            messages.extend((position > 0).then(|| Message::new(Role::Assistant, ".")));
            messages.push(turn);
        }
        self.generator.count_tokens(&messages)
    }

    /// The system message and the examples.
    fn opening(&self, examples: &[Cow<'_, Example>], subject: Subject<'_>) -> Vec<Message> {
        let mut messages = Vec::from_iter(self.writer.system(subject));
        for example in examples {
            messages.push(self.writer.example(Subject {
                language: example.language,
                code: &example.code,
                context: example.context.as_ref(),
                columns: Some(&example.columns),
                related: "",
                field_bytes: CONTEXT_BYTES / 3,
            }));
            let reply = if self.yes_means_safe() {
                swap_yes_and_no(&example.reply)
            } else {
                example.reply.clone()
            };
            messages.push(Message::new(Role::Assistant, reply));
        }
        messages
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
