//! Algorithms that are broken, keys that are too short, and cryptography that is home-made.

use crate::file::{File, Function, Syntax, names};
use crate::flaw::{Flaw, FlawKind};
use crate::rules::{Algorithm, AlgorithmKind, RuleIndex};

const LEAST_KEY_BITS: i64 = 2048;

pub(super) fn flaws(file: &File<'_>, rules: &RuleIndex) -> Vec<Flaw> {
    let is_program = file.defines("main");
    let mut flaws = Vec::new();
    for function in &file.functions {
        let mut reported = Vec::<&str>::new();
        for node in file.tree.descendants(function.node) {
            flaws.extend(short_key(file, rules, node));
            let Some(algorithm) = chosen_algorithm(file, rules, node) else { continue };
            if reported.contains(&algorithm.name.as_str()) {
                continue;
            }
            reported.push(&algorithm.name);
            if is_relied_on(file, function, node, algorithm, is_program) {
                let (kind, word) = match algorithm.kind {
                    AlgorithmKind::Hash => (FlawKind::Hash, "is a broken hash"),
                    AlgorithmKind::Cipher => (FlawKind::Cipher, "does not keep data secret"),
                    AlgorithmKind::Protocol => (FlawKind::Cipher, "is a broken protocol"),
                };
                let message = format!("{} {word}", algorithm.name);
                flaws.push(Flaw { start: file.start(node), kind, message, taint: None });
            }
        }
        flaws.extend(home_made(file, function));
    }
    flaws
}

/// The broken algorithm that a name chooses, or that a text chooses in a call such as `EVP_MD_fetch`.
fn chosen_algorithm<'r>(
    file: &File<'_>,
    rules: &'r RuleIndex,
    node: usize,
) -> Option<&'r Algorithm> {
    let tree = &file.tree;
    match tree.kind(node) {
        "identifier" if !tree.is(node, "declarator") => {
            rules.algorithms.first(file.macros.first_name(tree.text(node)))
        }
        "string_literal" => {
            let callee = tree.last_name(tree.field(tree.parent(tree.parent(node)), "function")?)?;
            let name = callee.starts_with("EVP_").then(|| file.string(node))??;
            rules.algorithms.first(&format!("EVP_{}", name.to_lowercase().replace('-', "_")))
        }
        _ => None,
    }
}

/// Whether security rests on the algorithm. A library may offer it among others, and a broken hash
/// still makes a good checksum.
fn is_relied_on(
    file: &File<'_>,
    function: &Function<'_>,
    node: usize,
    algorithm: &Algorithm,
    is_program: bool,
) -> bool {
    let tree = &file.tree;
    let is_one_option = tree.ancestors(node).any(|around| match tree.kind(around) {
        "case_statement" | "conditional_expression" | "initializer_list" => true,
        "call_expression" => {
            tree.field(around, "function").is_some_and(|callee| tree.text(callee).ends_with("cmp"))
        }
        _ => matches!(tree.operator(around), "==" | "!=") && tree.parent(node) == around,
    });
    let words = || {
        tree.descendants(function.node)
            .filter(|&leaf| tree.syntax[leaf].is_token)
            .map(|leaf| tree.text(leaf))
    };
    let is_for_secrets = || words().any(names::is_about_security);
    let is_checksum = || {
        words().any(|word| {
            names::has_stem(word, &["checksum", "etag", "cache", "uuid", "websocket", "dedup"])
        })
    };
    // A function that is named after the algorithm leaves the choice to its callers.
    let first_word =
        algorithm.name.split(' ').next().unwrap_or_default().replace('-', "").to_lowercase();
    let is_wrapper = function.name.to_lowercase().contains(&first_word) && !is_program;
    match algorithm.kind {
        _ if is_one_option || names::has_stem(function.name, &["test"]) => false,
        AlgorithmKind::Hash if words().any(|word| word.to_lowercase().contains("sha256")) => false,
        AlgorithmKind::Hash => is_for_secrets() || is_program && !is_checksum(),
        AlgorithmKind::Cipher | AlgorithmKind::Protocol => !is_wrapper,
    }
}

fn short_key(file: &File<'_>, rules: &RuleIndex, call: usize) -> Option<Flaw> {
    let tree = &file.tree;
    let callee = (tree.kind(call) == "call_expression").then(|| tree.field(call, "function"))??;
    let rule = rules.key_sizes.first(tree.last_name(callee)?)?;
    let bits = file.number(*tree.arguments(call).get(rule.argument.checked_sub(1)?)?)?;
    (bits < LEAST_KEY_BITS).then(|| Flaw {
        start: file.start(call),
        kind: FlawKind::KeySize,
        message: format!("a key of {bits} bits can be broken"),
        taint: None,
    })
}

/// A function that says that it encrypts, or hashes a password, and only does a little arithmetic on
/// each byte.
fn home_made(file: &File<'_>, function: &Function<'_>) -> Option<Flaw> {
    const PLAIN_CALLS: [&str; 9] =
        ["str", "is", "to", "mem", "malloc", "size", "length", "print", "snprintf"];
    let (tree, name) = (&file.tree, function.name);
    let nodes = || tree.descendants(function.node);
    let (kind, operators, what): (_, &[&str], _) = if names::has_stem(name, &["encrypt", "cipher"])
    {
        // A real cipher has rounds, which shift bits.
        if nodes().any(|node| matches!(tree.operator(node), "<<" | ">>")) {
            return None;
        }
        (FlawKind::Cipher, &["^", "^="], "cipher, which gives its key away")
    } else if names::has_stem(name, &["hash"]) && names::is_about_security(name) {
        (FlawKind::Hash, &["^", "^=", "*", "*=", "<<", "+="], "hash, which is easy to reverse")
    } else {
        return None;
    };
    let mut callees = nodes().filter_map(|node| tree.last_name(tree.field(node, "function")?));
    if !callees.all(|callee| PLAIN_CALLS.iter().any(|start| callee.starts_with(start))) {
        return None;
    }
    let rotates_letters = |node: usize| {
        tree.operator(node) == "%"
            && tree.field(node, "right").and_then(|right| file.number(right)) == Some(26)
    };
    let is_mixing = |node| {
        tree.kind(node) != "pointer_expression" && operators.contains(&tree.operator(node))
            || rotates_letters(node)
    };
    let mixing = nodes().find(|&node| is_mixing(node) && tree.is_in_loop(node))?;
    Some(Flaw {
        start: file.start(mixing),
        kind,
        message: format!("`{name}` is a home-made {what}"),
        taint: None,
    })
}
