//! The report in a terminal.

use flawlab_core::Task;
use flawlab_report::{Content, Format};
use flawlab_run::{Run, Warning};
use unicode_width::UnicodeWidthStr;

use crate::page::study::{Study, flagged};

pub fn written(format: Format, content: &Content, runs: &[Run]) -> String {
    let (mut text, report) =
        (Vec::new(), flawlab_score::score_comparing(runs, 200, &content.metrics));
    flawlab_report::write(format, content, &report, runs, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn brief(runs: &[Run]) -> String {
    written(Format::Text, &Content::default(), runs)
}

#[test]
fn a_wide_character_takes_the_room_of_two_narrow_ones() {
    let table = |name| {
        let text = brief(&[Study::new("alpha", 20, &[Task::Detect])
            .detector(name, |_| flagged(true))
            .run]);
        Vec::from_iter(text.lines().take_while(|line| !line.is_empty()).map(String::from))
            .join("\n")
    };
    let wide = table("模型").replace("模型", "wide");
    assert!(wide.contains("\n  wide "), "{wide}");
    assert_eq!(wide, table("wide"));
}

#[test]
fn four_models_fit_a_screen_on_every_task_however_much_there_is_to_warn_of() {
    for task in Task::STANDARD {
        let add = |study: Study, n: u32| {
            study.model(&format!("hf:Lab/A-Model-With-A-Rather-Long-Name-{n}B"), f64::from(n) / 5.0)
        };
        let mut run = (1..=4).fold(Study::new("alpha", 20, &[task]), add).run;
        let warning =
            |n| Warning::on(task, format!("Number {n} is {}. It goes on.", "very ".repeat(25)));
        run.manifest.warnings.extend((0..9).map(warning));
        let runs = [run];
        let text = brief(&runs);
        assert!(
            text.lines().count() <= 30 && text.lines().all(|line| line.width() <= 100),
            "{text}"
        );
        assert!(text.contains("(best baseline)") && text.contains("- --full shows "), "{text}");
        let full = written(Format::Text, &Content { is_full: true, ..Content::default() }, &runs);
        assert!(full.contains("Number 8 is very"));
    }
}

#[test]
fn the_verdict_names_the_one_model_that_is_better() {
    let study = Study::new("alpha", 80, &[Task::Detect]).model("good", 0.8).model("poor", 0.0);
    let text = brief(&[study.model("worse", 0.0).run]);
    assert!(text.contains("Only good clearly beats a detector that ignores the patch."), "{text}");
    let row = |name| text.lines().find(|line| line.starts_with(name)).unwrap();
    assert!(!row("  good ").contains('†') && row("  poor ").contains('†'), "{text}");
}
