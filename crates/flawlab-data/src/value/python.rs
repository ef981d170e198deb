//! Lists and dictionaries as Python and NumPy print them, which is how pandas saves them in a table.
//! JSON is nearly a subset of that, and is read too.

use serde_json::{Map, Value};

/// A parsed list takes many times the memory of its text.
const MAX_BYTES: usize = 2 << 20;
const MAX_DEPTH: usize = 16;

/// Returns `None` unless all of `text` is one value. Tuples, sets and NumPy arrays become lists.
pub fn parse(text: &str) -> Option<Value> {
    if text.len() > MAX_BYTES {
        return None;
    }
    serde_json::from_str(text).ok().or_else(|| {
        let mut parser = Parser { rest: text };
        parser.value(0).filter(|_| parser.rest.trim().is_empty())
    })
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    /// Passes `word` if it comes next. NumPy leaves commas out, so they count as blanks.
    fn accept(&mut self, word: &str) -> bool {
        self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        let Some(rest) = self.rest.strip_prefix(word) else { return false };
        self.rest = rest;
        true
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > MAX_DEPTH {
            None
        } else if self.accept("array(") {
            let items = self.value(depth + 1)?;
            // What is left is its `dtype`.
            (_, self.rest) = self.rest.split_once(')')?;
            Some(items)
        } else if self.accept("[") {
            self.collection("]", depth)
        } else if self.accept("(") {
            self.collection(")", depth)
        } else if self.accept("{") {
            self.collection("}", depth)
        } else if self.accept("'") {
            self.string('\'')
        } else if self.accept("\"") {
            self.string('"')
        } else {
            self.word()
        }
    }

    fn collection(&mut self, closer: &str, depth: usize) -> Option<Value> {
        let (mut items, mut members) = (Vec::new(), Map::new());
        while !self.accept(closer) {
            let item = self.value(depth + 1)?;
            if self.accept(":") {
                members.insert(item.as_str()?.to_owned(), self.value(depth + 1)?);
            } else {
                items.push(item);
            }
        }
        Some(if members.is_empty() { items.into() } else { members.into() })
    }

    fn word(&mut self) -> Option<Value> {
        let length = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !".+-".contains(c))?;
        let word;
        (word, self.rest) = self.rest.split_at(length);
        match word {
            "None" | "nan" => Some(Value::Null),
            "True" | "False" => Some((word == "True").into()),
            _ => word.trim_end_matches('.').parse().ok().map(Value::Number),
        }
    }

    fn string(&mut self, quote: char) -> Option<Value> {
        let mut text = String::new();
        loop {
            match self.next()? {
                '\\' => text.push(self.escaped()?),
                c if c == quote => return Some(text.into()),
                c => text.push(c),
            }
        }
    }

    fn escaped(&mut self) -> Option<char> {
        let digits = match self.next()? {
            'n' => return Some('\n'),
            'r' => return Some('\r'),
            't' => return Some('\t'),
            'x' => 2,
            'u' => 4,
            'U' => 8,
            other => return Some(other),
        };
        let hex;
        (hex, self.rest) = self.rest.split_at_checked(digits)?;
        char::from_u32(u32::from_str_radix(hex, 16).ok()?)
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_python_prints_is_read() {
        for (text, value) in [
            (r#"[(4, 'it\'s\t\xe9\\n'), [5, "'a'"]]"#, json!([[4, "it's\té\\n"], [5, "'a'"]])),
            ("{'a': None, 'b': {'c'}, 'd': True}", json!({"a": null, "b": ["c"], "d": true})),
            ("{'a': array([{'n': 1}],\n dtype=object)}", json!({"a": [{"n": 1}]})),
            ("[ 4.  5. -6]", json!([4, 5, -6])),
        ] {
            assert_eq!(parse(text), Some(value), "{text}");
        }
    }

    #[test]
    fn code_and_prose_are_not() {
        let deep = "[".repeat(100_000);
        for text in ["[0] = 1;", "{ return 1; }", "[see below]", "['open", "{\n", &deep] {
            assert_eq!(parse(text), None);
        }
    }
}
