//! IVDetect's words: the parts of tokens, and the declared types of variables.

use std::collections::HashMap;

use flawlab_graph::Graph;

/// Splits at punctuation and at changes of case, into lower case. An operator stays as it is.
pub(super) fn parts(token: &str) -> Vec<String> {
    let mut parts = Vec::new();
    for run in token.split(|letter: char| !letter.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let (letters, mut start) = (Vec::from_iter(run.char_indices()), 0);
        for (at, &(offset, letter)) in letters.iter().enumerate().skip(1) {
            let before = letters[at - 1].1;
            let opens_word = letters.get(at + 1).is_some_and(|(_, next)| next.is_lowercase());
            if letter.is_uppercase() && (before.is_lowercase() || opens_word) {
                parts.push(run[start..offset].to_lowercase());
                start = offset;
            }
        }
        parts.push(run[start..].to_lowercase());
    }
    if parts.is_empty() { vec![token.to_owned()] } else { parts }
}

/// The tokens of the type of each name that is declared. Of two declarations, the first counts.
pub(super) fn types<'a>(graph: &Graph<'a>, parents: &[usize]) -> HashMap<&'a str, Vec<&'a str>> {
    let (mut types, mut open) = (HashMap::new(), None);
    // The declaration's type so far, and whether its current declarator still lacks its name.
    let mut spelt = Vec::new();
    let mut in_type = false;
    let mut wants_name = false;
    for node in &graph.nodes {
        if node.kind.ends_with("declaration") {
            (open, spelt, in_type, wants_name) = (Some(node.id), Vec::new(), true, false);
        } else if Some(parents[node.id]) == open
            && (node.kind == "identifier" || node.kind.ends_with("declarator"))
        {
            (in_type, wants_name) = (false, true);
        }
        match node.token {
            Some(token) if in_type => spelt.push(token),
            Some(name) if wants_name && node.kind == "identifier" => {
                types.entry(name).or_insert_with(|| spelt.clone());
                wants_name = false;
            }
            _ => {}
        }
    }
    types
}

/// Whether a leaf names a variable or a field, and not a function that is called or declared.
pub(super) fn is_variable(graph: &Graph<'_>, parents: &[usize], leaf: usize) -> bool {
    let parent = parents[leaf];
    let is_function = parent + 1 == leaf
        && matches!(graph.nodes[parent].kind, "call_expression" | "function_declarator");
    matches!(graph.nodes[leaf].kind, "identifier" | "field_identifier") && !is_function
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_split_at_case_and_punctuation() {
        assert_eq!(parts("readHTTPHeader_v2"), ["read", "http", "header", "v2"]);
        assert_eq!(parts("\"größeMax %d\""), ["größe", "max", "d"]);
        assert_eq!(parts("MAX_LEN"), ["max", "len"]);
        assert_eq!(parts("<="), ["<="]);
    }
}
