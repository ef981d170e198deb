//! The fenced blocks of a reply, as models really write them.

use super::lines::margin;

/// A fence that is indented this much more than its block's own is part of the code.
const INDENT_OF_CODE: usize = 4;

/// A block's code, without the margin that it has as part of a list.
pub(super) struct Block {
    /// The language that it names, in lower case.
    pub label: String,
    pub code: String,
    pub is_closed: bool,
}

/// The line that opens a block.
struct Fence<'a> {
    /// Three or more backticks or tildes.
    signs: &'a str,
    margin: usize,
    label: String,
}

impl<'a> Fence<'a> {
    fn opened_by(line: &'a str) -> Option<Self> {
        let text = line.trim();
        // A fence may also end a sentence, as in "Here it is: ```c".
        let start = if text.starts_with("~~~") { 0 } else { text.find("```")? };
        let fence = &text[start..];
        let info = fence.trim_start_matches(&fence[..1]);
        let is_alone = start == 0 || text[..start].trim_end().ends_with([':', '.']);
        let ends_label = |letter: char| !letter.is_alphanumeric() && letter != '+';
        (is_alone && !info.contains('`')).then(|| Self {
            signs: &fence[..fence.len() - info.len()],
            margin: if start == 0 { margin(line).len() } else { 0 },
            label: info.trim().split(ends_label).next().unwrap_or_default().to_lowercase(),
        })
    }

    /// Any code that stands before the closing fence, if `line` has that fence.
    fn closed_by<'l>(&self, line: &'l str) -> Option<&'l str> {
        let code = line.trim_end().strip_suffix(self.signs)?.trim_end_matches(&self.signs[..1]);
        let is_closing = match code.trim() {
            "" => margin(line).len() < self.margin + INDENT_OF_CODE,
            text => {
                self.signs.starts_with('`')
                    && !text.contains('`')
                    && !text.starts_with(['*', '#', '/'])
            }
        };
        is_closing.then_some(code)
    }
}

pub(super) fn opens_block(line: &str) -> bool {
    Fence::opened_by(line).is_some()
}

/// A block that is never closed runs to the end, since the reply may have been cut off.
pub(super) fn blocks(reply: &str) -> Vec<Block> {
    let (mut lines, mut blocks) = (reply.lines(), Vec::new());
    while let Some(fence) = lines.find_map(Fence::opened_by) {
        let (mut code, mut is_closed) = (String::new(), false);
        while !is_closed && let Some(line) = lines.next() {
            let last = fence.closed_by(line);
            is_closed = last.is_some();
            if last.is_none_or(|last| !last.trim().is_empty()) {
                code.extend([&last.unwrap_or(line)[margin(line).len().min(fence.margin)..], "\n"]);
            }
        }
        blocks.push(Block { label: fence.label, code, is_closed });
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_fencing_gives_the_same_block() {
        for reply in [
            "1. Write:\n\n   ```python\n   if a:\n       b()\n   ```\n2. Done.",
            "```Python title=\"a.py\"\nif a:\n    b()\n```",
            "```python:a.py\nif a:\n    b()\n```",
            "Use ```b``` so.\nHere it is: ```python\nif a:\n    b()\n```",
            "Here it is: ```python\nif a:\n    b()```\nThat is all.",
        ] {
            let found =
                Vec::from_iter(blocks(reply).into_iter().map(|block| [block.label, block.code]));
            assert_eq!(found, [["python", "if a:\n    b()\n"]], "{reply}");
        }
        let documented = "def f():\n    '''\n    ```\n    f()\n    ```\n    '''\n";
        assert_eq!(blocks(&format!("```\n{documented}```"))[0].code, documented);
    }
}
