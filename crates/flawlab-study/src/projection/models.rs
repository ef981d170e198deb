//! What it takes to put a number of requests to one model.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::Add;

use flawlab_core::ModelSpec;
use flawlab_core::cost::{Price, Range};
use flawlab_eval::Budget;
use flawlab_request::options::{ModelOptions, price_keys};
use serde::Serialize;

use crate::resources::Rates;

/// A prompt that is known only by its data's size may have so many times its projected tokens.
const INPUT_FACTORS: [f64; 3] = [0.2, 1.0, 2.5];
const FLOPS_PER_CORE: f64 = 50e9;
/// Writing a token takes as long as reading this many, since it waits for memory.
const WRITING_COST: f64 = 10.0;
/// A model whose name does not tell its size is taken to be as large as CodeBERT.
const USUAL_PARAMETERS: f64 = 125e6;
const SERVER_TOKENS_PER_SECOND: f64 = 50.0;
/// How long the analyzers take for one function, on one core.
const ANALYSIS_SECONDS: f64 = 0.15;

/// What some work is expected to take.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Projection {
    pub input_tokens: f64,
    pub output_tokens: f64,
    /// What it costs if no model reasons.
    pub cost: f64,
    pub cost_range: Range<f64>,
    /// Whether a model on a server has no price, so that `cost` is too low.
    pub lacks_prices: bool,
    pub seconds: f64,
}

impl Projection {
    /// Work that only takes time.
    pub fn of_seconds(seconds: f64) -> Self {
        Self { seconds, ..Self::default() }
    }
}

impl Add for Projection {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens + other.input_tokens,
            output_tokens: self.output_tokens + other.output_tokens,
            cost: self.cost + other.cost,
            cost_range: self.cost_range + other.cost_range,
            lacks_prices: self.lacks_prices || other.lacks_prices,
            seconds: self.seconds + other.seconds,
        }
    }
}

impl Sum for Projection {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

/// A number of requests, and the tokens in each.
#[derive(Clone, Copy, Default)]
pub(super) struct Workload {
    pub requests: f64,
    /// The tokens that every prompt starts with. A local model reads them only once.
    pub shared: f64,
    /// The rest of a prompt.
    pub distinct: f64,
    pub written: f64,
    /// The limit of a reply, where it is not a server's usual one.
    pub max_output: Option<u32>,
}

impl Workload {
    fn tokens(self) -> Projection {
        Projection {
            input_tokens: (self.requests * (self.shared + self.distinct)).round(),
            output_tokens: (self.requests * self.written).round(),
            ..Projection::default()
        }
    }
}

/// The prices and speeds of a study's models, and this machine's cores.
pub(super) struct CostModel<'a> {
    pub rates: &'a BTreeMap<String, Rates>,
    pub cores: f64,
}

impl CostModel<'_> {
    /// Work of this many seconds on one core, which all the cores share.
    pub fn on_all_cores(&self, core_seconds: f64) -> Projection {
        Projection::of_seconds(core_seconds / self.cores)
    }

    pub fn analyses(&self, count: f64) -> Projection {
        self.on_all_cores(count * ANALYSIS_SECONDS)
    }

    pub fn asking(&self, model: &ModelSpec, options: &ModelOptions, load: Workload) -> Projection {
        match model {
            _ if model.is_served() => self.on_server(model, options, load),
            ModelSpec::Hub { .. } | ModelSpec::Folder(_) => self.locally(Some(model), load),
            ModelSpec::Analyzer(_) => self.analyses(load.requests),
            // Nothing is known of any other kind, unless the study gives its speed.
            _ => match self.rates_of(model).tokens_per_second {
                Some(speed) => Projection::of_seconds(load.requests * load.distinct / speed),
                None => Projection::default(),
            },
        }
    }

    fn on_server(&self, model: &ModelSpec, options: &ModelOptions, load: Workload) -> Projection {
        let tokens = load.tokens();
        let seconds = match self.rates_of(model).tokens_per_second {
            Some(speed) => (tokens.input_tokens + tokens.output_tokens) / speed,
            None => {
                let reply_seconds = 1.0 + load.written / SERVER_TOKENS_PER_SECOND;
                load.requests * reply_seconds / options.concurrency as f64
            }
        };
        let [low, expected, high] =
            INPUT_FACTORS.map(|factor| (factor * tokens.input_tokens) as u64);
        let reply = Range::of_reply(load.max_output.unwrap_or(Budget::ENDPOINT_OUTPUT));
        let of_all = |each: u64| (load.requests * each as f64) as u64;
        let expected_output = tokens.output_tokens as u64;
        let output =
            Range { low: of_all(reply.low), expected: expected_output, high: of_all(reply.high) };
        Projection { seconds, ..self.priced(model, options, Range { low, expected, high }, output) }
    }

    /// What so many tokens of a model on a server cost. They take no time.
    pub fn priced(
        &self,
        model: &ModelSpec,
        options: &ModelOptions,
        input: Range<u64>,
        output: Range<u64>,
    ) -> Projection {
        let Rates { input: input_price, output: output_price, .. } = self.rates_of(model);
        let in_rates = input_price.zip(output_price).map(|(input, output)| Price { input, output });
        // A file of prices that cannot be read fails the job itself, with the cause.
        let given = options.load_prices().ok().and_then(|prices| prices.find(&price_keys(model)));
        let price = given.or(in_rates);
        let cost_range = price.unwrap_or_default().of_range(input, output);
        Projection {
            input_tokens: input.expected as f64,
            output_tokens: output.expected as f64,
            cost: cost_range.expected,
            cost_range,
            lacks_prices: price.is_none(),
            seconds: 0.0,
        }
    }

    /// `model` is `None` for the default base of a training.
    pub fn locally(&self, model: Option<&ModelSpec>, load: Workload) -> Projection {
        let parameters = model.map_or(USUAL_PARAMETERS, |model| parameters(&model.as_typed()));
        let usual_speed = FLOPS_PER_CORE * self.cores / (2.0 * parameters);
        let speed = model.and_then(|model| self.rates_of(model).tokens_per_second);
        let work = load.requests * (load.distinct + WRITING_COST * load.written);
        Projection { seconds: work / speed.unwrap_or(usual_speed), ..load.tokens() }
    }

    /// The table `[rates]` may name a model with or without its URL.
    fn rates_of(&self, model: &ModelSpec) -> Rates {
        price_keys(model).iter().find_map(|key| self.rates.get(key)).copied().unwrap_or_default()
    }
}

/// Reads a model's size from a name such as `coder-6.7b` or `SmolLM2-135M`.
fn parameters(model: &str) -> f64 {
    let size = |word: &str| match word.split_at_checked(word.len().checked_sub(1)?)? {
        (number, "b" | "B") => Some(number.parse::<f64>().ok()? * 1e9),
        (number, "m" | "M") => Some(number.parse::<f64>().ok()? * 1e6),
        _ => None,
    };
    let mut sizes = model.split(['-', '_', '/', ':']).filter_map(size);
    sizes.find(|size| size.is_finite()).unwrap_or(USUAL_PARAMETERS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_size_is_read_from_its_name() {
        let names = ["hf:a/coder-6.7b-base", "hf:a/Smol2-135M", "hf:a/roberta-base", "é", "infb"];
        assert_eq!(names.map(parameters), [6.7e9, 135e6, 125e6, 125e6, 125e6]);
    }
}
