//! One figure to a row, for spreadsheets and plotting.

use std::io::{self, Write};

use flawlab_score::{AtSite, Metrics, Report, Scored, Steer};

use crate::probed::site_name;

#[rustfmt::skip]
const HEADER: [&str; 13] =
    ["task", "data", "model", "variant", "baseline", "by", "slice", "metric", "value", "low", "high", "n", "of"];

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut rows = vec![HEADER.map(str::to_owned).to_vec()];
    for result in &report.results {
        let whole = [("", "", &result.metrics, &result.baselines)];
        let slices = result.breakdowns.iter().flat_map(|(by, slices)| {
            slices
                .iter()
                .map(move |slice| (by, slice.name.as_str(), &slice.metrics, &slice.baselines))
        });
        for (by, slice, metrics, baselines) in whole.into_iter().chain(slices) {
            for (baseline, metrics) in [("", metrics)].into_iter().chain(baselines.iter()) {
                rows.extend(figures(result, [baseline, by, slice], metrics));
            }
        }
        let asked = (result.n * result.repeats as usize).to_string();
        for (outcome, count) in &result.outcomes {
            let count =
                [outcome.name(), &count.to_string(), "", "", &asked, "answers"].map(str::to_owned);
            rows.push([&place(result, ["", "outcome", ""])[..], &count].concat());
        }
    }
    for probed in &report.probes {
        let Some(result) = report.ways(probed).pop() else { continue };
        for AtSite { site, metrics } in &probed.layers {
            rows.extend(figures(result, ["", "layer", &site_name(*site)], metrics));
        }
        for Steer { direction, strength, metrics, .. } in &probed.steering {
            rows.extend(figures(
                result,
                ["", "steering", &format!("{direction} at {strength}")],
                metrics,
            ));
        }
    }
    // In memory first, so that a closed pipe or a full disk arrives as the error that it is.
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    rows.iter().try_for_each(|row| writer.write_record(row))?;
    out.write_all(&writer.into_inner().map_err(|cause| cause.into_error())?)
}

fn place(result: &Scored, within: [&str; 3]) -> Vec<String> {
    let names = [
        result.task.name(),
        &result.data,
        &result.model,
        result.variant.as_deref().unwrap_or_default(),
    ];
    names.into_iter().chain(within).map(flawlab_core::spreadsheet_text).collect()
}

fn figures(result: &Scored, within: [&str; 3], metrics: &Metrics) -> Vec<Vec<String>> {
    let row = |(metric, estimate): (&str, &flawlab_score::Estimate)| {
        let mut row = place(result, within);
        row.push(metric.to_owned());
        row.extend(
            [estimate.value, estimate.low, estimate.high]
                .map(|value| value.map_or_else(String::new, |value| value.to_string())),
        );
        row.extend([estimate.n.to_string(), estimate.of.to_owned()]);
        row
    };
    metrics.iter().map(row).collect()
}
