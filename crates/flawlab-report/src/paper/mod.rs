//! What a paper needs of a report: one table, a paragraph on the methods, and their references.

mod latex;
mod methods;
mod references;
mod table;

use std::io::{self, Write};

use flawlab_run::Run;
use flawlab_score::{Report, number};

use self::methods::Methods;
use self::table::{Cell, Table};
use crate::document::uncertainty;
use crate::markdown::{escape, write_row};
use crate::ranking::WORSE;
use crate::short_names::Titles;

fn parts(report: &Report, runs: &[Run], metrics: &[String]) -> (Table, Methods) {
    let titles = Titles::new(report);
    let table = Table::of(report, metrics, &titles);
    let methods = Methods::of(report, runs, &table, &titles);
    (table, methods)
}

/// Only the table is typeset. The rest is in comments, since it belongs elsewhere in a paper.
pub fn write_latex(
    report: &Report,
    runs: &[Run],
    metrics: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    let (table, methods) = parts(report, runs, metrics);
    writeln!(out, "% This table needs \\usepackage{{booktabs,graphicx}}.")?;
    let warnings = report.warnings.iter().map(|warning| format!("Warning: {}", warning.text));
    warnings.into_iter().try_for_each(|warning| latex::write_comment(&warning, out))?;
    latex::write(&table, out)?;

    writeln!(out, "\n% Methods")?;
    let cite = |keys: &[&str]| format!("~\\cite{{{}}}", keys.join(","));
    latex::write_comment(&methods.paragraph(crate::latex::escape, cite), out)?;
    writeln!(out, "\n% References, which -o FILE.bib writes as a file")?;
    methods
        .bibtex()
        .lines()
        .try_for_each(|line| writeln!(out, "{}", format!("% {line}").trim_end()))
}

pub fn write_markdown(
    report: &Report,
    runs: &[Run],
    metrics: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    let (table, methods) = parts(report, runs, metrics);
    let heads = table.groups.iter().flat_map(|group| {
        group.metrics.iter().map(|metric| match group.title.as_str() {
            "" => escape(&table::heading(metric)),
            title => escape(&format!("{title}: {}", metric.label)),
        })
    });
    let heads = Vec::from_iter(heads);
    write_row(["Model".to_owned()].into_iter().chain(heads.iter().cloned()), out)?;
    write_row([":--".to_owned()].into_iter().chain(heads.iter().map(|_| "--:".to_owned())), out)?;
    for row in &table.rows {
        let name =
            if row.is_baseline { format!("*{}*", escape(&row.name)) } else { escape(&row.name) };
        write_row([name].into_iter().chain(row.cells.iter().flatten().map(markdown_cell)), out)?;
    }
    writeln!(out, "\n{}", escape(&table.caption))?;
    if !report.warnings.is_empty() {
        writeln!(out, "\n**Warnings**\n")?;
        report
            .warnings
            .iter()
            .try_for_each(|warning| writeln!(out, "- {}", escape(&warning.text)))?;
    }
    let cite = |keys: &[&str]| format!(" [@{}]", keys.join("; @"));
    writeln!(out, "\n**Methods.** {}", methods.paragraph(escape, cite))?;
    writeln!(out, "\n```bibtex\n{}```", methods.bibtex())
}

fn markdown_cell(cell: &Option<Cell>) -> String {
    let Some(Cell { score, is_best, is_worse }) = cell else { return "–".to_owned() };
    let (bold, mark) = (if *is_best { "**" } else { "" }, if *is_worse { WORSE } else { "" });
    format!("{bold}{}{bold}{mark} {}", number(score.value()), uncertainty(*score))
        .trim_end()
        .to_owned()
}

pub fn write_bibtex(
    report: &Report,
    runs: &[Run],
    metrics: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    out.write_all(parts(report, runs, metrics).1.bibtex().as_bytes())
}
