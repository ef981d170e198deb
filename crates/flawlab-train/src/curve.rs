//! The loss curve, as a table and as a chart.

use flawlab_run::trained::Epoch;

use crate::folder::StepLog;

/// The training loss is drawn as means of steps, at most this many.
const MOST_POINTS: usize = 100;
/// The plot's left, right, top and bottom.
const BOX: [f64; 4] = [56.0, 620.0, 40.0, 316.0];
const COLOURS: [&str; 2] = ["#0072b2", "#d55e00"];

/// The log of all steps, as CSV.
pub(crate) fn table(steps: &[StepLog]) -> String {
    let row = |(number, step): (usize, &StepLog)| {
        format!("{number},{:.6},{:.4e},{:.4}\n", step.loss, step.learning_rate, step.gradient_norm)
    };
    "step,loss,learning_rate,gradient_norm\n".to_owned()
        + &(1..).zip(steps).map(row).collect::<String>()
}

/// The training and validation loss, as SVG.
pub(crate) fn chart(steps: &[StepLog], epochs: &[Epoch]) -> String {
    let together = steps.len().div_ceil(MOST_POINTS).max(1);
    let mean = |(index, part): (usize, &[StepLog])| {
        (
            index * together + part.len(),
            part.iter().map(|step| step.loss).sum::<f64>() / part.len() as f64,
        )
    };
    let training: Vec<_> = steps.chunks(together).enumerate().map(mean).collect();
    let validation: Vec<_> =
        epochs.iter().map(|epoch| (epoch.steps, epoch.validation_loss)).collect();
    let highest = training.iter().chain(&validation).map(|&(_, loss)| loss).fold(1e-3, f64::max);

    let [left, right, top, bottom] = BOX;
    let x = |step: usize| left + (right - left) * step as f64 / steps.len().max(1) as f64;
    let y = |loss: f64| bottom - (bottom - top) * loss / highest;
    let text = |x: f64, y: f64, anchor: &str, colour: &str, words: &str| {
        format!(
            r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{colour}">{words}</text>"#
        )
    };
    let mut parts = vec![
        concat!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 360" "#,
            r#"font-family="sans-serif" font-size="12">"#
        )
        .to_owned(),
        r#"<title>Loss by step</title><rect width="640" height="360" fill="white"/>"#.to_owned(),
        text(left, 22.0, "start", COLOURS[0], "Training loss"),
        text(left + 100.0, 22.0, "start", COLOURS[1], "Validation loss, after each epoch"),
        text(left.midpoint(right), bottom + 36.0, "middle", "#333", "Step"),
    ];
    for quarter in 0..=4 {
        let loss = highest * quarter as f64 / 4.0;
        let step = steps.len() * quarter / 4;
        parts.push(format!(r##"<path d="M{left} {:.1}H{right}" stroke="#ddd"/>"##, y(loss)));
        parts.push(text(left - 8.0, y(loss) + 4.0, "end", "#333", &format!("{loss:.2}")));
        parts.push(text(x(step), bottom + 18.0, "middle", "#333", &step.to_string()));
    }
    for (points, colour) in [&training, &validation].into_iter().zip(COLOURS) {
        let points: String =
            points.iter().map(|&(step, loss)| format!("{:.1},{:.1} ", x(step), y(loss))).collect();
        parts.push(format!(
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5"/>"#
        ));
    }
    for (step, loss) in validation {
        parts.push(format!(
            r#"<circle cx="{:.1}" cy="{:.1}" r="3.5" fill="{}"/>"#,
            x(step),
            y(loss),
            COLOURS[1]
        ));
    }
    parts.join("\n") + "\n</svg>\n"
}
