//! The tokens of C and C++, with their brackets matched and the directives set apart.

use std::ops::Range;

use flawlab_lang::{Token, TokenKind, c};

/// The tokens of a text. Those of every branch of an `#if` are read, one after the other.
#[derive(Default)]
pub struct Code<'a> {
    pub source: &'a str,
    pub tokens: Vec<Token<'a>>,
    pub comments: Vec<Range<usize>>,
    pub directives: Vec<Directive<'a>>,
    /// For each token, the index in `branches` of the innermost branch that holds it.
    pub branch: Vec<usize>,
    /// The tokens of each branch of an `#if`. The first stands for the whole text.
    pub branches: Vec<Range<usize>>,
    /// For each bracket, the one that matches it. Any other token is its own partner.
    pub partner: Vec<usize>,
    /// For each token, the opening bracket around it.
    pub parent: Vec<Option<usize>>,
    pub is_well_formed: bool,
}

/// A line for the preprocessor.
pub struct Directive<'a> {
    /// Its tokens, after the `#`.
    pub tokens: Vec<Token<'a>>,
    pub span: Range<usize>,
    /// The index of the token of code that follows it.
    pub before: usize,
}

impl Directive<'_> {
    pub fn keyword(&self) -> &str {
        self.tokens.first().map_or("", |token| token.text)
    }
}

impl<'a> Code<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut code = Self { source, is_well_formed: true, ..Self::default() };
        code.split();
        code.find_branches();
        code.match_brackets();
        code
    }

    /// The text of the token at `index`, which is empty past either end.
    pub fn text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// The text of the token before `index`.
    pub fn previous(&self, index: usize) -> &'a str {
        self.text(index.wrapping_sub(1))
    }

    /// The index after the token at `index`, or after all that it encloses if it is a bracket.
    pub fn after(&self, index: usize) -> usize {
        self.partner.get(index).map_or(index, |&partner| partner.max(index)) + 1
    }

    /// The indices in `range` that no brackets in it enclose.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&index| Some(self.after(index)))
            .take_while(move |&index| index < range.end)
    }

    /// The directives that stand directly before a token of `range`.
    pub fn directives_before(&self, range: Range<usize>) -> &[Directive<'a>] {
        let first = |index| self.directives.partition_point(|directive| directive.before < index);
        &self.directives[first(range.start)..first(range.end.max(range.start))]
    }

    /// Whether the token at `index` touches the one before it.
    pub fn is_attached(&self, index: usize) -> bool {
        matches!(self.tokens.get(index.wrapping_sub(1)..=index), Some([left, right]) if left.end() == right.start)
    }

    fn split(&mut self) {
        let (mut end, mut starts_line, mut in_directive) = (0, true, false);
        for token in c::lex(self.source) {
            let gap = &self.source[end..token.start];
            if gap.split_inclusive('\n').any(|line| line.ends_with('\n') && !line.contains('\\')) {
                (starts_line, in_directive) = (true, false);
            }
            // A backslash may continue a line in the middle of a name.
            let in_name = |c: char| c.is_alphanumeric() || c == '_';
            if matches!(gap, "\\\n" | "\\\r\n")
                && self.source[..end].ends_with(in_name)
                && token.text.starts_with(in_name)
            {
                self.is_well_formed = false;
            }
            end = token.end();
            let directive = self.directives.last_mut().filter(|_| in_directive);
            if token.kind == TokenKind::Comment {
                self.comments.push(token.span());
                directive.into_iter().for_each(|directive| directive.span.end = end);
                continue;
            }
            if let Some(directive) = directive {
                directive.tokens.push(token);
                directive.span.end = end;
            } else if starts_line && token.text == "#" {
                let before = self.tokens.len();
                self.directives.push(Directive { tokens: Vec::new(), span: token.span(), before });
                in_directive = true;
            } else {
                self.tokens.push(token);
            }
            starts_line = false;
        }
    }

    fn find_branches(&mut self) {
        let count = self.tokens.len();
        self.branches.push(0..count);
        let mut open = Vec::new();
        for directive in &self.directives {
            self.branch.resize(directive.before, open.last().copied().unwrap_or(0));
            let keyword = directive.keyword();
            let is_alternative = matches!(keyword, "else" | "elif" | "elifdef" | "elifndef");
            if is_alternative || keyword == "endif" {
                match open.pop() {
                    Some(branch) => self.branches[branch].end = directive.before,
                    None => self.is_well_formed &= !is_alternative,
                }
            }
            if is_alternative || matches!(keyword, "if" | "ifdef" | "ifndef") {
                open.push(self.branches.len());
                self.branches.push(directive.before..count);
            }
        }
        self.branch.resize(count, open.last().copied().unwrap_or(0));
    }

    fn match_brackets(&mut self) {
        self.partner = (0..self.tokens.len()).collect();
        let mut open: Vec<usize> = Vec::new();
        for (index, token) in self.tokens.iter().enumerate() {
            if matches!(token.text, ")" | "]" | "}") {
                match open.pop().map(|opener| (opener, self.tokens[opener].text, token.text)) {
                    Some((opener, "(", ")") | (opener, "[", "]") | (opener, "{", "}")) => {
                        (self.partner[opener], self.partner[index]) = (index, opener);
                    }
                    _ => self.is_well_formed = false,
                }
            }
            self.parent.push(open.last().copied());
            if matches!(token.text, "(" | "[" | "{") {
                open.push(index);
            }
        }
        self.is_well_formed &= open.is_empty();
    }
}
