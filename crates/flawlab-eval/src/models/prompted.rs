//! A generator with a prompt.

use flawlab_core::predictor::{AnswerSink, Input, Predictor};
use flawlab_core::{Answer, Cancel, ModelError, Outcome, seed};
use rayon::prelude::*;

use crate::Cache;
use crate::ask::{answer_from, answer_on_safety, generate};
use crate::cache::BATCH;
use crate::prompt::Prompter;

pub struct PromptedPredictor<'a> {
    pub prompter: Prompter<'a>,
    pub cache: &'a Cache,
}

impl Predictor for PromptedPredictor<'_> {
    fn predict(
        &self,
        inputs: &[Input<'_>],
        cancel: &Cancel,
        sink: &AnswerSink<'_>,
    ) -> Result<(), ModelError> {
        let generator = self.prompter.generator;
        for (batch, start) in inputs.chunks(BATCH).zip((0..).step_by(BATCH)) {
            let prompts = batch.par_iter().take_any_while(|_| !cancel.is_cancelled());
            let prompts: Vec<_> =
                prompts.map(|input| self.prompter.prompt(input)).collect::<Result<_, _>>()?;
            if cancel.is_cancelled() {
                break;
            }
            let (mut requests, mut asked) = (Vec::new(), Vec::new());
            for (position, prompted) in (start..).zip(prompts) {
                let Some(prompted) = prompted else {
                    sink(
                        position,
                        Answer::failed(Outcome::TooLong, "the function does not fit the prompt"),
                        None,
                    );
                    continue;
                };
                asked.push((
                    position,
                    prompted.code,
                    prompted.is_cut,
                    generator.render(&prompted.request.messages)?,
                ));
                requests.push((prompted.request, inputs[position].repeat));
            }
            generate(
                generator,
                self.cache,
                self.prompter.task,
                requests,
                cancel,
                &|index, reply, cached| {
                    let (position, code, cut, ref prompt) = asked[index];
                    let answer = match self.prompter.yes_means_safe() {
                        true => answer_on_safety(reply, cached),
                        false => answer_from(reply, cached, self.prompter.task, code),
                    };
                    let mut answer = inputs[position].in_original_lines(answer);
                    (answer.cut, answer.seen) = (cut, cut.then(|| seed::short_hash(code)));
                    sink(position, answer, Some(prompt));
                },
            )?;
        }
        Ok(())
    }
}
