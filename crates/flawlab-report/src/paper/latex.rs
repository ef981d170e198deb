//! The table in booktabs, laid out to fit a two-column paper.

use std::io::{self, Write};
use std::ops::Range;

use flawlab_core::{printable, seed};
use flawlab_score::number;
use unicode_width::UnicodeWidthStr;

use super::table::{Cell, Row, Table, heading};
use crate::document::uncertainty;
use crate::latex::escape;

/// The narrower of IEEE's and ACM's widths, in points.
const COLUMN_WIDTH: f64 = 241.0;
const PAGE_WIDTH: f64 = 506.0;
/// The mean width of a letter in `\footnotesize`, and of a sign of an interval in `\scriptsize`.
const LETTER: f64 = 4.0;
const SMALL_SIGN: f64 = 3.0;
/// The space between two columns, which is twice the `\tabcolsep` that the table sets.
const GAP: f64 = 6.0;

/// Some neighbouring columns of one group.
struct Piece {
    group: usize,
    metrics: Range<usize>,
    width: f64,
}

/// A table that is too wide for a column spans the page, and one that is too wide for that goes on in
/// further bands of rows. Only if the widths were misjudged is it scaled down.
pub fn write(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let names = LETTER * table.rows.iter().map(|row| row.name.width()).max().unwrap_or(0) as f64;
    let bands = bands(table, PAGE_WIDTH - names);
    let width = |band: &[Piece]| names + band.iter().map(|piece| piece.width).sum::<f64>();
    let fits_column = bands.len() < 2 && bands.iter().all(|band| width(band) <= COLUMN_WIDTH);
    let float = if fits_column { "table" } else { "table*" };
    let columns = |band: &Vec<Piece>| band.iter().map(|piece| piece.metrics.len()).sum::<usize>();
    let most_columns = bands.iter().map(columns).max().unwrap_or(0);

    writeln!(out, "\\begin{{{float}}}[t]\n\\centering\n\\caption{{{}}}", escape(&table.caption))?;
    writeln!(out, "\\label{{tab:{}}}", label(table))?;
    writeln!(out, "\\footnotesize\\setlength{{\\tabcolsep}}{{{}pt}}", GAP / 2.0)?;
    writeln!(out, "\\sbox0{{\\begin{{tabular}}{{@{{}}l{}@{{}}}}", "c".repeat(most_columns))?;
    for (position, band) in bands.iter().enumerate() {
        writeln!(
            out,
            "{}",
            if position == 0 { "\\toprule" } else { "\\midrule[\\heavyrulewidth]" }
        )?;
        write_band(table, band, out)?;
    }
    writeln!(out, "\\bottomrule\n\\end{{tabular}}}}")?;
    writeln!(
        out,
        "\\ifdim\\wd0>\\linewidth\\resizebox{{\\linewidth}}{{!}}{{\\usebox0}}\\else\\usebox0\\fi"
    )?;
    writeln!(out, "\\end{{{float}}}")
}

/// A label that two different tables of one paper do not share, and that stays when their scores move.
fn label(table: &Table) -> String {
    let subject = table.caption.split(" (n = ").next().unwrap_or_default();
    let heads = table
        .groups
        .iter()
        .flat_map(|it| it.metrics.iter().map(|metric| metric.name).chain([&*it.title]));
    format!("{}-{}", crate::html::slug(subject), &seed::hash(heads)[..4])
}

pub fn write_comment(text: &str, out: &mut dyn Write) -> io::Result<()> {
    let layout = textwrap::Options::new(100)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    writeln!(
        out,
        "{}",
        textwrap::fill(&printable(text), layout.initial_indent("% ").subsequent_indent("% "))
    )
}

/// Divides the columns into bands of at most `room` points. Only a group that no band holds is split.
fn bands(table: &Table, room: f64) -> Vec<Vec<Piece>> {
    let mut pieces: Vec<Piece> = Vec::new();
    for (group, heads) in table.groups.iter().enumerate() {
        for metric in 0..heads.metrics.len() {
            let width = column_width(table, group, metric);
            match pieces.last_mut().filter(|last| last.group == group && last.width + width <= room)
            {
                Some(last) => (last.metrics.end, last.width) = (metric + 1, last.width + width),
                None => pieces.push(Piece { group, metrics: metric..metric + 1, width }),
            }
        }
    }
    let mut bands: Vec<Vec<Piece>> = Vec::new();
    for mut piece in pieces {
        piece.width =
            piece.width.max(GAP + LETTER * table.groups[piece.group].title.width() as f64);
        let has_room = |band: &&mut Vec<Piece>| {
            band.iter().map(|it| it.width).sum::<f64>() + piece.width <= room
        };
        match bands.last_mut().filter(has_room) {
            Some(band) => band.push(piece),
            None => bands.push(vec![piece]),
        }
    }
    bands
}

fn column_width(table: &Table, group: usize, metric: usize) -> f64 {
    let cells = table.rows.iter().filter_map(|row| row.cells[group][metric]);
    let signs = cells.map(|cell| uncertainty(cell.score).width()).max().unwrap_or(0);
    let head = head_lines(&heading(table.groups[group].metrics[metric]));
    let letters = head.iter().map(|line| line.width()).chain(["-0.000*".len()]).max().unwrap_or(0);
    GAP + f64::max(SMALL_SIGN * signs as f64, LETTER * letters as f64)
}

/// A long head is broken, so that it does not widen its column.
fn head_lines(head: &str) -> Vec<String> {
    let layout = textwrap::Options::new(12).break_words(false);
    textwrap::wrap(head, layout).into_iter().map(String::from).collect()
}

fn write_band(table: &Table, band: &[Piece], out: &mut dyn Write) -> io::Result<()> {
    if table.groups.iter().any(|group| !group.title.is_empty()) {
        let (mut titles, mut rules, mut first) = (Vec::new(), String::new(), 2);
        for Piece { group, metrics, .. } in band {
            let title = escape(&table.groups[*group].title);
            titles.push(format!("\\multicolumn{{{}}}{{c}}{{{title}}}", metrics.len()));
            rules += &format!("\\cmidrule(l){{{first}-{}}}", first + metrics.len() - 1);
            first += metrics.len();
        }
        writeln!(out, " & {} \\\\\n{rules}", titles.join(" & "))?;
    }
    let metrics =
        band.iter().flat_map(|piece| &table.groups[piece.group].metrics[piece.metrics.clone()]);
    let head = |metric| match &Vec::from_iter(
        head_lines(&heading(metric)).iter().map(|it| escape(it)),
    )[..]
    {
        [only] => only.clone(),
        lines => format!("\\shortstack{{{}}}", lines.join("\\\\")),
    };
    writeln!(
        out,
        "Model & {} \\\\",
        Vec::from_iter(metrics.map(|&metric| head(metric))).join(" & ")
    )?;

    let mut section = None;
    for row in &table.rows {
        let cells = band.iter().flat_map(|piece| &row.cells[piece.group][piece.metrics.clone()]);
        let cells = Vec::from_iter(cells.copied());
        if cells.iter().any(Option::is_some) {
            let is_new_section = section.replace(row.is_baseline) != Some(row.is_baseline);
            writeln!(
                out,
                "{}",
                if is_new_section { "\\midrule" } else { "\\addlinespace[1.5pt]" }
            )?;
            write_row(row, &cells, out)?;
        }
    }
    Ok(())
}

/// The scores take one line, and their intervals a smaller one.
fn write_row(row: &Row, cells: &[Option<Cell>], out: &mut dyn Write) -> io::Result<()> {
    let value = |cell: &Option<Cell>| {
        let Some(Cell { score, is_best, is_worse }) = cell else { return "--".to_owned() };
        let value = with_minus_signs(&number(score.value()));
        let value = if *is_best { format!("\\textbf{{{value}}}") } else { value };
        // The mark hangs out, so that the digits of a column stay in line.
        value + if *is_worse { "\\rlap{$^\\dagger$}" } else { "" }
    };
    let below = |cell: &Option<Cell>| match cell.map(|cell| uncertainty(cell.score)) {
        Some(text) if !text.is_empty() => {
            format!("{{\\scriptsize {}}}", with_minus_signs(&text).replace('±', "$\\pm$"))
        }
        _ => String::new(),
    };
    let name = if row.is_baseline {
        format!("\\textit{{{}}}", escape(&row.name))
    } else {
        escape(&row.name)
    };
    // The braces keep a name that starts with a parenthesis from being read as an argument of a rule.
    writeln!(
        out,
        "{{{name}}} & {} \\\\[-1.5pt]",
        Vec::from_iter(cells.iter().map(value)).join(" & ")
    )?;
    writeln!(out, " & {} \\\\", Vec::from_iter(cells.iter().map(below)).join(" & "))
}

fn with_minus_signs(numbers: &str) -> String {
    numbers.replace('-', "$-$")
}
