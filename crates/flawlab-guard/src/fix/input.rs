//! `scanf` and `gets` that read more than their buffer holds.

use std::ops::Range;

use super::edit::{Edit, Site};
use super::variables::capacity;
use crate::syntax::{Call, spans_line};

const READ_LINE: &str = "read_bounded_line";
/// As `gets`, for every line that fits. The rest of a longer one is dropped.
const READ_LINE_BODY: &str = "(char *line, int size) {
\tchar *end;
\tint next = 0;
\tif (fgets(line, size, stdin) == NULL)
\t\treturn NULL;
\tend = strchr(line, '\\n');
\tif (end != NULL)
\t\t*end = '\\0';
\twhile (end == NULL && next != '\\n' && next != EOF)
\t\tnext = getchar();
\treturn line;
}";

pub(super) fn bounds(site: &Site<'_>) -> Vec<Edit> {
    let calls =
        site.syntax.calls(site.function).filter(|call| spans_line(call.node, site.finding.line));
    let mut edits = calls.filter_map(|call| match call.name {
        "gets" => bounded_gets(site, &call),
        "scanf" => bounded_scanf(site, &call, 0),
        "fscanf" | "sscanf" => bounded_scanf(site, &call, 1),
        _ => None,
    });
    Vec::from_iter(edits.next())
}

fn bounded_gets<'t>(site: &Site<'t>, call: &Call<'t>) -> Option<Edit> {
    let syntax = site.syntax;
    let capacity = capacity(syntax, *call.arguments.first()?)?;
    let has_helper = syntax.functions().any(|own| syntax.declared_name(own) == Some(READ_LINE));
    Some(Edit {
        title: format!("Read no more than `{}` holds", capacity.buffer),
        changes: vec![(
            call.node.byte_range(),
            format!("{READ_LINE}({}, {})", capacity.buffer, capacity.spelt),
        )],
        headers: vec!["stdio", "string"],
        helper: (!has_helper).then(|| format!("static char *{READ_LINE}{READ_LINE_BODY}")),
    })
}

/// `format` is the place of that argument.
fn bounded_scanf<'t>(site: &Site<'t>, call: &Call<'t>, format: usize) -> Option<Edit> {
    let literal = *call.arguments.get(format).filter(|own| own.kind() == "string_literal")?;
    let (spelt, mut edit, mut buffers) = (site.syntax.of(literal), Edit::default(), Vec::new());
    for (width, &argument) in conversions(spelt)?.into_iter().zip(&call.arguments[format + 1..]) {
        let Some((width, capacity)) = width.zip(capacity(site.syntax, argument)) else { continue };
        let most = capacity.bytes.and_then(|bytes| bytes.checked_sub(1)).filter(|&most| most > 0);
        if let Some(most) =
            most.filter(|&most| !spelt[width.clone()].parse().is_ok_and(|given: u64| given <= most))
        {
            edit.changes.push((
                literal.start_byte() + width.start..literal.start_byte() + width.end,
                most.to_string(),
            ));
            buffers.push(capacity.buffer);
        }
    }
    let title = format!("Read no more than `{}` holds", buffers.join("` or `"));
    (!buffers.is_empty()).then_some(Edit { title, ..edit })
}

/// For each conversion that takes an argument, the place of its width if it reads a narrow string.
/// `None` for a format that names its arguments by number.
fn conversions(format: &str) -> Option<Vec<Option<Range<usize>>>> {
    let (bytes, mut found, mut at) = (format.as_bytes(), Vec::new(), 0);
    let skip = |from: usize, within: &[u8]| {
        from + bytes[from..].iter().take_while(|own| within.contains(own)).count()
    };
    while let Some(offset) = format.get(at..).and_then(|rest| rest.find('%')) {
        let start = skip(at + offset + 1, b"*");
        let (assigns, width) = (start == at + offset + 1, start..skip(start, b"0123456789"));
        at = skip(width.end, b"hlLjztqm");
        let (letter, is_narrow) = (*bytes.get(at).filter(|&&own| own != b'$')?, at == width.end);
        if letter == b'[' {
            // The set's first member can be a `]`.
            at = skip(at + 1, b"^") + 1;
            at += format.get(at..)?.find(']')?;
        }
        at += 1;
        if assigns && letter != b'%' {
            found.push((is_narrow && matches!(letter, b's' | b'[')).then_some(width));
        }
    }
    Some(found)
}
