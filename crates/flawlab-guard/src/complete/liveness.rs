//! Which parts of a text survive preprocessing, and can then be reached.

use std::ops::Range;

use flawlab_code::tokens;
use flawlab_graph::{DEFAULT_MAX_DEPTH, GraphError, dead_statements};

use crate::analyzers::Compiler;
use crate::{Function, Language, functions};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Live,
    /// The preprocessor leaves it out.
    Excluded,
    Unreachable,
}

/// A directive, or the tokens up to and with the next `;`, `{` or `}`.
#[derive(Debug, Clone)]
pub(super) struct Piece {
    pub bytes: Range<usize>,
    pub state: State,
    /// It ends with a `;` that is not one of a `for`.
    pub is_statement: bool,
}

/// A text that compiles, or nearly, with the state of each of its pieces.
#[derive(Debug, Clone)]
pub(super) struct Listing {
    pub text: String,
    pub pieces: Vec<Piece>,
    pub functions: Vec<Function>,
}

pub(super) fn start_of(part: &str, text: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// The bytes of each preprocessor directive.
pub(super) fn directives(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut end, mut is_inside) = (Vec::<Range<usize>>::new(), 0, false);
    for token in tokens(text) {
        let start = start_of(token, text);
        let mut gap = text[end..start].to_owned();
        for comment in flawlab_code::comments(&text[end..start]) {
            gap = gap.replacen(comment, " ", 1);
        }
        let mut lines = gap.split('\n').rev().skip(1);
        if end == 0 || lines.any(|line| !line.trim_end().ends_with('\\')) {
            is_inside = token == "#" || text[start..].starts_with("%:");
            found.extend(is_inside.then_some(start..start));
        }
        end = start + token.len();
        if let Some(directive) = found.last_mut().filter(|_| is_inside) {
            directive.end = end;
        }
    }
    found
}

impl Listing {
    /// Takes every piece for live.
    pub fn unchecked(text: &str, language: Language) -> Self {
        let mut directives = directives(text).into_iter().peekable();
        let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0_usize);
        let mut end_piece = |end: usize, is_statement: bool| {
            let bytes = std::mem::replace(&mut start, end)..end;
            pieces.push(Piece { bytes, state: State::Live, is_statement });
        };
        for token in tokens(text) {
            let (at, end) = (start_of(token, text), start_of(token, text) + token.len());
            match (directives.peek().filter(|directive| directive.contains(&at)), token) {
                (Some(directive), _) if directive.start == at || directive.end == end => {
                    if directive.start == at {
                        end_piece(at, false);
                    }
                    if directives.next_if(|directive| directive.end == end).is_some() {
                        end_piece(end, false);
                    }
                }
                (Some(_), _) => {}
                (_, "(") => depth += 1,
                (_, ")") => depth = depth.saturating_sub(1),
                (_, ";" | "{" | "}") => end_piece(end, token == ";" && depth == 0),
                _ => {}
            }
        }
        end_piece(text.len(), false);
        Self { text: text.to_owned(), pieces, functions: functions(text, language) }
    }

    /// Fails with the reason why the states cannot be told.
    pub fn checked(
        text: &str,
        language: Language,
        compiler: &Compiler<'_>,
    ) -> Result<Self, String> {
        let mut listing = Self::unchecked(text, language);
        // The preprocessor keeps lines apart, so with the last token of each piece on a line of its
        // own, that line shows what became of the piece.
        let (mut spread, mut line, mut last_lines) = (String::new(), 0, Vec::new());
        for piece in &listing.pieces {
            let code = text[piece.bytes.clone()].replace("\r\n", "\n").replace('\r', "\n");
            let is_closed = !listing.is_directive(piece)
                && tokens(&code).last().is_some_and(|last| matches!(last, ";" | "{" | "}"));
            let (body, last) = code.split_at(code.len() - usize::from(is_closed));
            line += body.matches('\n').count();
            spread.push_str(body);
            last_lines.push(is_closed.then_some(line + 1));
            if is_closed {
                spread.extend(["\n", last, "\n"]);
                line += 2;
            }
        }
        let lines = compiler.expand(&spread)?.lines;
        let expanded = lines.join("\n");
        let dead = match dead_statements(&expanded, DEFAULT_MAX_DEPTH) {
            Err(GraphError::NoFunction) => Vec::new(),
            dead => dead.map_err(|cause| cause.to_string())?,
        };
        let lines = Vec::from_iter(expanded.split('\n').map(str::trim));
        for (piece, last_line) in listing.pieces.iter_mut().zip(last_lines) {
            let Some(last) = last_line.and_then(|line| lines.get(line)) else { continue };
            let at = start_of(last, &expanded);
            if last.is_empty() {
                piece.state = State::Excluded;
            } else if dead.iter().any(|statement| statement.contains(&at)) {
                piece.state = State::Unreachable;
            }
        }
        Ok(listing)
    }

    pub fn code(&self, piece: &Piece) -> &str {
        &self.text[piece.bytes.clone()]
    }

    pub fn is_directive(&self, piece: &Piece) -> bool {
        matches!(tokens(self.code(piece)).next(), Some("#" | "%"))
    }

    pub fn live_pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().filter(|piece| piece.state == State::Live)
    }

    /// Those that start within `bytes`.
    pub fn live_tokens(&self, bytes: Range<usize>) -> impl Iterator<Item = &str> {
        let Range { start, end } = bytes;
        self.live_pieces()
            .filter(move |piece| piece.bytes.start < end && start < piece.bytes.end)
            .flat_map(|piece| tokens(self.code(piece)))
            .filter(move |token| (start..end).contains(&start_of(token, &self.text)))
    }

    /// The number of tokens in the statements that are in this state.
    pub fn size(&self, state: State) -> usize {
        let counts = |piece: &&Piece| {
            piece.state == state && (piece.is_statement || state == State::Excluded)
        };
        self.pieces.iter().filter(counts).map(|piece| tokens(self.code(piece)).count()).sum()
    }
}
