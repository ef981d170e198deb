//! How far two sets of labels agree.

use std::fmt;

use flawlab_core::seed;
use flawlab_score::stats::{quantile, unseen_share};
use flawlab_score::{DEFAULT_RESAMPLES, Estimate};
use rand::RngExt;
use serde::Serialize;
use serde_json::Value;

/// A cell of outside labels that holds neither a label nor the lack of one.
#[derive(Debug, thiserror::Error)]
#[error("{cell} is no label: expected 1, 0, confirmed, corrected, undecided or nothing")]
pub struct NotALabel {
    cell: Value,
}

/// The label in a cell, where `true` is vulnerable. It is `None` if the reviewer gave no opinion.
pub fn read_opinion(cell: &Value) -> Result<Option<bool>, NotALabel> {
    let text = cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
    match text.trim().to_lowercase().as_str() {
        "1" | "1.0" | "true" | "yes" | "vulnerable" | "confirmed" => Ok(Some(true)),
        "0" | "0.0" | "false" | "no" | "safe" | "corrected" => Ok(Some(false)),
        "" | "null" | "?" | "unsure" | "undecided" | "not_measured" => Ok(None),
        _ => Err(NotALabel { cell: cell.clone() }),
    }
}

/// How far our labels agree with outside ones.
#[derive(Debug, Serialize)]
pub struct Agreement {
    /// The number of rows on which both have an opinion.
    pub compared: u64,
    /// The number of rows on which one has none.
    pub undecided: u64,
    /// The counts, with our label by row and theirs by column, and safe first.
    pub table: [[u64; 2]; 2],
    /// The share of all our labels that theirs support.
    pub support: Estimate,
    pub support_vulnerable: Estimate,
    pub support_safe: Estimate,
    /// The support that unrelated labels with the same rates would give.
    pub chance: Option<f64>,
    /// Cohen's κ, with a bootstrap interval.
    pub kappa: Estimate,
}

fn tabulate(pairs: impl Iterator<Item = [bool; 2]>) -> [[u64; 2]; 2] {
    let mut table = [[0; 2]; 2];
    for [ours, theirs] in pairs {
        table[usize::from(ours)][usize::from(theirs)] += 1;
    }
    table
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

/// The agreement that chance would give, and Cohen's κ.
fn chance_and_kappa(table: [[u64; 2]; 2]) -> (Option<f64>, Option<f64>) {
    let [[a, b], [c, d]] = table.map(|row| row.map(|count| count as f64));
    let all = a + b + c + d;
    let chance = ((a + b) * (a + c) + (c + d) * (b + d)) / (all * all);
    (finite(chance), finite(((a + d) / all - chance) / (1.0 - chance)))
}

/// A share with Wilson's interval, which is not empty where all agree.
fn share(hits: u64, n: u64) -> Estimate {
    let (z, count) = (1.959_964_f64, n as f64);
    let value = finite(hits as f64 / count);
    let end = |side: f64| {
        let spread = |p: f64| z * (p * (1.0 - p) / count + z * z / (4.0 * count * count)).sqrt();
        value.map(|p| {
            ((p + z * z / (2.0 * count) + side * spread(p)) / (1.0 + z * z / count)).clamp(0.0, 1.0)
        })
    };
    Estimate { value, low: end(-1.0), high: end(1.0), n, of: "labels" }
}

impl Agreement {
    /// Each row has our label and theirs.
    pub fn of(rows: &[[Option<bool>; 2]], seed: u64) -> Self {
        let pairs: Vec<_> =
            rows.iter().filter_map(|[ours, theirs]| Some([(*ours)?, (*theirs)?])).collect();
        let table @ [[a, b], [c, d]] = tabulate(pairs.iter().copied());
        let compared = pairs.len() as u64;
        let (chance, kappa) = chance_and_kappa(table);
        let mut stream = seed::stream(seed, &["kappa"]);
        let mut kappas = Vec::new();
        for _ in 0..DEFAULT_RESAMPLES {
            let resample = (0..pairs.len()).map(|_| pairs[stream.random_range(0..pairs.len())]);
            let (_, kappa) = chance_and_kappa(tabulate(resample));
            kappas.extend(kappa);
        }
        kappas.sort_by(f64::total_cmp);
        let interval = quantile(&kappas, 0.025).zip(quantile(&kappas, 0.975));
        // Where every resample gives one value, the interval allows for rows that went unseen.
        let widened = |(low, high): (f64, f64)| {
            let unseen = if high - low < 1e-9 { unseen_share(compared as f64) } else { 0.0 };
            (low + unseen * (-1.0 - low), high + unseen * (1.0 - high))
        };
        let (low, high) = interval.map(widened).unzip();
        Self {
            compared,
            undecided: rows.len() as u64 - compared,
            table,
            support: share(a + d, compared),
            support_vulnerable: share(d, c + d),
            support_safe: share(a, a + b),
            chance,
            kappa: Estimate { value: kappa, low, high, n: compared, of: "labels" },
        }
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "{} rows compared, and {} on which one side has no opinion\n",
            self.compared, self.undecided
        )?;
        let figure = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.2}"));
        for (name, Estimate { value, low, high, n, .. }) in [
            ("Support", self.support),
            ("  of vulnerable", self.support_vulnerable),
            ("  of safe", self.support_safe),
            ("Cohen's κ", self.kappa),
        ] {
            writeln!(
                out,
                "{name:<17}{} [{}, {}]  n = {n}",
                figure(value),
                figure(low),
                figure(high)
            )?;
        }
        writeln!(
            out,
            "\nUnrelated labels at the same rates would get a support of {}, and a κ of 0.",
            figure(self.chance)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kappa_and_support_equal_figures_worked_by_formula() {
        let cells =
            [(20, [true, true]), (5, [true, false]), (10, [false, true]), (15, [false, false])];
        let mut rows: Vec<_> =
            cells.iter().flat_map(|(count, pair)| vec![pair.map(Some); *count]).collect();
        rows.push([Some(true), None]);
        let found = Agreement::of(&rows, 0);
        let figures = [
            found.kappa.value,
            found.chance,
            found.support_vulnerable.value,
            found.support.low,
            found.support.high,
        ];
        assert_eq!(
            figures.map(|value| (value.unwrap() * 1000.0).round()),
            [400.0, 500.0, 800.0, 562.0, 809.0]
        );
        assert!(
            found.kappa.low < Some(0.25) && found.kappa.high > Some(0.55) && found.undecided == 1
        );
        assert_eq!(Agreement::of(&[[Some(true); 2]], 0).kappa.value, None);
        let alike = Agreement::of(&[[Some(true); 2], [Some(false); 2]].repeat(15), 0).kappa;
        assert_eq!(
            (alike.low.map(|low| (100.0 * low).round()), alike.high),
            (Some(77.0), Some(1.0))
        );
    }
}
