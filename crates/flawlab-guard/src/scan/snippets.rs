//! Findings for a terminal, each with the source lines that it is about.

use std::io::{self, Write};

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use flawlab_core::finding::{Finding, TraceStep};
use flawlab_core::printable;

/// How many characters of a source line are shown, around the finding.
const WIDTH: usize = 110;
/// Line numbers are right-aligned to this width, so that all snippets line up.
const GUTTER: usize = 6;

/// Escapes all that a terminal would obey. Tabs stay, since they move no cursor backwards.
pub(super) fn printable_line(line: &str) -> String {
    Vec::from_iter(line.split('\t').map(printable)).join("\t")
}

/// Writes each finding with its source line, the line where its pointer came from, the way that
/// its data took, and its advice. `text` is that of the file at `path`.
pub fn write_findings(
    out: &mut dyn Write,
    path: &str,
    text: &str,
    findings: &[Finding],
) -> io::Result<()> {
    let lines = Vec::from_iter(text.lines());
    for finding in findings {
        let Finding { file, line, column, message, .. } = finding;
        let path = file.as_deref().unwrap_or(path);
        let cwe = finding.cwe.map_or(String::new(), |cwe| format!("{cwe} "));
        let analyzers = analyzer_names(finding);
        // Editors and CI logs make a link of a line in this form.
        let heading = format!("{path}:{line}:{column}: {cwe}{message} [{analyzers}]");
        writeln!(out, "{}", printable(&heading))?;
        if file.is_none() {
            write_source(out, &lines, finding)?;
        }
        for (number, TraceStep { line, column, message }) in (1..).zip(&finding.trace) {
            let step = format!("{number}. {path}:{line}:{column}: {message}");
            writeln!(out, "{:GUTTER$} {}", "", printable(&step))?;
        }
        if let Some(advice) = &finding.advice {
            writeln!(out, "{:GUTTER$} = {}", "", printable(advice))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// The analyzers that reported a finding, as in `gcc, clang`.
pub fn analyzer_names(finding: &Finding) -> String {
    let names = std::iter::once(&finding.analyzer).chain(&finding.also);
    Vec::from_iter(names.map(String::as_str)).join(", ")
}

fn write_source(out: &mut dyn Write, lines: &[&str], finding: &Finding) -> io::Result<()> {
    let line_at = |number: u32| lines.get((number as usize).checked_sub(1)?);
    if let Some(number) = finding.origin.filter(|&origin| origin != finding.line)
        && let Some(line) = line_at(number)
    {
        let code: String = line.chars().take(WIDTH).collect();
        let code = printable_line(code.trim_end());
        let span = code.len() - code.trim_start().len()..code.len();
        let label = AnnotationKind::Context.span(span).label("it comes from here");
        write_snippet(out, number, Snippet::source(code).annotation(label))?;
    }
    if let Some(line) = line_at(finding.line) {
        let column = finding.column.saturating_sub(1) as usize;
        let skipped = if column < WIDTH { 0 } else { column - WIDTH / 2 };
        let mut shown = line.trim_end().chars().skip(skipped).take(WIDTH);
        let before = printable_line(&String::from_iter(shown.by_ref().take(column - skipped)));
        let after = printable_line(&String::from_iter(shown));
        let caret = AnnotationKind::Primary.span(before.len()..before.len());
        write_snippet(out, finding.line, Snippet::source(before + &after).annotation(caret))?;
    }
    Ok(())
}

fn write_snippet(
    out: &mut dyn Write,
    number: u32,
    snippet: Snippet<'_, Annotation<'_>>,
) -> io::Result<()> {
    let group = Group::with_level(Level::WARNING).element(snippet.line_start(number as usize));
    let rendered = Renderer::plain().render(&[group]);
    let indent = GUTTER.saturating_sub(number.to_string().len());
    // The renderer starts with a row that holds only the gutter.
    for row in rendered.lines().filter(|row| row.trim() != "|") {
        writeln!(out, "{:indent$}{row}", "")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, line: u32, column: u32, origin: Option<u32>) -> String {
        let (message, analyzer) = ("a fault".to_owned(), "gcc".to_owned());
        let finding = Finding { line, column, origin, message, analyzer, ..Finding::default() };
        let mut out = Vec::new();
        write_findings(&mut out, "a.c", text, &[finding]).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn the_caret_stands_under_its_character_and_the_origin_is_labelled() {
        let expected = [
            "a.c:2:11: a fault [gcc]",
            "     1 |     p = get();",
            "       |     ---------- it comes from here",
            "     2 |     /* 長さ */ *p = 1;",
            "       |                ^",
            "",
        ];
        let out = shown("\tp = get();\r\n\t/* 長さ */ *p = 1;\r\n", 2, 11, Some(1));
        assert_eq!(Vec::from_iter(out.lines()), expected);
    }

    #[test]
    fn source_cannot_control_the_terminal() {
        let line = "\x1b[2J\u{9b}2J\x07\x08\r\u{202e} f();\n";
        let out = shown(&line.repeat(2), 2, 13, Some(1));
        assert!(out.is_ascii() && out.contains("f();"), "{out}");
        assert!(!out.contains(|letter: char| letter.is_control() && letter != '\n'), "{out:?}");
    }

    #[test]
    fn long_lines_and_places_outside_the_text_give_short_output() {
        for filler in ["x", "é", "長", "\t", " ", "\x1b", "\u{301}", "a\u{200d}"] {
            let text = format!("{0}here{0}\n\n", filler.repeat(5000));
            let column = 5000 * filler.chars().count() as u32 + 1;
            assert!(shown(&text, 1, column, None).contains("here"), "{filler:?}");
            for (line, column) in [(1, 0), (1, 100), (1, column), (1, u32::MAX), (2, 7), (9, 1)] {
                for origin in [0, 1, 2] {
                    let out = shown(&text, line, column, Some(origin));
                    assert!(out.lines().all(|row| row.chars().count() < 250), "{out}");
                }
            }
        }
    }
}
