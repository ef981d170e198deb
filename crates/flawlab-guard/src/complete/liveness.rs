//! Which parts of a text survive preprocessing, and can then be reached.

use std::ops::Range;

use flawlab_graph::{DEFAULT_MAX_DEPTH, GraphError, dead_statements};
use flawlab_lang::Token;
use flawlab_lang::c::{Dialect, spanned_tokens, tokens};

use crate::analyzers::{AnalyzerError, Compiler};
use crate::directives::directives;
use crate::functions::{Function, functions};

/// Why it cannot be told which parts of a text run.
#[derive(Debug, thiserror::Error)]
pub(super) enum LivenessError {
    #[error(transparent)]
    Compiler(#[from] AnalyzerError),
    #[error(transparent)]
    Graph(#[from] GraphError),
}

/// Whether a piece of a text can run.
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

impl Listing {
    /// Splits `text` into pieces, and takes every one to be live.
    pub fn unchecked(text: &str, dialect: Dialect) -> Self {
        let mut directives = directives(text).into_iter().peekable();
        let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0_usize);
        let mut end_piece = |end: usize, is_statement: bool| {
            let bytes = std::mem::replace(&mut start, end)..end;
            pieces.push(Piece { bytes, state: State::Live, is_statement });
        };
        let mut tokens = spanned_tokens(text).peekable();
        while let Some(token) = tokens.next() {
            if let Some(directive) = directives.next_if(|directive| directive.start < token.end()) {
                let rest =
                    std::iter::from_fn(|| tokens.next_if(|next| next.start < directive.span.end));
                end_piece(token.start, false);
                end_piece(rest.last().unwrap_or(token).end(), false);
                continue;
            }
            match token.text {
                "(" => depth += 1,
                ")" => depth = depth.saturating_sub(1),
                ";" | "{" | "}" => end_piece(token.end(), token.text == ";" && depth == 0),
                _ => {}
            }
        }
        end_piece(text.len(), false);
        Self { text: text.to_owned(), pieces, functions: functions(text, dialect) }
    }

    /// Splits `text` into pieces, and finds the state of each with the preprocessor and the graph
    /// of control flow.
    pub fn checked(
        text: &str,
        dialect: Dialect,
        compiler: &Compiler<'_>,
    ) -> Result<Self, LivenessError> {
        let mut listing = Self::unchecked(text, dialect);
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
            dead => dead?,
        };
        let line_starts = Vec::from_iter(lines.iter().scan(0, |next_start, line| {
            Some(std::mem::replace(next_start, *next_start + line.len() + 1))
        }));
        for (piece, last_line) in listing.pieces.iter_mut().zip(last_lines) {
            let Some(index) = last_line.filter(|&index| index < lines.len()) else { continue };
            let last = lines[index].trim_start();
            let at = line_starts[index] + lines[index].len() - last.len();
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

    /// The tokens of a piece, with their places in the whole text.
    pub fn tokens_of(&self, piece: &Piece) -> impl Iterator<Item = Token<'_>> + use<'_> {
        let offset = piece.bytes.start;
        spanned_tokens(self.code(piece))
            .map(move |token| Token { start: offset + token.start, ..token })
    }

    /// The live tokens that start within `bytes`.
    pub fn spanned_live_tokens(&self, bytes: Range<usize>) -> impl Iterator<Item = Token<'_>> {
        let Range { start, end } = bytes;
        self.live_pieces()
            .filter(move |piece| piece.bytes.start < end && start < piece.bytes.end)
            .flat_map(|piece| self.tokens_of(piece))
            .filter(move |token| (start..end).contains(&token.start))
    }

    /// The text of each live token that starts within `bytes`.
    pub fn live_tokens(&self, bytes: Range<usize>) -> impl Iterator<Item = &str> {
        self.spanned_live_tokens(bytes).map(|token| token.text)
    }

    /// The number of tokens in the statements that are in this state.
    pub fn size(&self, state: State) -> usize {
        let counts = |piece: &&Piece| {
            piece.state == state && (piece.is_statement || state == State::Excluded)
        };
        self.pieces.iter().filter(counts).map(|piece| tokens(self.code(piece)).count()).sum()
    }
}
