//! Finding the functions of Python that does not parse.

use super::statements::statements;
use super::tokens::scan;
use crate::function::Function;
use crate::token::is_name;

/// Each function runs from its first decorator to the last statement that is indented under it.
pub(super) fn by_indentation(code: &str) -> Vec<Function> {
    let tokens = Vec::from_iter(scan(code));
    let mut statements = statements(code, &tokens).into_iter().peekable();
    let (mut functions, mut decorators_start) = (Vec::new(), None);
    while let Some(head) = statements.next() {
        let line = &tokens[head.tokens.clone()];
        let start = decorators_start.take().unwrap_or(line[0].start);
        if line[0].text == "@" {
            decorators_start = Some(start);
        } else if let [keyword, name, ..] = line[usize::from(line[0].text == "async")..]
            && keyword.text == "def"
            && is_name(name.text)
        {
            let body = std::iter::from_fn(|| statements.next_if(|next| next.level > head.level));
            let last = body.last().map_or(head.tokens.end, |statement| statement.tokens.end) - 1;
            functions
                .push(Function { name: name.text.to_owned(), span: start..tokens[last].end() });
        }
    }
    functions
}
