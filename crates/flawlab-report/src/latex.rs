//! A full report as a LaTeX fragment that needs no package.

use std::io::{self, Write};

use flawlab_score::number;

use crate::document::{Block, Cell, Column};

/// pdfLaTeX stops at these signs, which names of methods often have.
#[rustfmt::skip]
const MATH_SIGNS: [(char, &str); 31] = [
    ('α', "alpha"), ('β', "beta"), ('γ', "gamma"), ('δ', "delta"), ('ε', "epsilon"),
    ('η', "eta"), ('θ', "theta"), ('κ', "kappa"), ('λ', "lambda"), ('μ', "mu"),
    ('π', "pi"), ('ρ', "rho"), ('σ', "sigma"), ('τ', "tau"), ('φ', "phi"),
    ('χ', "chi"), ('ψ', "psi"), ('ω', "omega"), ('Γ', "Gamma"), ('Δ', "Delta"),
    ('Θ', "Theta"), ('Λ', "Lambda"), ('Π', "Pi"), ('Σ', "Sigma"), ('Φ', "Phi"),
    ('Ω', "Omega"), ('≤', "leq"), ('≥', "geq"), ('≈', "approx"), ('≠', "neq"),
    ('∞', "infty"),
];

pub fn write(blocks: &[Block], out: &mut dyn Write) -> io::Result<()> {
    for block in blocks {
        match block {
            Block::Heading(text) => writeln!(out, "\\subsection*{{{}}}", escape(text))?,
            Block::Paragraph(sentences) => writeln!(out, "{}", escape(&sentences.join(" ")))?,
            Block::List(items) => {
                writeln!(out, "\\begin{{itemize}}")?;
                items.iter().try_for_each(|text| writeln!(out, "\\item {}", escape(text)))?;
                writeln!(out, "\\end{{itemize}}")?;
            }
            Block::Table(table) => {
                writeln!(out, "\\begin{{center}}\\footnotesize\\setlength{{\\tabcolsep}}{{3pt}}")?;
                writeln!(
                    out,
                    "\\textbf{{{}}}\\par\\nopagebreak\\smallskip",
                    escape(&table.caption)
                )?;
                writeln!(
                    out,
                    "\\begin{{tabular}}{{l{}}}\n\\hline",
                    "c".repeat(table.columns.len() - 1)
                )?;
                write_row(table.columns.iter().map(head), out)?;
                writeln!(out, "\\hline")?;
                table.rows.iter().try_for_each(|row| write_row(row.iter().map(cell), out))?;
                writeln!(out, "\\hline\n\\end{{tabular}}\n\\end{{center}}")?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn write_row(cells: impl Iterator<Item = String>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{} \\\\", cells.collect::<Vec<_>>().join(" & "))
}

fn stacked(top: &str, below: &str) -> String {
    format!("\\shortstack{{\\strut {}\\\\\\scriptsize {}}}", escape(top), escape(below))
}

fn head(column: &Column) -> String {
    match column.of {
        Some(of) => stacked(&column.name, &format!("({of})")),
        None => escape(&column.name),
    }
}

fn cell(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) => escape(text),
        Cell::Lines(upper, lower) => stacked(upper, lower),
        Cell::Estimate(estimate) => stacked(
            &format!("{} ({})", number(estimate.value), estimate.n),
            &estimate.interval().unwrap_or_default(),
        ),
    }
}

pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\\' => escaped.push_str("\\textbackslash{}"),
            '~' => escaped.push_str("\\textasciitilde{}"),
            '^' => escaped.push_str("\\textasciicircum{}"),
            '<' => escaped.push_str("\\textless{}"),
            '>' => escaped.push_str("\\textgreater{}"),
            '|' => escaped.push_str("\\textbar{}"),
            '–' => escaped.push_str("--"),
            '±' => escaped.push_str("$\\pm$"),
            '†' => escaped.push_str("$^\\dagger$"),
            '…' => escaped.push_str("\\dots{}"),
            // Two hyphens would become a dash.
            '-' if escaped.ends_with('-') => escaped.push_str("{}-"),
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', c]),
            // After `\\` or `\item`, these would be read as an argument.
            '[' | ']' | '*' => escaped.extend(['{', c, '}']),
            _ if c.is_control() => escaped.push(' '),
            _ => match MATH_SIGNS.iter().find(|&&(sign, _)| sign == c) {
                Some((_, command)) => escaped.extend(["$\\", command, "$"]),
                None => escaped.push(c),
            },
        }
    }
    escaped
}
