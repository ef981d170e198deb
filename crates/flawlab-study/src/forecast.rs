//! A study's plan, as it is shown before any work.

use std::fmt;
use std::time::Duration;

use flawlab_core::cost::dollars;
use flawlab_eval::Workload;
use flawlab_request::eval::EvalRequest;
use indicatif::{HumanCount, HumanDuration};
use serde::Serialize;

use crate::data_size::DataSizes;
use crate::error::Mistake;
use crate::job::Study;
use crate::ledger::Ledger;
use crate::projection::{Projection, Projector};
use crate::request::JobRequest;
use crate::slurm::JobArray;

/// A study's jobs, with the tokens, cost and time that each is expected to take.
#[derive(Serialize)]
pub struct Forecast {
    jobs: Vec<PlannedJob>,
    /// The sum over all the jobs that are not done.
    projected: Projection,
    /// What is submitted to Slurm. It is empty for a study that runs here.
    pub arrays: Vec<JobArray>,
}

#[derive(Serialize)]
struct PlannedJob {
    name: String,
    step: String,
    command: String,
    needs: Vec<String>,
    shards: usize,
    done: bool,
    projected: Projection,
}

impl Forecast {
    /// Reads each data set that is still needed, once. `count` may give the exact requests of an
    /// evaluation whose data and model are there.
    pub fn of(
        study: &Study,
        count: &dyn Fn(&EvalRequest) -> Option<Vec<Workload>>,
    ) -> Result<Self, Mistake> {
        let (ledger, mut sizes) = (Ledger::new(study), DataSizes::new(study));
        let projector = Projector::new(study, rayon::current_num_threads());
        let mut jobs: Vec<PlannedJob> = Vec::new();
        for job in &study.jobs {
            let done = ledger.is_done(job) && job.needs.iter().all(|&need| jobs[need].done);
            let mut projected = Projection::default();
            if !done {
                sizes.read_other_data(job)?;
                projected = projector.project(job, &sizes.input_of(job)?);
                if let JobRequest::Eval(request) = job.request()
                    && job.needs.iter().all(|&need| jobs[need].done)
                    && let Some(counted) = count(request)
                {
                    projected = projector.with_counts(projected, request, &counted);
                }
            }
            jobs.push(PlannedJob {
                name: job.title(),
                step: format!("{}.{}", job.kind().name(), job.step),
                command: job.command_line(),
                needs: job.needs.iter().map(|&need| study.jobs[need].title()).collect(),
                shards: job.shards,
                done,
                projected,
            });
        }
        Ok(Self { projected: jobs.iter().map(|job| job.projected).sum(), jobs, arrays: Vec::new() })
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The names of steps are ASCII, so their lengths are their widths.
        let width =
            self.jobs.iter().map(|job| job.step.len()).max().unwrap_or(0).max("Total".len());
        let mut row = |[step, jobs, done, tokens, cost, time]: [&dyn fmt::Display; 6]| {
            writeln!(out, "{step:width$}  {jobs:>5}  {done:>5}  {tokens:>14}  {cost:>22}  {time}")
        };
        row([&"Step", &"Jobs", &"Done", &"Tokens", &"Cost", &"Time"])?;
        let steps = self.jobs.chunk_by(|one, next| one.step == next.step);
        let steps = steps.map(|jobs| (jobs[0].step.as_str(), jobs));
        for (step, jobs) in steps.chain([("Total", &self.jobs[..])]) {
            let sum: Projection = jobs.iter().map(|job| job.projected).sum();
            let done = jobs.iter().filter(|job| job.done).count();
            let tokens = HumanCount(rough(sum.input_tokens + sum.output_tokens) as u64).to_string();
            let [low, high] = [sum.cost_range.low, sum.cost_range.high].map(dollars);
            let cost = if low == high { low } else { format!("{low} to {high}") };
            let cost = cost + if sum.lacks_prices { "+?" } else { "" };
            let time = HumanDuration(Duration::from_secs(sum.seconds.min(1e12) as u64));
            row([&step, &jobs.len(), &done, &tokens, &cost, &time])?;
        }
        writeln!(
            out,
            "These are rough projections, for one job after another on this machine's CPU."
        )?;
        if self.projected.cost_range.high > self.projected.cost {
            let expected = dollars(self.projected.cost);
            writeln!(
                out,
                "The high cost lets every reply reason up to its limit. Without reasoning, expect {expected}."
            )?;
        }
        if self.projected.lacks_prices {
            writeln!(out, "+? leaves out models on a server that have no price under [rates].")?;
        }
        Ok(())
    }
}

/// Rounds to two digits, which is more than a projection knows.
fn rough(number: f64) -> f64 {
    let unit = 10f64.powf((number.max(1.0).log10().floor() - 1.0).max(0.0));
    (number / unit).round() * unit
}
