//! The parameters of the editor's messages, as far as the server reads them.
//!
//! The protocol's full types reject a whole message for one field that is missing or odd, even a
//! field that is never used here. These types ask only for what the server needs.

use flawlab_core::finding::Finding;
use gen_lsp_types::{CodeActionKind, CodeActionTriggerKind, ProgressToken, Range, Uri};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// Reads a value, and takes one of the wrong type for a missing one.
fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    field: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(Value::deserialize(field)?).unwrap_or_default())
}

/// The optional features of the protocol that the editor has and the server uses.
#[derive(Clone, Copy, Default)]
pub(crate) struct Capabilities {
    /// It can refuse an edit that was made for another version of a document.
    pub versioned_edits: bool,
    /// It can show the progress of work that the server announces.
    pub progress: bool,
}

impl Capabilities {
    pub(crate) fn from_initialize(params: &Value) -> Self {
        let capabilities = &params["capabilities"];
        Self {
            versioned_edits: capabilities["workspace"]["workspaceEdit"]["documentChanges"] == true,
            progress: capabilities["window"]["workDoneProgress"] == true,
        }
    }
}

/// The `textDocument` of any message.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Document {
    pub uri: Uri,
    /// The protocol allows 32 bits, but nothing is lost by taking more.
    pub version: Option<i64>,
    #[serde(skip_serializing)]
    pub language_id: Option<String>,
    #[serde(skip_serializing)]
    pub text: Option<String>,
}

/// The parameters of `didOpen`, `didSave` and `didClose`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DocumentParams {
    pub text_document: Document,
}

/// The parameters of `didChange`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChangeParams {
    pub text_document: Document,
    pub content_changes: Vec<Change>,
}

/// New text for a range, or with no range for the whole document. The protocol's type would take a
/// change with a malformed range for a whole document.
#[derive(Deserialize)]
pub(crate) struct Change {
    pub range: Option<Range>,
    pub text: String,
}

/// The parameters of `codeAction`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ActionParams {
    pub text_document: Document,
    pub range: Range,
    #[serde(default, deserialize_with = "or_default")]
    pub context: ActionContext,
}

/// Which actions the editor wants, and why it asks.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ActionContext {
    #[serde(deserialize_with = "or_default")]
    pub only: Option<Vec<CodeActionKind>>,
    #[serde(deserialize_with = "or_default")]
    pub trigger_kind: Option<CodeActionTriggerKind>,
}

/// The parameters of `executeCommand`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CommandParams {
    pub command: Value,
    pub arguments: Value,
    #[serde(deserialize_with = "or_default")]
    pub work_done_token: Option<ProgressToken>,
}

/// The one argument of both commands. Code actions write it, and the editor sends it back.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CommandArgument {
    pub text_document: Document,
    /// A completion goes at the end of this range, or else at the end of the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<Range>,
    /// The finding that is to be repaired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// The editor shows the result, and applies it itself.
    #[serde(default, skip_serializing)]
    pub preview: bool,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_odd_context_is_ignored_but_a_malformed_range_is_an_error() {
        let position = json!({"line": 0, "character": 0});
        let read = |context: Value| {
            let range = json!({"start": position, "end": position});
            let params =
                json!({"textDocument": {"uri": "a b"}, "range": range, "context": context});
            ActionParams::deserialize(params).unwrap().context
        };
        assert_eq!(read(json!(7)).only, None);
        let context = read(json!({"only": ["quickfix"], "triggerKind": "often", "diagnostics": 7}));
        assert_eq!(context.only, Some(vec![CodeActionKind::QuickFix]));
        assert!(Change::deserialize(json!({"range": {"start": -1}, "text": "x"})).is_err());
    }
}
