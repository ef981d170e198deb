//! Reads the little Markdown that these tests need: fenced blocks, and the prose between them.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

const FENCE: &str = "```";

/// Turns a path from the repository's root into one that can be opened.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// One Markdown file.
pub struct Page {
    /// The path from the repository's root.
    pub path: String,
    pub text: String,
}

/// A fenced block of a page.
pub struct Block<'a> {
    /// The words after the opening fence. The first is the language.
    info: Vec<&'a str>,
    /// The number of the line with the opening fence.
    pub line: usize,
    pub content: &'a str,
    /// Where `content` lies in the page's text.
    pub span: Range<usize>,
}

impl Page {
    pub fn read(path: &str) -> Self {
        Self { path: path.to_owned(), text: fs::read_to_string(in_repository(path)).unwrap() }
    }

    /// Reads the pages in a folder, whose name is empty or ends in a slash.
    pub fn all_in(folder: &str) -> Vec<Self> {
        fs::read_dir(in_repository(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .filter(|name| name.ends_with(".md"))
            .map(|name| Self::read(&format!("{folder}{name}")))
            .collect()
    }

    /// Reads the README and the pages in `docs/`.
    pub fn manual() -> Vec<Self> {
        let mut pages = Self::all_in("docs/");
        pages.push(Self::read("README.md"));
        pages
    }

    pub fn blocks(&self) -> Vec<Block<'_>> {
        let mut blocks = Vec::new();
        let mut open: Option<Block> = None;
        let mut end = 0;
        for (index, line) in self.text.split_inclusive('\n').enumerate() {
            let start = end;
            end += line.len();
            let Some(info) = line.trim_start().strip_prefix(FENCE) else { continue };
            if let Some(mut block) = open.take() {
                block.span.end = start;
                block.content = &self.text[block.span.clone()];
                blocks.push(block);
            } else {
                let info = info.split_whitespace().collect();
                open = Some(Block { info, line: index + 1, content: "", span: end..end });
            }
        }
        assert!(open.is_none(), "{} has a block that is never closed", self.path);
        blocks
    }

    /// Returns the text without the contents of its blocks.
    pub fn prose(&self) -> String {
        let mut prose = self.text.clone();
        for block in self.blocks().into_iter().rev() {
            prose.replace_range(block.span, "");
        }
        prose
    }
}

impl Block<'_> {
    pub fn is_shell(&self) -> bool {
        matches!(self.info.first(), Some(&("sh" | "bash" | "shell" | "console")))
    }

    pub fn is_output(&self) -> bool {
        self.info.contains(&"output")
    }

    /// Looks for `key=value` after the opening fence.
    pub fn option(&self, key: &str) -> Option<&str> {
        self.info.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }
}
