//! A graph in Graphviz's language.

use std::fmt::{self, Display, Formatter};

use crate::graph::{EdgeKind, Graph, Node};

const LABEL_CHARACTERS: usize = 48;

/// Displays a graph in Graphviz's language.
pub struct Dot<'a>(pub &'a Graph<'a>);

impl Display for Dot<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self(graph) = self;
        writeln!(out, "digraph code {{\n  node [fontname=monospace];\n  edge [fontsize=9];")?;
        for node in &graph.nodes {
            let shape = if node.step { "box" } else { "plaintext" };
            writeln!(
                out,
                "  {} [shape={shape}, label=\"{}: {}\"];",
                node.id,
                node.line,
                label(node)
            )?;
        }
        for edge in &graph.edges {
            let colour = match edge.kind {
                EdgeKind::Ast | EdgeKind::NextToken => "gray50",
                EdgeKind::Cfg => "black",
                EdgeKind::Data => "blue",
                EdgeKind::Control => "red3",
                EdgeKind::LastRead | EdgeKind::LastWrite | EdgeKind::ComputedFrom => "darkgreen",
            };
            let (from, to, name) = (edge.from, edge.to, edge.kind.name());
            writeln!(out, "  {from} -> {to} [label={name}, color={colour}, fontcolor={colour}];")?;
        }
        writeln!(out, "}}")
    }
}

/// The start of a step's or a token's text, and any other node's kind.
fn label(node: &Node<'_>) -> String {
    let shows_text = (node.step || node.token.is_some()) && !node.text.is_empty();
    let text = if shows_text { node.text } else { node.kind };
    let mut label = String::new();
    for (count, character) in text.chars().take_while(|c| !matches!(c, '\r' | '\n')).enumerate() {
        match character {
            _ if count == LABEL_CHARACTERS => return label + "…",
            '"' | '\\' => label.extend(['\\', character]),
            // Graphviz would read `&amp;` in a string as an entity.
            '&' => label.push_str("&amp;"),
            _ if character.is_control() => label.push(' '),
            _ => label.push(character),
        }
    }
    label
}
