//! A generator with a prompt.

use std::collections::BTreeMap;

use flawlab_core::generator::{Generator, Observed, Reply, Stop};
use flawlab_core::predictor::{AnswerSink, Input, PlannedRequest, Predictor, PromptPreview};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, Task, Usage, seed};
use flawlab_tasks::read::{swap_yes_and_no, without_reasoning};
use flawlab_tasks::read_reply;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::cache::ReplyCache;
use crate::model::{Model, ModelOption, PredictorContext, Window, batches};
use crate::prompt::{FittedRequest, Prompter, is_constrained};

/// A language model, local or on a server, that is asked each task with that task's template.
pub struct PromptedModel(pub Box<dyn Generator>);

impl Model for PromptedModel {
    fn identity(&self) -> BTreeMap<String, String> {
        self.0.identity()
    }

    fn answers(&self, _task: Task) -> bool {
        true
    }

    fn method(&self, context: &PredictorContext<'_>) -> String {
        let (task, settings) = (context.key.task, context.settings);
        let mut method = match settings.beams.filter(|_| self.0.is_local()) {
            _ if is_constrained(&*self.0, task, settings) => "held to the legal answers".to_owned(),
            Some(beams) => format!("free generation with {beams} beams"),
            None => "free generation".to_owned(),
        };
        if task == Task::Detect && settings.yes_means_safe {
            method += ", where Yes means safe";
        }
        if let turns @ 2.. = context.templates.question(task, &context.key.variant, None).len() {
            method += &format!(" in the last of {turns} turns");
        }
        match (settings.shots_for(task), context.examples.source_name(task)) {
            (shots @ 1.., Some(source)) if settings.nearest_examples => {
                format!("{method}, {shots}-shot with the most similar functions in {source}")
            }
            (shots @ 1.., Some(source)) => format!("{method}, {shots}-shot from {source}"),
            _ => format!("{method}, no examples"),
        }
    }

    fn predictor<'a>(
        &'a self,
        context: &PredictorContext<'a>,
    ) -> Result<Box<dyn Predictor + 'a>, ModelError> {
        let &PredictorContext { key, settings, templates, cache, examples, .. } = context;
        let generator = &*self.0;
        let window = match context.earlier.window {
            Window::OfModel => generator.window(),
            Window::Fixed(window) => window,
        };
        let prompter = Prompter::new(generator, window, key, Some(examples), templates, settings)?;
        Ok(Box::new(PromptedPredictor { generator, prompter, task: key.task, window, cache }))
    }

    fn honours(&self, option: ModelOption) -> bool {
        option != ModelOption::Explainer
    }

    fn generator(&self) -> Option<&dyn Generator> {
        Some(&*self.0)
    }
}

struct PromptedPredictor<'a> {
    generator: &'a dyn Generator,
    prompter: Prompter<'a>,
    task: Task,
    window: Option<u32>,
    cache: &'a ReplyCache,
}

/// A chat about one input, which waits for the model's next reply.
struct Chat<'a> {
    /// The index of its input.
    position: usize,
    fitted: FittedRequest<'a>,
    /// What the replies to earlier turns have cost.
    usage: Option<Usage>,
    seconds: f64,
    /// Whether all of those came from the cache.
    cached: bool,
}

impl PromptedPredictor<'_> {
    /// Lines are one-based in the code that was sent.
    fn read(&self, reply: Reply, fitted: &FittedRequest<'_>) -> Answer {
        let answer = if self.prompter.yes_means_safe() {
            read_reply_on_safety(reply)
        } else {
            read_reply(self.task, reply, fitted.code)
        };
        Answer {
            cut: fitted.is_cut,
            seen: fitted.is_cut.then(|| seed::short_hash(fitted.code)),
            ..answer
        }
    }

    /// Asks for one reply in each chat, and returns the chats that have more turns.
    fn take_turn<'i>(
        &self,
        chats: Vec<Chat<'i>>,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<Vec<Chat<'i>>, ModelError> {
        let render = |chat: &Chat<'_>| self.generator.render(&chat.fitted.request.messages);
        let prompts: Vec<_> = chats.iter().map(render).collect::<Result<_, _>>()?;
        let requests =
            chats.iter().map(|chat| (chat.fitted.request.clone(), inputs[chat.position].repeat));
        let replies = Mutex::new(vec![None; chats.len()]);
        self.cache.generate(
            self.generator,
            self.task,
            requests.collect(),
            cancel,
            &|index, reply, cached| {
                let (chat, cached) = (&chats[index], cached && chats[index].cached);
                let usage = [chat.usage, reply.usage].into_iter().flatten().reduce(Usage::plus);
                let reply = Reply { usage, seconds: chat.seconds + reply.seconds, ..reply };
                let is_last = chat.fitted.later_turns.is_empty();
                if !is_last && can_go_on(&reply) {
                    replies.lock()[index] = Some((reply, cached));
                    return;
                }
                let answer =
                    inputs[chat.position].in_original_lines(self.read(reply, &chat.fitted));
                sink(chat.position, Answer { cached, ..answer }, Some(&prompts[index]));
            },
        )?;
        let go_on = |(mut chat, reply): (Chat<'i>, Option<(Reply, bool)>)| {
            let (Reply { text, usage, seconds, .. }, cached) = reply?;
            self.prompter.advance(&mut chat.fitted, without_reasoning(&text)?.trim().to_owned());
            Some(Chat { usage, seconds, cached, ..chat })
        };
        Ok(chats.into_iter().zip(replies.into_inner()).filter_map(go_on).collect())
    }
}

/// A reply that was cut off still serves the next turn. One that failed or says nothing ends the chat.
fn can_go_on(reply: &Reply) -> bool {
    let says_something = without_reasoning(&reply.text).is_some_and(|text| !text.trim().is_empty());
    says_something && matches!(reply.stop, Stop::Finished | Stop::Length)
}

impl Predictor for PromptedPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        for (start, batch) in batches(inputs, cancel) {
            let open = batch.par_iter().take_any_while(|_| !cancel.is_cancelled());
            let fitted: Vec<_> =
                open.map(|input| self.prompter.request(input)).collect::<Result<_, _>>()?;
            if cancel.is_cancelled() {
                break;
            }
            let mut chats = Vec::new();
            for (position, fitted) in (start..).zip(fitted) {
                let Some(fitted) = fitted else {
                    let reason = "the function does not fit the prompt";
                    sink(position, Answer::failed(Outcome::TooLong, reason), None);
                    continue;
                };
                chats.push(Chat { position, fitted, usage: None, seconds: 0.0, cached: true });
            }
            while !chats.is_empty() && !cancel.is_cancelled() {
                chats = self.take_turn(chats, inputs, cancel, sink)?;
            }
        }
        Ok(())
    }

    fn preview(&self, input: &Input<'_>) -> Result<PromptPreview, ModelError> {
        let Some(mut fitted) = self.prompter.request(input)? else {
            return Ok(PromptPreview::default());
        };
        while !fitted.later_turns.is_empty() {
            self.prompter.advance(&mut fitted, "[the model's reply]".to_owned());
        }
        let prompt = self.generator.render(&fitted.request.messages)?;
        Ok(PromptPreview { prompt: Some(prompt), cut: fitted.is_cut })
    }

    fn plan(&self, input: &Input<'_>) -> Result<Vec<PlannedRequest<'_>>, ModelError> {
        let Some(mut fitted) = self.prompter.request(input)? else { return Ok(Vec::new()) };
        let mut planned: Vec<PlannedRequest<'_>> = Vec::new();
        loop {
            let earlier_replies = planned.iter().map(|turn| turn.request.max_output).collect();
            let request = fitted.request.clone();
            planned.push(PlannedRequest { request, earlier_replies, ..PlannedRequest::default() });
            if fitted.later_turns.is_empty() {
                return Ok(planned);
            }
            self.prompter.advance(&mut fitted, String::new());
        }
    }

    fn window(&self) -> Option<u32> {
        self.window
    }

    fn observed(&self) -> Option<Observed> {
        let mut observed = self.generator.observed();
        observed.warnings.extend(self.prompter.warnings());
        Some(observed)
    }
}

/// Reads a reply to the question whether the code is safe. The text is kept as it came.
fn read_reply_on_safety(reply: Reply) -> Answer {
    let original = Some(reply.text.clone()).filter(|text| !text.is_empty());
    let swapped = Reply {
        text: swap_yes_and_no(&reply.text),
        log_probs: reply.log_probs.iter().rev().copied().collect(),
        ..reply
    };
    Answer { text: original, ..read_reply(Task::Detect, swapped, "") }
}
