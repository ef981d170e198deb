//! One version of one source file, with its outline.

use std::ops::Range;
use std::path::Path;

use flawlab_lang::c::Dialect;
use flawlab_lang::{Language, Outline, Source, Symbol, SymbolKind, Token, closing};
use flawlab_store::text::decode_source;

use crate::error::Result;
use crate::git::{Blob, Repository};
use crate::paths::language_of;

/// A file's text and what it defines.
#[derive(Debug)]
pub struct SourceFile {
    pub path: String,
    pub language: Language,
    /// Its lines end in LF, whatever they do in the repository.
    pub text: String,
    pub outline: Outline,
}

impl SourceFile {
    /// A binary file is read as an empty one.
    pub fn read(repository: &Repository, blob: &Blob) -> Result<Self> {
        let bytes = repository.object(&blob.id)?;
        let text = decode_source(&bytes).map(|decoded| decoded.text.replace("\r\n", "\n"));
        let (text, mut language) =
            (text.unwrap_or_default(), language_of(&blob.path).unwrap_or_default());
        let outline = Source::new(&text, language).outline();
        let is_either =
            language == Language::C && Dialect::of_file(Path::new(&blob.path)).is_none();
        if is_either && outline.functions().next().is_some() {
            language = Dialect::guess(&text).language();
        }
        Ok(Self { path: blob.path.clone(), language, text, outline })
    }

    /// The text of a definition, with the indentation of its first line.
    pub fn text_of(&self, symbol: &Symbol) -> &str {
        &self.text[self.with_indentation(&symbol.span)]
    }

    fn with_indentation(&self, span: &Range<usize>) -> Range<usize> {
        let before = self.text[..span.start].trim_end_matches([' ', '\t']);
        let starts_line = before.is_empty() || before.ends_with('\n');
        (if starts_line { before.len() } else { span.start })..span.end
    }

    /// The same text without the methods of a class, which are definitions of their own.
    pub(crate) fn text_without_methods(&self, symbol: &Symbol) -> String {
        let whole = self.with_indentation(&symbol.span);
        let (mut text, mut from) = (String::new(), whole.start);
        for method in self.outline.functions().filter(|method| symbol.encloses(method)) {
            text += self.text.get(from..method.span.start).unwrap_or_default().trim_end();
            from = from.max(method.span.end);
        }
        text + &self.text[from..whole.end]
    }

    /// The tokens of a function or a macro, up to the end of its parameters.
    pub(crate) fn signature(&self, symbol: &Symbol) -> Vec<&str> {
        let has_parameters = matches!(symbol.kind, SymbolKind::Function | SymbolKind::Macro);
        signature(Source::new(self.text_of(symbol), self.language), &symbol.name)
            .filter(|_| has_parameters)
            .unwrap_or_default()
    }
}

/// The tokens of `code` that are no comments.
pub(crate) fn code_tokens(code: Source<'_>) -> Vec<Token<'_>> {
    code.lex().filter(|token| token.kind == flawlab_lang::TokenKind::Code).collect()
}

/// The tokens of a definition, up to the end of the parameters that follow `name`.
pub(crate) fn signature<'a>(definition: Source<'a>, name: &str) -> Option<Vec<&'a str>> {
    let tokens = code_tokens(definition);
    let is_start = |[word, next]: &[Token<'_>; 2]| {
        // After a space, a macro's bracket is part of its value.
        word.text == name && next.text == "(" && (tokens[0].text != "#" || word.end() == next.start)
    };
    let open = tokens.array_windows().position(is_start)? + 1;
    Some(tokens[..=open + closing(&tokens[open..])?].iter().map(|token| token.text).collect())
}
