//! `scanf` and `gets` that read more than their buffer holds. Input that fits is read as before.

use std::ops::Range;

use flawlab_core::finding::Finding;
use flawlab_lang::c::{Dialect, tokens};
use tree_sitter::Node;

use super::edit::Edit;
use super::site::{Draft, Site};
use crate::fix::code::{Unit, is_conditional};
use crate::fix::proof::capacity::capacity;
use crate::fix::refusal::Refusal;
use crate::syntax::{Call, spans_line};

pub(super) const SCANNERS: [&str; 3] = ["scanf", "fscanf", "sscanf"];
const READ_LINE: &str = "read_bounded_line";

pub(super) fn calls_at<'t>(
    unit: &Unit<'t>,
    function: Node<'t>,
    finding: &Finding,
) -> impl Iterator<Item = Call<'t>> + use<'t> {
    let line = finding.line;
    unit.syntax.calls(function).filter(move |call| spans_line(call.node, line))
}

/// A function that reads as `gets` does for every line that fits, even one with a NUL in it. The
/// rest of a longer line is dropped.
fn line_reader(unit: &Unit<'_>) -> String {
    let [line, size, length, next] =
        ["line", "size", "length", "next"].map(|stem| unit.fresh_name(stem, None));
    format!(
        "static char *{READ_LINE}(char *{line}, size_t {size}) {{
\tsize_t {length} = 0;
\tint {next} = getchar();
\tif ({next} == EOF) {{
\t\treturn NULL;
\t}}
\twhile ({next} != EOF && {next} != '\\n') {{
\t\tif ({length} + 1 < {size}) {{
\t\t\t{line}[{length}++] = (char) {next};
\t\t}}
\t\t{next} = getchar();
\t}}
\t{line}[{length}] = '\\0';
\treturn {next} == EOF && !feof(stdin) ? NULL : {line};
}}"
    )
}

pub(super) fn bounded_gets(site: &Site<'_, '_>, finding: &Finding) -> Result<Edit, Refusal> {
    let unit = site.unit;
    // A helper outside of the function's `#if` would be unused in some builds.
    let is_plain = unit.dialect == Dialect::C && !is_conditional(site.function);
    let call =
        calls_at(unit, site.function, finding).find_map(|call| unit.call_to(&["gets"], call.node));
    let call = call.filter(|_| is_plain).ok_or(Refusal::UnknownShape)?;
    let [argument] = call.arguments[..] else { return Err(Refusal::UnknownShape) };
    let buffer = capacity(unit, argument).ok_or(Refusal::UnknownSize)?;
    // `sizeof` must not repeat a side effect, as in `gets(lines[count++])`.
    let has_effect =
        tokens(buffer.buffer).any(|word| matches!(word, "++" | "--" | "(") || word.ends_with('='));
    let size = match buffer.bytes {
        _ if buffer.is_array && !has_effect => format!("sizeof({})", buffer.buffer),
        Some(bytes @ 1..) => bytes.to_string(),
        _ => return Err(Refusal::UnknownSize),
    };

    let reader = line_reader(unit);
    let is_defined_above = unit.functions().any(|other| {
        other.end_byte() <= site.function.start_byte()
            && !is_conditional(other)
            && tokens(unit.text(other)).eq(tokens(&reader))
    });
    if !is_defined_above && unit.mentions_any(&[READ_LINE]) {
        return Err(Refusal::UnknownShape);
    }
    site.finish(Draft {
        title: format!("Read no more than `{}` holds", buffer.buffer),
        changes: vec![(
            call.node.byte_range(),
            format!("{READ_LINE}({}, {size})", unit.text(argument)),
        )],
        uses: vec!["getchar", "feof", "stdin", "EOF"],
        helper: (!is_defined_above).then_some(reader),
    })
}

pub(super) fn bounded_scanf(site: &Site<'_, '_>, finding: &Finding) -> Result<Edit, Refusal> {
    let unit = site.unit;
    let (mut changes, mut buffers) = (Vec::new(), Vec::new());
    for call in
        calls_at(unit, site.function, finding).filter_map(|call| unit.call_to(&SCANNERS, call.node))
    {
        let arguments = call.arguments.get(usize::from(call.name != "scanf")..).unwrap_or_default();
        let Some((&literal, targets)) = arguments.split_first() else { continue };
        let format = Some(unit.text(literal)).filter(|_| literal.kind() == "string_literal");
        // A macro among the arguments could stand for several of them.
        let widths = format.and_then(conversions).filter(|widths| widths.len() == targets.len());
        for (width, &target) in widths.ok_or(Refusal::UnknownShape)?.into_iter().zip(targets) {
            let Some((width, buffer)) = width.zip(capacity(unit, target)) else { continue };
            let Some(most) = buffer.bytes.filter(|&bytes| bytes > 1).map(|bytes| bytes - 1) else {
                continue;
            };
            if !unit.text(literal)[width.clone()]
                .parse()
                .is_ok_and(|given: i32| (1..=most).contains(&given))
            {
                let start = literal.start_byte();
                changes.push((start + width.start..start + width.end, most.to_string()));
                buffers.push(buffer.buffer);
            }
        }
    }
    if buffers.is_empty() {
        return Err(Refusal::UnknownSize);
    }
    let title = format!("Read no more than `{}` holds", buffers.join("` or `"));
    site.finish(Draft { title, changes, ..Draft::default() })
}

/// For each conversion that takes an argument, the place of its width if it reads a narrow string.
/// `None` for a format that names its arguments by number, or that spells a character by its code.
fn conversions(format: &str) -> Option<Vec<Option<Range<usize>>>> {
    let (bytes, mut found, mut at) = (format.as_bytes(), Vec::new(), 0);
    if bytes.windows(2).any(|two| two[0] == b'\\' && !b"nrtvf\\\"'".contains(&two[1])) {
        return None;
    }
    let skip = |from: usize, among: &[u8]| {
        from + bytes[from..].iter().take_while(|byte| among.contains(byte)).count()
    };
    while let Some(offset) = format.get(at..).and_then(|rest| rest.find('%')) {
        let start = skip(at + offset + 1, b"*");
        let (assigns, width) = (start == at + offset + 1, start..skip(start, b"0123456789"));
        at = skip(width.end, b"hlLjztqm");
        let letter = *bytes.get(at).filter(|letter| b"diouxXaAeEfFgGcspn[%".contains(letter))?;
        let is_narrow = at == width.end;
        if letter == b'[' {
            // The set's first member can be a `]`.
            at += if bytes.get(at + 1) == Some(&b'^') { 3 } else { 2 };
            at += format.get(at..)?.find(']')?;
        }
        at += 1;
        if assigns && letter != b'%' {
            found.push((is_narrow && matches!(letter, b's' | b'[')).then_some(width));
        }
    }
    Some(found)
}
