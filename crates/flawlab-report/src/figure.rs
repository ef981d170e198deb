//! One chart as a file for a paper.

use std::io::{self, Write};

use flawlab_core::printable;
use flawlab_score::Report;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{self, fontdb};

use crate::html::{self, COLUMN_POINTS, Figure};

/// An SVG file's pixel is a 96th of an inch.
const SVG_DPI: f32 = 96.0;
const PNG_DPI: f32 = 600.0;
/// The room for a figure on a page of IEEE's or ACM's template, in points.
const PAGE_WIDTH: f64 = 516.0;
const PAGE_HEIGHT: f64 = 620.0;

/// Names the file format of a figure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FigureFormat {
    Svg,
    Pdf,
    Png,
}

/// Why a name chooses no chart.
#[derive(Debug, thiserror::Error)]
pub enum FigureError {
    #[error("--figure: this report has no `{}`; it has {}", printable(name), listed(known))]
    Unknown { name: String, known: Vec<String> },
    #[error("--figure: this report has several `{name}`; choose one of {}", listed(candidates))]
    Ambiguous { name: String, candidates: Vec<String> },
    #[error(
        "--figure: no installed font has `{}`; install one, use --name, or write an .svg",
        printable(letter)
    )]
    NoFont { letter: String },
}

fn listed(names: &[String]) -> String {
    if names.is_empty() { "no chart".to_owned() } else { names.join(", ") }
}

/// Finds a chart by its title, or by its title and data where that is needed to tell it from another.
pub fn find(report: &Report, wanted: &str) -> Result<Figure, FigureError> {
    let (name, mut figures) = (html::slug(wanted), html::figures(report));
    let known = names(&figures);
    let is_named = |&at: &usize| known[at] == name || figures[at].long_name == name;
    if let Some(position) = (0..figures.len()).find(is_named) {
        return Ok(figures.swap_remove(position));
    }
    let namesakes = figures.iter().zip(&known).filter(|(figure, _)| figure.name == name);
    let candidates = Vec::from_iter(namesakes.map(|(_, known)| known.clone()));
    if candidates.is_empty() {
        return Err(FigureError::Unknown { name: wanted.to_owned(), known });
    }
    Err(FigureError::Ambiguous { name, candidates })
}

/// The shortest name of each chart that no other has.
fn names(figures: &[Figure]) -> Vec<String> {
    let name = |(position, figure): (usize, &Figure)| {
        let twins =
            |among: &[Figure]| among.iter().filter(|it| it.long_name == figure.long_name).count();
        if figures.iter().filter(|other| other.name == figure.name).count() == 1 {
            figure.name.clone()
        } else if twins(figures) == 1 {
            figure.long_name.clone()
        } else {
            format!("{}-{}", figure.long_name, 1 + twins(&figures[..position]))
        }
    };
    figures.iter().enumerate().map(name).collect()
}

/// The caption that the page gives it, and a word on its size if no column holds it.
pub fn notes(figure: &Figure) -> Vec<String> {
    let mut notes = vec![format!("for its caption: {}", figure.caption)];
    let [width, height] = figure.svg.size_in_points();
    if width > PAGE_WIDTH || height > PAGE_HEIGHT {
        notes.push(format!(
            "it is {width:.0} by {height:.0} points, which fits no page; report on fewer models, or \
             give them shorter names"
        ));
    } else if width > 1.05 * COLUMN_POINTS {
        notes.push(format!("it is {width:.0} points wide, which needs both columns of a paper"));
    }
    notes
}

/// Refuses a figure in whose PDF or PNG a letter would be an empty box.
pub fn check_letters(figure: &Figure) -> Result<(), FigureError> {
    // If it cannot be laid out at all, writing it gives the cause.
    let tree = laid_out(&figure.svg.as_file(&figure.title)).ok();
    let letter = tree.and_then(|tree| missing_letter(tree.root()));
    letter.map_or(Ok(()), |letter| Err(FigureError::NoFont { letter }))
}

fn missing_letter(group: &usvg::Group) -> Option<String> {
    group.children().iter().find_map(|node| match node {
        usvg::Node::Group(group) => missing_letter(group),
        usvg::Node::Text(text) => {
            let mut glyphs = text.layouted().iter().flat_map(|span| &span.positioned_glyphs);
            // Every font has its empty box as glyph 0.
            glyphs.find(|glyph| glyph.id.0 == 0).map(|glyph| glyph.text.clone())
        }
        _ => None,
    })
}

pub fn write(figure: &Figure, format: FigureFormat, out: &mut dyn Write) -> io::Result<()> {
    let svg = figure.svg.as_file(&figure.title);
    let bytes = match format {
        FigureFormat::Svg => svg.into_bytes(),
        FigureFormat::Pdf => {
            let page = svg2pdf::PageOptions { dpi: SVG_DPI };
            svg2pdf::to_pdf(&laid_out(&svg)?, svg2pdf::ConversionOptions::default(), page)
                .map_err(|cause| io::Error::other(cause.to_string()))?
        }
        FigureFormat::Png => png(&laid_out(&svg)?)?,
    };
    out.write_all(&bytes)
}

/// Sets the text in the fonts that flawlab brings, so that a figure is the same on every machine. The
/// machine's own fonts serve only for the letters that those lack.
fn laid_out(svg: &str) -> io::Result<usvg::Tree> {
    let mut options = usvg::Options::default();
    let fonts = options.fontdb_mut();
    let [regular, bold] =
        [dejavu::sans_condensed::regular(), dejavu::sans_condensed::bold()].map(|font| {
            fonts
                .load_font_source(fontdb::Source::Binary(std::sync::Arc::new(font)))
                .first()
                .copied()
        });
    fonts.load_system_fonts();
    options.font_resolver.select_font =
        Box::new(
            move |font, _| if font.weight() > fontdb::Weight::NORMAL.0 { bold } else { regular },
        );
    usvg::Tree::from_str(svg, &options).map_err(io::Error::other)
}

fn png(tree: &usvg::Tree) -> io::Result<Vec<u8>> {
    let scale = PNG_DPI / SVG_DPI;
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|it| (it * scale).floor() as u32);
    let mut pixels = Pixmap::new(width, height)
        .ok_or_else(|| io::Error::other("the figure is too large for a PNG"))?;
    resvg::render(tree, Transform::from_scale(scale, scale), &mut pixels.as_mut());
    pixels.encode_png().map_err(io::Error::other)
}
