//! The formats of `printf` and `scanf`.

use std::sync::LazyLock;

use regex::Regex;

use crate::state::Bound;

pub(super) enum Piece<'a> {
    Literal(&'a str),
    Conversion(Conversion<'a>),
}

pub(super) struct Conversion<'a> {
    /// It is `[` for a set of characters.
    pub letter: char,
    /// The characters of such a set.
    pub set: &'a str,
    /// In `printf` each `*` takes an argument, and in `scanf` one makes the conversion take none.
    pub stars: usize,
    pub width: Option<i64>,
    pub precision: Option<Bound>,
    /// Whether `scanf` allocates the buffer itself.
    pub allocates: bool,
}

pub(super) fn pieces(format: &str) -> Vec<Piece<'_>> {
    static CONVERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"%[-+ #'*]*(?<width>[0-9]*)(?<precision>\.[0-9*]*)?(?<size>[hlLjztm]*)(?<kind>\[\^?\]?[^\]]*\]|[a-zA-Z%])")
            .expect("the pattern is valid")
    });
    let (mut pieces, mut end) = (Vec::new(), 0);
    for found in CONVERSION.captures_iter(format) {
        let whole = found.get_match();
        let group = |name| found.name(name).map_or("", |group| group.as_str());
        pieces.push(Piece::Literal(&format[end..whole.start()]));
        end = whole.end();
        let (letter, set) = group("kind").split_at(1);
        let precision = group("precision")
            .get(1..)
            .map(|digits| digits.parse().map_or(Bound::Unknown, Bound::At));
        pieces.push(match letter.chars().next() {
            Some('%') | None => Piece::Literal("%"),
            Some(letter) => Piece::Conversion(Conversion {
                letter,
                set: set.trim_end_matches(']'),
                stars: whole.as_str().trim_end_matches(set).matches('*').count(),
                width: group("width").parse().ok(),
                precision,
                allocates: group("size").contains('m'),
            }),
        });
    }
    pieces.push(Piece::Literal(&format[end..]));
    pieces
}
