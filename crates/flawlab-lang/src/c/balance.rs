//! Telling whole functions from ones that lost or repeat lines.

use super::normalize::normalize;
use super::pieces::{Kind, pieces};
use crate::brackets::close_in_order;
use crate::steps::Normalize;

/// Whether every bracket of `code` is closed in order. The branches of an `#if` may each open the
/// same block, so it is enough that the brackets match with every condition true, or every one false.
pub fn is_balanced(code: &str) -> bool {
    if brackets_match(code) {
        return true;
    }
    if !code.contains('#') {
        return false;
    }
    let text = normalize(code, Normalize::FULL).text;
    brackets_match(&preprocess(&text, true)) || brackets_match(&preprocess(&text, false))
}

fn brackets_match(code: &str) -> bool {
    close_in_order(brackets(code))
}

/// The brackets outside comments and literals.
fn brackets(code: &str) -> Vec<u8> {
    const IS_BRACKET: [u8; 256] = {
        let (mut table, mut byte) = ([0; 256], 0);
        while byte < table.len() {
            table[byte] = matches!(byte as u8, b'(' | b')' | b'[' | b']' | b'{' | b'}') as u8;
            byte += 1;
        }
        table
    };
    // Writing every byte and advancing past brackets avoids a branch that cannot be predicted.
    let (mut found, mut count) = (vec![0; code.len()], 0);
    for (_, text) in pieces(code).filter(|(kind, _)| *kind == Kind::Code) {
        for byte in text.bytes() {
            found[count] = byte;
            count += usize::from(IS_BRACKET[usize::from(byte)]);
        }
    }
    found.truncate(count);
    found
}

/// `text` without its directives, as if every condition had the value `conditions`.
fn preprocess(text: &str, conditions: bool) -> String {
    let mut kept = String::new();
    let mut depth = 0_usize;
    // The depth of the conditional whose branch is being left out.
    let mut skipping = None;
    let mut in_directive = false;
    for line in text.lines() {
        let directive = line.strip_prefix('#').filter(|_| !in_directive).map(str::trim_start);
        match directive {
            Some(name) if name.starts_with("if") => {
                depth += 1;
                skipping = skipping.or((!conditions).then_some(depth));
            }
            Some(name) if name.starts_with("el") && conditions => {
                skipping = skipping.or(Some(depth))
            }
            Some(name) if name.starts_with("else") => skipping = skipping.filter(|&at| at != depth),
            Some(name) if name.starts_with("endif") => {
                skipping = skipping.filter(|&at| at != depth);
                depth = depth.saturating_sub(1);
            }
            None if !in_directive && skipping.is_none() => kept.extend([line, "\n"]),
            _ => {}
        }
        in_directive = (in_directive || directive.is_some()) && line.ends_with('\\');
    }
    kept
}
