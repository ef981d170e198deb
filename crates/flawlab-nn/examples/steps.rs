//! Times training steps for `benchmarks/training.py`: `steps JOB.json RESULT.json`.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use flawlab_core::Cancel;
use flawlab_core::trained::Pace;
use flawlab_core::trained::Settings;
use flawlab_nn::{Base, Lesson, LocalOptions, Source, Student, Truth};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Job {
    model: PathBuf,
    settings: Settings,
    /// Each function, and whether it is vulnerable.
    samples: Vec<(String, bool)>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, job, result] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: steps JOB.json RESULT.json".into());
    };
    let Job { model, settings, samples } = serde_json::from_slice(&fs_err::read(job)?)?;
    let base = Base::open(&Source::Folder(model), &LocalOptions::default())?;
    let student = Student::new(base, &settings)?;
    let lesson = |&(ref code, vulnerable): &(String, bool)| {
        student.lesson(code, Truth::Verdict { vulnerable, fix: None })
    };
    let lessons = samples.iter().map(lesson).collect::<Result<Vec<_>, _>>()?;
    let mut learner = student.load(lessons.iter(), false)?;

    let mut seconds = Vec::new();
    for (number, batch) in (1..).zip(lessons.chunks(settings.batch_size as usize)) {
        let pace = Pace { number, rate: settings.learning_rate, class_weights: &[] };
        let started = Instant::now();
        learner.step(&[batch.iter().collect()], &pace, &Cancel::default())?;
        seconds.push(started.elapsed().as_secs_f64());
    }
    let tokens: usize = lessons.iter().map(Lesson::tokens).sum();
    let found = json!({"seconds": seconds, "tokens": tokens, "trained": learner.trained_numbers()});
    Ok(fs_err::write(result, found.to_string())?)
}
