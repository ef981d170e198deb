//! `--dry-run`: the requests that a run still needs, and their tokens. No model is called.

use std::collections::{BTreeMap, HashSet};

use flawlab_core::cost::Range;
use flawlab_core::generator::{Generator, Reply};
use flawlab_core::predictor::{Input, PlannedRequest, Predictor};
use flawlab_core::{Cancel, ModelError, ModelSpec, Task};
use flawlab_run::{Cache, CacheKey, Run, Series, Shard};
use flawlab_tasks::read::text_to_judge;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::cache::{ReplyCache, with_reported};
use crate::drift::SERVER_REQUESTS;
use crate::error::EvalError;
use crate::evaluation::Evaluation;
use crate::judge::Judge;
use crate::model::{BATCH, Earlier, Model};
use crate::prompt::Budget;

/// With this many stored answers, their mean length says how long the others will be.
const TELLING_ANSWERS: usize = 10;

/// What one model has yet to be asked.
#[derive(Debug, Clone, Default)]
pub struct Workload {
    /// The model, as it was named.
    pub model: String,
    pub requests: u64,
    /// These are sent only if other replies call for them, as repairs and checks of a model are.
    pub optional_requests: u64,
    /// The requests that are spared by a stored or cached answer, or by an equal request before them.
    pub reused: u64,
    pub input_tokens: Range<u64>,
    pub output_tokens: Range<u64>,
    /// Whether the expected output goes by the model's stored answers.
    pub has_measured_replies: bool,
}

/// One request in numbers.
#[derive(Clone)]
struct Measured {
    model: String,
    is_local: bool,
    is_optional: bool,
    input: Range<u64>,
    output: Range<u64>,
    /// The key of its reply. It is `None` without a cache, and for a prompt that is not known yet.
    cache_key: Option<CacheKey>,
    is_cached: bool,
}

struct Counter<'a> {
    stored: &'a Run,
    cache: &'a Cache,
    workloads: Vec<Workload>,
    /// The replies that earlier series will have put into the cache.
    planned: HashSet<CacheKey>,
    /// The most tokens in any prompt and any reply of each model on a server.
    largest: BTreeMap<String, (u64, u64)>,
}

impl Evaluation {
    /// What `shard` needs beyond the answers in `stored`, for each model and the judge.
    pub fn workloads(
        &self,
        stored: &Run,
        shard: Shard,
        judge: Option<&Judge>,
        cache: &ReplyCache,
    ) -> Result<Vec<Workload>, EvalError> {
        let mut counter = Counter {
            stored,
            cache: cache.files(),
            workloads: Vec::new(),
            planned: HashSet::new(),
            largest: BTreeMap::new(),
        };
        for (series, model) in self.work().filter(|(series, _)| series.named) {
            let (open, reused) = self.open_questions(series, stored, shard);
            let earlier = Earlier::in_run(stored, &series.key);
            let count = |counter: &mut Counter<'_>| {
                let predictor = self.predictor(model, &series.key, cache, earlier)?;
                counter.count_series(series, model, &*predictor, &open, reused)?;
                match judge.filter(|_| series.key.task == Task::Detect) {
                    Some(judge) => counter.count_judging(judge, series, model, &*predictor, &open),
                    None => Ok(()),
                }
            };
            if !matches!(ModelSpec::parse(&series.key.model), ModelSpec::Baseline(_)) {
                count(&mut counter).map_err(EvalError::of_model(&series.key.model))?;
            }
        }
        if !cache.trusts_models() {
            counter.count_checks();
        }
        Ok(counter.workloads)
    }
}

impl Counter<'_> {
    fn workload(&mut self, model: &str) -> &mut Workload {
        let known = self.workloads.iter().position(|workload| workload.model == model);
        let position = known.unwrap_or_else(|| {
            self.workloads.push(Workload { model: model.to_owned(), ..Workload::default() });
            self.workloads.len() - 1
        });
        &mut self.workloads[position]
    }

    fn count_series(
        &mut self,
        Series { key, .. }: &Series,
        model: &dyn Model,
        predictor: &dyn Predictor,
        open: &[Input<'_>],
        reused: usize,
    ) -> Result<(), ModelError> {
        let Some(generator) = model.generator() else {
            if !is_file(&key.model) {
                let workload = self.workload(&key.model);
                workload.requests += open.len() as u64;
                workload.reused += reused as u64;
            }
            return Ok(());
        };
        let of_series = self.stored.records.iter().filter(|record| record.key == *key);
        let usages = Vec::from_iter(of_series.filter_map(|record| record.answer.usage));
        let outputs = || usages.iter().map(|usage| usage.output_tokens);
        let mean_output =
            (usages.len() >= TELLING_ANSWERS).then(|| outputs().sum::<u64>() / usages.len() as u64);
        let longest_output = outputs().max().unwrap_or(0);
        if !generator.is_local() {
            let longest_input = usages.iter().map(|usage| usage.input_tokens).max().unwrap_or(0);
            self.note_size(&key.model, longest_input, longest_output);
        }
        let workload = self.workload(&key.model);
        workload.reused += reused as u64;
        workload.has_measured_replies |= mean_output.is_some();

        for batch in open.chunks(BATCH) {
            let measure = |input: &Input<'_>| -> Result<Vec<Measured>, ModelError> {
                let planned = predictor.plan(input)?;
                let certain = planned.iter().filter(|it| !it.is_optional).count().max(1) as u64;
                let measure = |planned: &PlannedRequest<'_>| {
                    let (name, asked) = planned.helper.unwrap_or((&key.model, generator));
                    let mut measured = self.measure(name, asked, planned, input.repeat)?;
                    if planned.helper.is_none() {
                        // Some servers do not hold reasoning to the limit.
                        measured.output.high = measured.output.high.max(longest_output / certain);
                        measured.output.expected =
                            mean_output.map_or(measured.output.expected, |mean| mean / certain);
                    }
                    Ok(measured)
                };
                planned.iter().map(measure).collect()
            };
            let measured: Vec<_> = batch.par_iter().map(measure).collect::<Result<_, _>>()?;
            self.add(measured.into_iter().flatten().collect());
        }
        Ok(())
    }

    /// The judge reads each stored answer that it has not read, and each answer that is to come.
    fn count_judging(
        &mut self,
        judge: &Judge,
        Series { key, .. }: &Series,
        model: &dyn Model,
        predictor: &dyn Predictor,
        open: &[Input<'_>],
    ) -> Result<(), ModelError> {
        let identity = judge.base_identity();
        let judged =
            self.stored.judgements.iter().filter(|judged| judge.has_given(judged, &identity));
        let judged = HashSet::<_>::from_iter(judged.map(|judged| judged.record.place()));
        let records = self.stored.records.iter().filter(|record| record.key == *key);
        let (done, waiting): (Vec<_>, Vec<_>) =
            records.partition(|it| judged.contains(&it.place()));
        self.workload(&judge.name).reused += done.len() as u64;
        let texts = waiting.iter().filter_map(|record| text_to_judge(&record.answer));
        let texts = Mutex::new(Vec::from_iter(texts.map(str::to_owned)));

        let mut planned = Vec::new();
        if is_file(&key.model) {
            predictor.predict(open, &Cancel::default(), &|_, answer, _| {
                texts.lock().extend(text_to_judge(&answer).map(str::to_owned));
            })?;
        } else {
            for input in open {
                let last_turn = predictor.plan(input)?.pop();
                let limit = last_turn.map_or(Budget::ENDPOINT_OUTPUT, |it| it.request.max_output);
                planned.push(PlannedRequest {
                    request: judge.request(" ", judge.budget()?)?,
                    earlier_replies: vec![limit],
                    // Replies that are the same, such as a bare Yes, may come from the cache.
                    is_optional: model.generator().is_none() || self.cache.root().is_some(),
                    helper: None,
                });
            }
        }
        for text in texts.into_inner() {
            let request = judge.request(&text, judge.budget()?)?;
            planned.push(PlannedRequest { request, ..PlannedRequest::default() });
        }
        for batch in planned.chunks(BATCH) {
            let measure = |planned| self.measure(&judge.name, &*judge.generator, planned, 0);
            let measured = batch.iter().map(measure).collect::<Result<_, _>>()?;
            self.add(measured);
        }
        Ok(())
    }

    fn measure(
        &self,
        model: &str,
        generator: &dyn Generator,
        planned: &PlannedRequest<'_>,
        repeat: u32,
    ) -> Result<Measured, ModelError> {
        let PlannedRequest { request, earlier_replies, is_optional, .. } = planned;
        let mut identity = generator.identity();
        if !generator.is_local() {
            // The server is not asked, so its replies are looked up by what it said of itself last time.
            let reported = self.stored.manifest.weights.get(model).cloned();
            identity = with_reported(identity, reported.unwrap_or_default());
        }
        let cache_key =
            self.cache.key(&identity, request, repeat).filter(|_| earlier_replies.is_empty());
        let replies = earlier_replies.iter().map(|&limit| Range::of_reply(limit));
        Ok(Measured {
            model: model.to_owned(),
            is_local: generator.is_local(),
            is_optional: *is_optional,
            input: replies
                .fold(generator.billed_tokens(&request.messages)?, |sum, more| sum + more),
            output: Range::of_reply(request.max_output),
            is_cached: self.cache.read::<Reply>(cache_key.as_ref()).is_some(),
            cache_key,
        })
    }

    /// Takes requests that are sent together, and so cannot reuse each other's replies.
    fn add(&mut self, batch: Vec<Measured>) {
        for request in &batch {
            if !request.is_local {
                self.note_size(&request.model, request.input.high, request.output.high);
            }
            let is_planned = request.cache_key.as_ref().is_some_and(|it| self.planned.contains(it));
            let workload = self.workload(&request.model);
            if request.is_cached || is_planned {
                workload.reused += 1;
            } else if request.is_optional {
                workload.optional_requests += 1;
                workload.input_tokens += request.input.if_needed();
                workload.output_tokens += request.output.if_needed();
            } else {
                workload.requests += 1;
                workload.input_tokens += request.input;
                workload.output_tokens += request.output;
            }
        }
        self.planned.extend(batch.into_iter().filter_map(|request| request.cache_key));
    }

    fn note_size(&mut self, model: &str, input: u64, output: u64) {
        let largest = self.largest.entry(model.to_owned()).or_default();
        *largest = (largest.0.max(input), largest.1.max(output));
    }

    /// Before a server's answers are reused, a few of its questions are asked again.
    fn count_checks(&mut self) {
        let checks = SERVER_REQUESTS as u64;
        for workload in self.workloads.iter_mut().filter(|workload| workload.reused > 0) {
            let Some(&(input, output)) = self.largest.get(&workload.model) else { continue };
            workload.optional_requests += checks;
            workload.input_tokens.high += checks * input;
            workload.output_tokens.high += checks * output;
        }
    }
}

fn is_file(model: &str) -> bool {
    matches!(ModelSpec::parse(model), ModelSpec::File(_))
}
