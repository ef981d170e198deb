//! `--dry-run`: what an evaluation still needs, and what that may cost.

use std::fmt;

use flawlab_core::cost::{Range, dollars};
use flawlab_core::printable;
use flawlab_eval::Workload;
use flawlab_run::{RunFolder, Shard};
use indicatif::HumanCount;
use serde::Serialize;

use super::plan::PlannedEval;
use crate::error::CommandError;

/// What an evaluation has yet to ask. Its JSON form is a contract: add keys, and rename none.
#[derive(Debug, Serialize)]
pub struct CostEstimate {
    #[serde(flatten)]
    total: Needs,
    models: Vec<ModelNeeds>,
    /// The models on a server that have no price.
    missing_prices: Vec<String>,
    #[serde(skip)]
    max_cost: Option<f64>,
    #[serde(skip)]
    pub(crate) workloads: Vec<Workload>,
}

#[derive(Debug, Serialize)]
struct ModelNeeds {
    model: String,
    name: String,
    #[serde(flatten)]
    needs: Needs,
}

#[derive(Debug, Default, Serialize)]
struct Needs {
    requests: u64,
    optional_requests: u64,
    reused: u64,
    input_tokens: u64,
    input_token_range: Range<u64>,
    output_token_range: Range<u64>,
    /// Its figures are `None` where a price is missing.
    cost: Range<Option<f64>>,
}

impl Needs {
    fn of(workloads: &[Workload], cost: Option<Range<f64>>) -> Self {
        let mut needs = Self::default();
        for workload in workloads {
            needs.requests += workload.requests;
            needs.optional_requests += workload.optional_requests;
            needs.reused += workload.reused;
            needs.input_token_range += workload.input_tokens;
            needs.output_token_range += workload.output_tokens;
        }
        needs.input_tokens = needs.input_token_range.expected;
        if let Some(Range { low, expected, high }) = cost {
            needs.cost = Range { low: Some(low), expected: Some(expected), high: Some(high) };
        }
        needs
    }
}

impl PlannedEval<'_> {
    pub(super) fn estimate(&self) -> Result<CostEstimate, CommandError> {
        let manifest = self.evaluation.manifest();
        let path =
            self.request.out.clone().unwrap_or_else(|| RunFolder::default_path(&manifest.settings));
        let stored = RunFolder::peek(&path, &manifest.settings)?.unwrap_or_default();
        let shard = self.request.shard.unwrap_or(Shard::WHOLE);
        let workloads =
            self.evaluation.workloads(&stored, shard, self.judge.as_ref(), &self.cache)?;

        let (mut models, mut missing_prices, mut total) =
            (Vec::new(), Vec::new(), Range::default());
        for workload in &workloads {
            let (model, price) = (&workload.model, self.opener.spending.price_of(&workload.model));
            let cost =
                price.map(|price| price.of_range(workload.input_tokens, workload.output_tokens));
            match cost {
                Some(cost) => total += cost,
                None => missing_prices.push(model.clone()),
            }
            let needs = Needs::of(std::slice::from_ref(workload), cost);
            models.push(ModelNeeds {
                model: model.clone(),
                name: manifest.name_of(model).into(),
                needs,
            });
        }
        Ok(CostEstimate {
            total: Needs::of(&workloads, missing_prices.is_empty().then_some(total)),
            models,
            missing_prices,
            max_cost: self.request.model_options.max_cost,
            workloads,
        })
    }
}

impl fmt::Display for Needs {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "  Requests       {}", HumanCount(self.requests))?;
        if self.optional_requests > 0 {
            write!(out, ", and perhaps {} more", HumanCount(self.optional_requests))?;
        }
        if self.reused > 0 {
            write!(out, "; {} answers are reused", HumanCount(self.reused))?;
        }
        for (title, tokens) in
            [("Input", self.input_token_range), ("Output", self.output_token_range)]
        {
            let [low, expected, high] = [tokens.low, tokens.expected, tokens.high].map(HumanCount);
            write!(out, "\n  {:15}", format!("{title} tokens"))?;
            if tokens.low == tokens.high {
                write!(out, "{expected}")?;
            } else {
                write!(out, "{low} to {high}, expected {expected}")?;
            }
        }
        match [self.cost.low, self.cost.expected, self.cost.high].map(|cost| cost.map(dollars)) {
            _ if self.cost.high == Some(0.0) => writeln!(out, "\n  Cost           nothing"),
            [Some(low), Some(expected), Some(high)] => {
                writeln!(out, "\n  Cost           {low} to {high}, expected {expected}")
            }
            _ => writeln!(out, "\n  Cost           unknown, for want of a price"),
        }
    }
}

impl fmt::Display for CostEstimate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ModelNeeds { name, needs, .. } in &self.models {
            write!(out, "{}\n{needs}", printable(name))?;
        }
        if self.models.len() != 1 {
            write!(out, "In all\n{}", self.total)?;
        }
        writeln!(out, "\nNothing was sent.")?;
        if self.total.output_token_range.high > self.total.output_token_range.expected {
            let asked = self.workloads.iter().filter(|workload| workload.requests > 0);
            let basis = if asked.clone().all(|workload| workload.has_measured_replies) {
                "goes by the answers that the run has"
            } else {
                "holds for a model that does not reason"
            };
            writeln!(out, "The high figure lets every reply reason up to --max-output.")?;
            writeln!(out, "The expected one {basis}.")?;
        }
        for model in &self.missing_prices {
            let model = printable(model);
            writeln!(
                out,
                "{model} has no price. Give it with --price MODEL=IN,OUT, or in --prices FILE."
            )?;
        }
        if let Some(limit) = self.max_cost.filter(|&limit| self.total.cost.high > Some(limit)) {
            writeln!(out, "The run may stop early at its --max-cost of {}.", dollars(limit))?;
        }
        Ok(())
    }
}
