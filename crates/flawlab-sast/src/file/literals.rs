//! The values of literals.

/// The value of a whole number or a character, or of a constant that every program knows.
pub(crate) fn number(literal: &str) -> Option<i64> {
    match literal {
        "NULL" | "nullptr" | "false" | "FALSE" | "STDIN_FILENO" => return Some(0),
        "true" | "TRUE" => return Some(1),
        "EOF" | "SOCKET_ERROR" => return Some(-1),
        _ => {}
    }
    if let Some((_, quoted)) = literal.strip_suffix('\'').and_then(|text| text.split_once('\'')) {
        return unescape(quoted).chars().next().map(|character| i64::from(u32::from(character)));
    }
    if let Some(magnitude) = literal.strip_prefix('-') {
        return number(magnitude)?.checked_neg();
    }
    let digits = literal.trim_end_matches(['u', 'U', 'l', 'L']);
    match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => i64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

/// The text of a string literal, with its quotes gone and its escapes read.
pub(crate) fn string(literal: &str) -> Option<String> {
    Some(unescape(literal.strip_prefix('"')?.strip_suffix('"')?))
}

fn unescape(text: &str) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        if character != '\\' {
            plain.push(character);
            continue;
        }
        let (radix, mut code) = match characters.next() {
            Some('x') => (16, 0),
            Some(digit @ '0'..='7') => (8, u32::from(digit) - u32::from('0')),
            Some('n') => (0, 10),
            Some('r') => (0, 13),
            Some('t') => (0, 9),
            Some('\n') | None => continue,
            Some(other) => (0, u32::from(other)),
        };
        for _ in 0..2 {
            if let Some(digit) = characters.next_if(|next| radix > 0 && next.is_digit(radix)) {
                code = code * radix + digit.to_digit(radix).unwrap_or(0);
            }
        }
        plain.extend(char::from_u32(code));
    }
    plain
}
