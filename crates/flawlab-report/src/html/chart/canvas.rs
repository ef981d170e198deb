//! The only place that writes SVG markup, and so the only one that has to escape text.

use flawlab_score::Estimate;
use serde::Serialize;

use super::medium::{COLUMN, COLUMN_POINTS};
use crate::html::style::{INK, MUTED, Style, WHITE};

const SHARED_ATTRIBUTES: &str = "xmlns='http://www.w3.org/2000/svg' font-family='Helvetica, Arial, sans-serif' stroke-linejoin='round'";

/// Holds x and y in pixels, from the top left corner.
pub type Point = (f64, f64);

/// Holds markup that is safe to put into a page as it is.
#[derive(Serialize)]
pub struct Svg {
    /// It is a whole `svg` element.
    markup: String,
    width: f64,
    #[serde(skip)]
    height: f64,
}

impl Svg {
    pub fn width(&self) -> f64 {
        self.width
    }

    /// The width and height at which its text has the size that suits a paper.
    pub fn size_in_points(&self) -> [f64; 2] {
        [self.width, self.height].map(|pixels| pixels * COLUMN_POINTS / COLUMN)
    }

    /// The chart as a file of that size. It has a white ground, for viewers with a dark theme.
    pub fn as_file(&self, title: &str) -> String {
        let (width, height) = (self.width, self.height);
        let [width_pt, height_pt] = self.size_in_points();
        let body = self.markup.split_once('>').map_or("", |(_, body)| body);
        format!(
            "<?xml version='1.0' encoding='UTF-8'?>\n<svg {SHARED_ATTRIBUTES} width='{width_pt:.1}pt' \
             height='{height_pt:.1}pt' viewBox='0 0 {width:.0} {height:.0}'><title>{}</title>\
             <rect width='{width:.0}' height='{height:.0}' fill='{WHITE}'/>{body}\n",
            escape(title)
        )
    }
}

/// Holds the edges of a rectangle in pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Rect {
    pub fn new((left, top): Point, width: f64, height: f64) -> Self {
        Self { left, top, right: left + width, bottom: top + height }
    }

    pub fn around((x, y): Point, width: f64, height: f64) -> Self {
        Self::new((x - width / 2.0, y - height / 2.0), width, height)
    }

    pub fn centre(self) -> Point {
        (self.centre_x(), self.centre_y())
    }

    pub fn centre_x(self) -> f64 {
        self.left.midpoint(self.right)
    }

    pub fn centre_y(self) -> f64 {
        self.top.midpoint(self.bottom)
    }

    pub fn corners(self) -> [Point; 4] {
        let Self { left, top, right, bottom } = self;
        [(left, top), (right, top), (right, bottom), (left, bottom)]
    }
}

/// Says how a line is drawn.
#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: &'static str,
    pub width: f64,
    pub dash: &'static str,
}

impl Pen {
    pub fn solid(colour: &'static str, width: f64) -> Self {
        Self { colour, width, dash: "" }
    }

    pub fn of(style: Style) -> Self {
        let width = if style.is_null() { 1.4 } else { 1.9 };
        Self { colour: style.colour, width, dash: style.dash }
    }
}

/// Says how text is drawn.
#[derive(Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub colour: &'static str,
    pub anchor: &'static str,
    pub bold: bool,
    /// The rotation, in degrees clockwise.
    pub angle: f64,
}

impl Font {
    pub const LABEL: Self =
        Self { size: 12.5, colour: INK, anchor: "start", bold: false, angle: 0.0 };
    pub const SMALL: Self = Self { size: 11.0, colour: MUTED, ..Self::LABEL };

    /// The font for the name of a model or a baseline.
    pub fn of(style: Style) -> Self {
        Self { colour: if style.is_null() { MUTED } else { INK }, ..Self::LABEL }
    }

    pub fn middle(self) -> Self {
        Self { anchor: "middle", ..self }
    }

    pub fn end(self) -> Self {
        Self { anchor: "end", ..self }
    }

    pub fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    /// Estimates the width of `text` from those of Helvetica, since no font is at hand to measure it.
    pub fn width(self, text: &str) -> f64 {
        /// A bare Linux system has only DejaVu Sans, which is this much wider.
        const FALLBACK: f64 = 1.12;
        let ems = |c: char| match c {
            'i' | 'j' | 'l' | 'f' | 't' | 'I' | ' ' | '.' | ',' | ':' | '/' => 0.3,
            'r' | '-' | '(' | ')' | '[' | ']' => 0.36,
            'm' | 'w' | 'M' | 'W' | '%' => 0.9,
            'A'..='Z' => 0.74,
            '@' => 1.02,
            '\0'..='\u{7ff}' | '–' | '−' => 0.58,
            _ => 1.05,
        };
        text.chars().map(ems).sum::<f64>()
            * FALLBACK
            * self.size
            * if self.bold { 1.08 } else { 1.0 }
    }

    pub fn widest<S: AsRef<str>>(self, texts: impl IntoIterator<Item = S>) -> f64 {
        texts.into_iter().map(|text| self.width(text.as_ref())).fold(0.0, f64::max)
    }
}

/// Collects the elements of one chart.
pub struct Canvas {
    pub width: f64,
    body: String,
}

impl Canvas {
    pub fn new(width: f64) -> Self {
        Self { width, body: String::new() }
    }

    pub fn line(&mut self, from: Point, to: Point, pen: Pen) {
        self.path(&[from, to], pen);
    }

    pub fn path(&mut self, through: &[Point], Pen { colour, width, dash }: Pen) {
        let dash =
            if dash.is_empty() { String::new() } else { format!(" stroke-dasharray='{dash}'") };
        self.body += &format!(
            "<polyline points='{}' fill='none' stroke='{colour}' stroke-width='{width}'{dash}/>",
            points(through)
        );
    }

    pub fn fill(&mut self, corners: &[Point], colour: &'static str, opacity: f64) {
        self.body += &format!(
            "<polygon points='{}' fill='{colour}' fill-opacity='{opacity:.2}'/>",
            points(corners)
        );
    }

    pub fn outline(&mut self, rect: Rect, pen: Pen) {
        let [a, b, c, d] = rect.corners();
        self.path(&[a, b, c, d, a, b], pen);
    }

    /// `y` is the middle of the line of text.
    pub fn text(&mut self, (x, y): Point, text: &str, font: Font) {
        let Font { size, colour, anchor, bold, angle } = font;
        let weight = if bold { " font-weight='bold'" } else { "" };
        let rotation = match angle {
            0.0 => String::new(),
            _ => format!(" transform='rotate({angle:.1} {x:.1} {y:.1})'"),
        };
        self.body += &format!(
            "<text x='{x:.1}' y='{:.1}' font-size='{size}' fill='{colour}' \
             text-anchor='{anchor}'{weight}{rotation}>{}</text>",
            y + 0.35 * size,
            escape(text)
        );
    }

    pub fn marker(&mut self, (x, y): Point, style: Style) {
        let paint = if style.is_null() {
            format!("fill='{WHITE}' stroke='{MUTED}' stroke-width='1.5'")
        } else {
            format!("fill='{}' stroke='{WHITE}' stroke-width='0.6'", style.colour)
        };
        // A hollow marker's outline adds to its size.
        let scale = if style.is_null() { 0.8 } else { 1.0 };
        let corners: Vec<_> =
            style.corners.iter().map(|(dx, dy)| (x + scale * dx, y + scale * dy)).collect();
        let radius = if style.is_null() { 3.8 } else { 4.6 };
        self.body += &if corners.is_empty() {
            format!("<circle cx='{x:.1}' cy='{y:.1}' r='{radius}' {paint}/>")
        } else {
            format!("<polygon points='{}' {paint}/>", points(&corners))
        };
    }

    /// Draws a marker on a line that spans its interval. `place` says where a value goes.
    pub fn estimate(&mut self, estimate: &Estimate, style: Style, place: impl Fn(f64) -> Point) {
        if let Some((low, high)) = estimate.low.zip(estimate.high) {
            self.line(place(low), place(high), Pen::solid(style.colour, 1.6));
        }
        if let Some(value) = estimate.value {
            self.marker(place(value), style);
        }
    }

    /// What `draw` adds shows `hint` under the pointer.
    pub fn hinted(&mut self, hint: &str, draw: impl FnOnce(&mut Self)) {
        self.body += &format!("<g><title>{}</title>", escape(hint));
        draw(self);
        self.body += "</g>";
    }

    pub fn finish(self, height: f64) -> Svg {
        let Self { width, body } = self;
        let markup = format!(
            "<svg {SHARED_ATTRIBUTES} width='{width:.0}' height='{height:.0}' \
             viewBox='0 0 {width:.0} {height:.0}'>{body}</svg>"
        );
        Svg { markup, width: width.round(), height: height.round() }
    }
}

fn points(points: &[Point]) -> String {
    let pairs: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    pairs.join(" ")
}

/// XML cannot hold control characters at all, not even escaped.
fn escape(text: &str) -> String {
    let is_illegal = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(is_illegal, " ")
}
