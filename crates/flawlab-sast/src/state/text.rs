//! What is known of the characters in a buffer.

use std::rc::Rc;

use super::taint::{Folder, Setting};
use super::value::{Role, Value};

/// These stand in a pattern for text that is not known, and for text that is untrusted.
const UNKNOWN: char = '\u{fffc}';
const UNTRUSTED: char = '\u{fffd}';
/// A name in one of these is that of a device or a process, and the folder is no fence.
const SYSTEM_FOLDERS: [&str; 3] = ["/dev/", "/proc/", "/sys/"];
const LONGEST_PATTERN: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Text {
    pub pattern: Rc<str>,
    /// The offset in the file of its first literal.
    pub start: usize,
}

impl Text {
    /// The whole text, if all of it is known.
    pub fn constant(&self) -> Option<&str> {
        Some(&*self.pattern).filter(|pattern| !pattern.contains([UNKNOWN, UNTRUSTED]))
    }

    /// The number of characters that are known.
    pub fn known_length(&self) -> i64 {
        self.pattern.chars().filter(|one| ![UNKNOWN, UNTRUSTED].contains(one)).count() as i64
    }

    /// Where a buffer is empty on one path and constant on the other, the constant is what gets used.
    pub(super) fn join(&self, other: &Self) -> Option<Self> {
        match (self.constant(), other.constant()) {
            _ if self.pattern == other.pattern => Some(self.clone()),
            (Some(""), Some(_)) => Some(other.clone()),
            (Some(_), Some(_)) => Some(self.clone()),
            _ => None,
        }
    }
}

/// The contents of a buffer that holds these contents, one after the other.
pub(crate) fn concatenate(pieces: Vec<Value>) -> Value {
    let texts = || pieces.iter().filter_map(|piece| piece.text.as_ref());
    let start = texts().find(|text| text.known_length() > 0).map(|text| text.start);
    let (mut whole, mut pattern) = (Value { role: Role::Bytes, ..Value::default() }, String::new());
    for piece in pieces {
        let setting = Setting { is_embedded: start.is_some(), ..setting_after(&pattern) };
        match &piece.text {
            Some(text) => pattern.push_str(&text.pattern),
            None => pattern.push(if piece.taints.is_empty() { UNKNOWN } else { UNTRUSTED }),
        }
        for mut taint in piece.taints {
            taint.setting = taint.setting.or(setting);
            whole.add_taint(taint);
        }
    }
    let text = Text { pattern: pattern.into(), start: start.unwrap_or(0) };
    Value { text: Some(text).filter(|text| text.pattern.len() <= LONGEST_PATTERN), ..whole }
}

fn setting_after(before: &str) -> Setting {
    let quote = before.chars().fold(None, |open, character| match (open, character) {
        (None, '\'' | '"') => Some(character),
        _ => open.filter(|&quote| quote != character),
    });
    let folder = if !before.ends_with(['/', '\\'])
        || before.contains(UNTRUSTED)
        || before.len() == 1
        || SYSTEM_FOLDERS.iter().any(|folder| before.starts_with(folder))
    {
        Folder::None
    } else if before.starts_with(UNKNOWN) {
        Folder::Variable
    } else {
        Folder::Fixed
    };
    Setting { quote, folder, ..Setting::default() }
}
