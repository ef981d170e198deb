//! Severity, macro-averaged over the ratings.

use flawlab_core::run::{Case, Missing};
use flawlab_core::{Answer, Severity, Task};

use super::{Confusion, Scoring};
use crate::frame::View;
use crate::sheet::{Figure, Formula, Sheet, ratio};

const CLASSES: usize = Severity::ALL.len();
/// Three runs of one column for each rating.
const TRUE: usize = 0;
const SAID: usize = CLASSES;
const RIGHT: usize = 2 * CLASSES;

pub struct Assess;

#[derive(Debug, Clone, Copy)]
pub struct Rating {
    truth: Option<Severity>,
    said: Option<Severity>,
}

impl Scoring for Assess {
    const TASK: Task = Task::Assess;
    const COMPARED: &'static [&'static str] = &["accuracy", "f1"];
    const SHARE_RIGHT: Option<&'static str> = Some("accuracy");
    const RIVALS: &'static [&'static str] = &["f1", "accuracy"];

    type Mark = Rating;

    fn mark(case: &Case, answer: &Answer) -> Option<Rating> {
        Some(Rating { truth: case.sample.rating(), said: Some(answer.severity?) })
    }

    fn blank(case: &Case, missing: Missing) -> Rating {
        Rating {
            truth: case.sample.rating(),
            said: (missing == Missing::Safe).then_some(Severity::Low),
        }
    }

    fn sheet(view: &View<'_, Rating>) -> Sheet {
        counts(view, |totals| figures(totals.sums))
    }

    fn control(view: &View<'_, Rating>) -> Sheet {
        counts(view, |totals| {
            let mut sums = totals.sums.to_vec();
            let samples = sums[TRUE..SAID].iter().sum();
            for class in 0..CLASSES {
                sums[RIGHT + class] =
                    ratio(sums[TRUE + class] * sums[SAID + class], samples).unwrap_or(0.0);
            }
            figures(&sums)
        })
    }

    fn is_right(mark: &Rating) -> Option<bool> {
        Some(mark.said == mark.truth)
    }

    fn class(mark: &Rating) -> Option<&'static str> {
        mark.said.map(Severity::name)
    }
}

fn counts(view: &View<'_, Rating>, formula: Formula) -> Sheet {
    let mut sheet = Sheet::new(3 * CLASSES, formula);
    for (group, &Rating { truth, said }) in view.grouped() {
        for (run, rating) in [(TRUE, truth), (SAID, said), (RIGHT, said.filter(|_| said == truth))]
        {
            if let Some(rating) = rating {
                sheet.add(run + rating as usize, group, 1.0);
            }
        }
    }
    sheet
}

/// As scikit-learn: the mean is over the ratings that are true or predicted at least once, and a
/// rating that is never predicted has precision zero.
fn figures(sums: &[f64]) -> Vec<Figure> {
    let samples = (sums[TRUE..SAID].iter().sum(), "samples");
    let table = |class| {
        Confusion::from_margins(
            sums[RIGHT + class],
            sums[TRUE + class],
            sums[SAID + class],
            samples.0,
        )
    };
    let tables: Vec<_> = (0..CLASSES).map(table).filter(|table| table.f1().is_some()).collect();
    let mean = |name, metric: fn(Confusion) -> Option<f64>| {
        let sum = tables.iter().map(|&table| metric(table).unwrap_or(0.0)).sum();
        Figure::new(name, ratio(sum, tables.len() as f64), samples)
    };
    vec![
        mean("f1", Confusion::f1),
        mean("precision", |table| ratio(table.hits, table.flagged())),
        mean("recall", |table| ratio(table.hits, table.flawed())),
        Figure::share("accuracy", sums[RIGHT..].iter().sum(), samples),
    ]
}
