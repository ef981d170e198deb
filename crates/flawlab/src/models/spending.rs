//! What the servers of one command may use, in tokens and in dollars.

use std::collections::{BTreeMap, HashMap};

use flawlab_core::cost::Price;
use flawlab_core::{Answer, ModelError, ModelSpec, Outcome, Sample, Usage};
use flawlab_endpoint::{CostLimit, CostMeter, TokenBudget};
use flawlab_request::options::{ModelOptions, price_keys};
use flawlab_request::public_name;
use flawlab_run::{Record, Run, RunFolder, Shard};
use flawlab_store::StoreError;
use parking_lot::Mutex;

/// The instruction and the examples of a prompt are taken to have this many tokens, where a server
/// did not count them.
const UNCOUNTED_PROMPT: usize = 1500;

#[derive(Debug, thiserror::Error)]
#[error("--max-cost needs its price: add --price {key}=IN,OUT, in dollars for a million tokens")]
struct NoPrice {
    key: String,
}

/// The limits that all the servers of a command share, and their prices.
pub(crate) struct Spending<'a> {
    options: &'a ModelOptions,
    pub tokens: TokenBudget,
    limit: Option<CostLimit>,
    shard: Shard,
    /// What `--name` calls the models, by which a price may name them too.
    names: BTreeMap<String, String>,
    /// Each model on a server that has been opened.
    served: Mutex<HashMap<String, Served>>,
}

struct Served {
    /// The ways in which a price may name it.
    keys: Vec<String>,
    price: Option<Price>,
    /// It is `None` without `--max-cost`.
    meter: Option<CostMeter>,
    /// What it had used in the current run before this command.
    earlier: Usage,
}

impl<'a> Spending<'a> {
    pub fn new(options: &'a ModelOptions) -> Self {
        Self::of_shard(options, Shard::WHOLE, BTreeMap::new())
    }

    /// Shards run at once and do not see each other's spending, so each gets its share of the limit.
    pub fn of_shard(
        options: &'a ModelOptions,
        shard: Shard,
        names: BTreeMap<String, String>,
    ) -> Self {
        Self {
            options,
            tokens: TokenBudget::new(options.token_budget, 0),
            limit: options.max_cost.map(|cap| CostLimit::new(cap / shard.count() as f64)),
            shard,
            names,
            served: Mutex::default(),
        }
    }

    /// Looks up the price of a model on a server, and gives the meter that holds it to the limit.
    pub fn meter_for(&self, model: &ModelSpec) -> Result<Option<CostMeter>, ModelError> {
        let (name, mut keys) = (public_name(model), price_keys(model));
        let key = keys[keys.len().saturating_sub(2)].clone();
        keys.splice(0..0, self.names.get(&name).cloned());
        let price = self.options.load_prices().map_err(ModelError::invalid)?.find(&keys);
        if self.limit.is_some() && price.is_none() {
            return Err(ModelError::invalid(NoPrice { key }));
        }
        let meter = self.limit.as_ref().zip(price).map(|(limit, price)| limit.meter(price));
        let served = Served { keys, price, meter, earlier: Usage::default() };
        // A model that is also its own judge is opened twice.
        Ok(self.served.lock().entry(name).or_insert(served).meter.clone())
    }

    /// What an opened model costs, by its public name. Only one on a server costs anything.
    pub fn price_of(&self, model: &str) -> Option<Price> {
        self.served.lock().get(model).map_or(Some(Price::default()), |served| served.price)
    }

    /// The first model in `--price` that has not been opened, which is likely misspelt.
    pub fn unused_price(&self) -> Option<String> {
        let served = self.served.lock();
        let is_used = |model: &String| served.values().any(|served| served.keys.contains(model));
        let unused = self.options.price.iter().find(|price| !is_used(&price.model));
        // The models of a study's step share all their prices.
        unused
            .filter(|_| !self.options.shared_flags)
            .map(|it| public_name(&ModelSpec::parse(&it.model)))
    }

    /// Counts the tokens that the opened servers have used in `run`, so that resuming renews no budget.
    pub fn count_earlier_tokens(&self, run: &Run) {
        for model in self.served.lock().keys() {
            let usages = paid_records(run, model).filter_map(|record| record.answer.usage);
            self.tokens.add(usages.map(Usage::total).sum());
        }
    }

    /// Does the same for the limit of cost.
    pub fn count_earlier_cost(&self, run: &Run) {
        let Some(limit) = &self.limit else { return };
        let samples = run.cases.iter().map(|case| &case.sample).filter(|it| self.shard.holds(it));
        let samples: HashMap<_, _> = samples.map(|sample| (&sample.id, sample)).collect();
        let usage = |record: &Record| {
            let (sample, answer) = (samples.get(&record.id)?, &record.answer);
            Some(answer.usage.unwrap_or_else(|| uncounted_usage(sample, answer)))
        };
        let charged = run.manifest.charged.get(&self.shard.to_string());
        for (model, served) in self.served.lock().iter_mut() {
            let usages = Vec::from_iter(paid_records(run, model).filter_map(usage));
            let answered = usages.iter().copied().fold(Usage::default(), Usage::plus);
            // The manifest lacks what was spent without a limit or before a kill, and the answers
            // lack what left none.
            let charged = charged.and_then(|it| it.get(model)).copied().unwrap_or_default();
            served.earlier = Usage {
                input_tokens: answered.input_tokens.max(charged.input_tokens),
                output_tokens: answered.output_tokens.max(charged.output_tokens),
            };
            let longest_reply = usages.iter().map(|usage| usage.output_tokens).max().unwrap_or(0);
            limit.add_earlier(served.price.unwrap_or_default().of(served.earlier), longest_reply);
        }
    }

    /// Stores what the limit has counted in the run that `count_earlier_cost` was last given.
    pub fn record_cost(&self, folder: &RunFolder) -> Result<(), StoreError> {
        for (model, served) in self.served.lock().iter() {
            let used = served.meter.as_ref().map(CostMeter::take_usage);
            if let Some(used) = used.filter(|used| used.total() > 0) {
                folder.note_charged(self.shard, model, served.earlier.plus(used))?;
            }
        }
        Ok(())
    }
}

/// The answers and judgements of `model` that did not come from the cache.
fn paid_records<'r>(run: &'r Run, model: &'r str) -> impl Iterator<Item = &'r Record> {
    let answers = run.records.iter().filter(move |record| record.key.model == model);
    let judgements = run.judgements.iter().filter(move |judged| judged.judge == model);
    answers.chain(judgements.map(|judged| &judged.record)).filter(|record| !record.answer.cached)
}

/// An estimate for a stored reply that came without a count.
fn uncounted_usage(sample: &Sample, answer: &Answer) -> Usage {
    if matches!(answer.outcome, Outcome::Error | Outcome::TooLong) {
        return Usage::default();
    }
    let written: usize = answer.text.iter().chain(&answer.reasoning).map(String::len).sum();
    let read = UNCOUNTED_PROMPT + sample.code.len() / 2;
    Usage { input_tokens: read as u64, output_tokens: written.div_ceil(2) as u64 }
}
