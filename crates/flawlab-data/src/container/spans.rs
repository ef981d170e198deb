//! Finding where a line or a JSON value ends, in bytes that are not yet decoded.

/// Returns the length of the first line without its end, if `text` reaches that end.
pub fn line_length(text: &[u8]) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', text)
}

/// Returns the first lines that are not blank, each with its offset. A header is among them.
pub fn first_lines(head: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut offset = 0;
    let lines = head.split(|byte| matches!(byte, b'\n' | b'\r')).map(move |line| {
        let start = offset;
        offset += line.len() + 1;
        (start, line)
    });
    lines.filter(|(_, line)| !line.trim_ascii().is_empty()).take(50)
}

/// Returns the length of the JSON value that starts `text`, if it ends there. Its syntax is checked
/// later.
pub fn value_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        match text.get(at)? {
            b'"' => loop {
                at += 1;
                at += memchr::memchr2(b'"', b'\\', text.get(at..)?)?;
                if text[at] == b'"' {
                    break;
                }
                at += 1;
            },
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ => {
                let ends_word = |byte: &u8| b",]}".contains(byte) || byte.is_ascii_whitespace();
                return text[1..].iter().position(ends_word).map(|length| length + 1);
            }
        }
        at += 1;
        if depth == 0 {
            return Some(at);
        }
    }
}
