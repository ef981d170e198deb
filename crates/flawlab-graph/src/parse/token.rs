//! Tokens that remember where they stood, so that text can be repaired without moving a line.

use std::ops::Range;

/// A token for the parser, and its place in the source.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Token<'a> {
    /// What the parser is given, which for literals and directives is not what the source has.
    pub text: &'a str,
    pub start: usize,
    pub end: usize,
    /// Its one-based line, or 0 if the source lacks the token.
    pub line: u32,
}

/// What the parser is given for every string literal.
pub const STRING: &str = "\"\"";

#[rustfmt::skip]
const STATEMENT_KEYWORDS: [&str; 11] =
    ["if", "else", "while", "for", "do", "switch", "case", "return", "goto", "break", "continue"];
#[rustfmt::skip]
const OTHER_KEYWORDS: [&str; 23] = [
    "auto", "bool", "char", "const", "default", "double", "enum", "extern", "float", "inline", "int",
    "long", "register", "short", "signed", "sizeof", "static", "struct", "typedef", "union",
    "unsigned", "void", "volatile",
];

impl Token<'_> {
    /// A token that the source lacks.
    pub const fn added(text: &'static str) -> Self {
        Self { text, start: 0, end: 0, line: 0 }
    }

    pub fn is_added(&self) -> bool {
        self.line == 0
    }

    /// Whether it is a name or a keyword.
    pub fn is_word(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
    }

    pub fn is_name(&self) -> bool {
        self.is_word() && !self.starts_statement() && !OTHER_KEYWORDS.contains(&self.text)
    }

    pub fn starts_statement(&self) -> bool {
        STATEMENT_KEYWORDS.contains(&self.text)
    }

    /// A name such as `__user` or `WINAPI`.
    pub fn looks_like_macro(&self) -> bool {
        self.is_name() && (self.text.starts_with("__") || !self.text.contains(char::is_lowercase))
    }

    pub fn is_directive(&self) -> bool {
        self.text.starts_with('\n')
    }
}

/// The text of token `at`, or nothing past either end.
pub fn text_at<'a>(tokens: &[Token<'a>], at: usize) -> &'a str {
    tokens.get(at).map_or("", |token| token.text)
}

/// The tokens that were not added.
pub fn from_source<'a, 'b>(
    tokens: &'b [Token<'a>],
) -> impl DoubleEndedIterator<Item = &'b Token<'a>> {
    tokens.iter().filter(|token| !token.is_added())
}

/// The bytes of the source that `tokens` came from.
pub fn span(tokens: &[Token<'_>]) -> Option<Range<usize>> {
    Some(from_source(tokens).next()?.start..from_source(tokens).next_back()?.end)
}

/// The tokens of `source`. Literals of one kind all get one spelling, so that a damaged or unusual
/// one cannot trouble the parser.
pub fn lex(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut line, mut counted) = (Vec::<Token<'_>>::new(), 1, 0);
    for lexed in flawlab_lang::c::spanned_tokens(source) {
        let (original, mut start, end) = (lexed.text, lexed.start, lexed.end());
        line += source[counted..start].bytes().filter(|&byte| byte == b'\n').count() as u32;
        counted = start;
        let text = match original.as_bytes() {
            [b'"', ..] => STRING,
            [b'\'', ..] => "'c'",
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => "0",
            _ => original,
        };
        let is_prefix = |before: &mut Token<'_>| {
            before.end == start
                && matches!(before.text.trim_end_matches('R'), "" | "L" | "u" | "U" | "u8")
        };
        if text.starts_with(['"', '\''])
            && let Some(prefix) = tokens.pop_if(is_prefix)
        {
            start = prefix.start;
        }
        let token = Token { text, start, end, line };
        // Some data sets were stored as tokens, by a lexer that did not know `::`.
        if let [.., first, second] = &mut tokens[..]
            && (first.text, second.text) == (":", ":")
            && (token.is_word() || text == "~")
        {
            (first.text, first.end) = ("::", second.end);
            tokens.pop();
        }
        tokens.push(token);
    }
    tokens
}

/// For each opening bracket, the one that closes it. A brace closes across brackets left open.
pub fn closers(tokens: &[Token<'_>]) -> Vec<Option<usize>> {
    let (mut closers, mut open) = (vec![None; tokens.len()], Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        let opener = match token.text {
            "(" | "[" | "{" => {
                open.push(at);
                None
            }
            ")" => open.pop_if(|last| tokens[*last].text == "("),
            "]" => open.pop_if(|last| tokens[*last].text == "["),
            "}" => std::iter::from_fn(|| open.pop()).find(|&last| tokens[last].text == "{"),
            _ => None,
        };
        if let Some(opener) = opener {
            closers[opener] = Some(at);
        }
    }
    closers
}

/// The places of the tokens that no brackets enclose. A closing bracket is not among them.
pub fn outermost(tokens: &[Token<'_>]) -> Vec<usize> {
    let closers = closers(tokens);
    let within = |at: usize| (at < tokens.len()).then_some(at);
    std::iter::successors(within(0), |&at| within(closers[at].unwrap_or(at) + 1)).collect()
}

/// The items of a list, without the commas between them.
pub fn items<'a, 'b>(tokens: &'b [Token<'a>]) -> Vec<&'b [Token<'a>]> {
    let commas = outermost(tokens).into_iter().filter(|&at| tokens[at].text == ",");
    let mut from = 0;
    let item = |end: usize| &tokens[std::mem::replace(&mut from, end + 1)..end];
    commas.chain([tokens.len()]).map(item).collect()
}
