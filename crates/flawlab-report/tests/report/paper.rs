//! The table, the methods and the figures of a paper.

use flawlab_core::Task;
use flawlab_report::{Content, FigureFormat, Format};
use flawlab_run::Run;

use crate::page::study::{self, HOSTILE, Study};
use crate::text::written;

fn of_metrics(metrics: &[&str]) -> Content {
    Content { metrics: metrics.iter().map(|&name| name.into()).collect(), ..Content::default() }
}

fn two_models(data: &str) -> Run {
    Study::new(data, 80, &[Task::Detect]).model("good", 0.8).model("poor", 0.0).run
}

#[test]
fn the_best_is_bold_and_any_chosen_metric_is_tested() {
    let latex = written(
        Format::Latex,
        &of_metrics(&["recall", "net", "flag_rate"]),
        &[two_models("pairvul")],
    );
    assert_eq!(latex.matches("\\begin{tabular}").count(), 1);
    assert!(
        latex.contains("\\begin{table}[t]")
            && latex.contains("Model & Recall & Net & Flag rate \\\\")
    );
    assert!(latex.contains("Detection on pairvul (n = 160 in 80 groups)"), "{latex}");
    let marks = |name: &str, mark: &str| {
        let row = latex.lines().find(|line| line.starts_with(name)).unwrap();
        Vec::from_iter(row.split('&').skip(1).map(|cell| cell.contains(mark)))
    };
    assert_eq!(marks("{good}", "textbf"), [false, true, false]);
    assert_eq!(marks("{\\textit{Flag everything}}", "textbf"), [true, false, false]);
    assert_eq!(marks("{poor}", "dagger"), [true, true, false]);
    assert_eq!(marks("{good}", "dagger"), [false; 3]);
}

#[test]
fn data_sets_are_groups_of_columns_and_a_missing_result_is_a_dash() {
    let runs =
        [two_models("alpha"), Study::new("beta", 40, &[Task::Detect]).model("poor", 0.0).run];
    let markdown = written(Format::Markdown, &of_metrics(&["f1"]), &runs);
    assert!(markdown.starts_with("| Model | alpha: F1 | beta: F1 |\n"), "{markdown}");
    assert!(markdown.lines().any(|row| row.starts_with("| good | **0.") && row.ends_with("| – |")));
    let latex = written(Format::Latex, &Content::default(), &runs);
    assert!(
        latex.contains("\\begin{table*}") && latex.contains("\\multicolumn{3}{c}{beta}"),
        "{latex}"
    );
}

#[test]
fn exactly_the_cited_works_have_an_entry() {
    let (runs, content) = ([two_models("pairvul")], of_metrics(&["mcc"]));
    let bibtex = written(Format::Bibtex, &content, &runs);
    let keys = Vec::from_iter(
        bibtex.lines().filter_map(|it| it.strip_prefix('@')?.split(['{', ',']).nth(1)),
    );
    assert_eq!(keys, ["du2024vulrag", "matthews1975mcc", "efron1979bootstrap", "holm1979multiple"]);
    let latex = written(Format::Latex, &content, &runs);
    assert_eq!(latex.matches("\\cite{").count(), keys.len());
    assert!(keys.iter().all(|key| latex.contains(&format!("\\cite{{{key}}}"))));
}

#[test]
fn names_stay_text_in_latex() {
    let name = "50% \\input{x} & $_";
    let mut run = two_models("alpha");
    run.manifest.names.insert("good".into(), name.into());
    run.manifest.warnings.push(flawlab_run::Warning::general("One.\n\\input{x}"));
    let latex = written(Format::Latex, &Content::default(), &[run]);
    assert!(latex.contains("{50\\% \\textbackslash{}input\\{x\\} \\& \\$\\_} &"), "{latex}");
    assert!(latex.lines().all(|line| line.starts_with('%') || !line.contains("\\input")));
}

fn figure(name: &str, format: FigureFormat, runs: &[Run]) -> Vec<u8> {
    let (mut bytes, report) = (Vec::new(), flawlab_score::score(runs, 200));
    let content = Content { figure: Some(name.into()), ..Content::default() };
    flawlab_report::write(Format::Figure(format), &content, &report, runs, &mut bytes).unwrap();
    bytes
}

#[test]
fn every_chart_of_a_small_study_fits_a_column_in_legible_text() {
    let runs = study::everything();
    let report = flawlab_score::score(&runs, 200);
    let choose = |name: &str| Content { figure: Some(name.into()), ..Content::default() };
    let error = choose("none").check(&report, Format::Text).unwrap_err().to_string();
    let names = Vec::from_iter(error.split_once("it has ").unwrap().1.split(", "));
    assert!(names.len() > 30 && names.contains(&"top-k-accuracy"), "{names:?}");
    let ambiguous = choose("detector-map").check(&report, Format::Text).unwrap_err().to_string();
    assert!(ambiguous.ends_with("detector-map-alpha, detector-map-beta"), "{ambiguous}");
    for name in names {
        let mut svg = Vec::new();
        flawlab_report::write(
            Format::Figure(FigureFormat::Svg),
            &choose(name),
            &report,
            &runs,
            &mut svg,
        )
        .unwrap();
        let svg = String::from_utf8(svg).unwrap();
        let numbers = |key: &str, end: &str| -> Vec<f64> {
            svg.split(key)
                .skip(1)
                .map(|rest| rest.split(end).next().unwrap().parse().unwrap())
                .collect()
        };
        let pixels = numbers("viewBox='0 0 ", " ")[0];
        let smallest = numbers("font-size='", "'").into_iter().fold(f64::INFINITY, f64::min);
        assert!(
            smallest * 241.0 / pixels > 6.0,
            "{name} is {pixels} wide, with text of {smallest}"
        );
    }
}

#[test]
fn a_pdf_holds_real_text_and_a_png_is_fit_for_print() {
    let runs = [two_models("alpha")];
    let pdf =
        String::from_utf8_lossy(&figure("Detector map", FigureFormat::Pdf, &runs)).into_owned();
    assert!(pdf.starts_with("%PDF") && pdf.contains("/ToUnicode") && pdf.contains("/FontFile2"));
    assert!(pdf.contains("/MediaBox [0 0 240 "));
    let png = figure("differences-in-net", FigureFormat::Png, &runs);
    assert_eq!(
        (&png[1..4], u32::from_be_bytes(png[16..20].try_into().unwrap())),
        (&b"PNG"[..], 2000)
    );
}

#[test]
fn hostile_names_stay_text_in_a_figure() {
    let svg =
        String::from_utf8(figure("detector-map", FigureFormat::Svg, &study::hostile())).unwrap();
    assert!(HOSTILE.contains("<img") && !svg.contains("<img") && svg.contains("&lt;img"));
    assert!(figure("detector-map", FigureFormat::Pdf, &study::hostile()).starts_with(b"%PDF"));
}
