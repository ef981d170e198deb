//! Guessing whether an `#if` holds in a usual build, which is a release build on Linux.

use std::sync::LazyLock;

use regex::Regex;

use crate::token::{Token, closing, outermost};

/// The macros that a usual build does not define.
static UNUSUAL: LazyLock<Regex> = LazyLock::new(|| {
    let debugging = r"(^|[^N])DEBUG|TRACE|UNIT_?TEST|FUZZ|VALGRIND|DOXYGEN|COVERITY";
    let turned_off = r"(^|_)(DISABLED?|NO|WITHOUT|OMIT)_";
    let platform = r"(^|_)(WIN(32|64|CE|DOWS)?|MSC|MSDOS|MINGW\d*|CYGWIN|OS2|OS400|VMS|AMIGA\w*|APPLE|BORLANDC|WATCOMC|DJGPP|NETWARE|TANDEM|AIX|hpux|sun)(_|$)";
    Regex::new(&[debugging, turned_off, platform].join("|")).expect("the pattern is valid")
});
/// No real condition has its brackets this deep.
const MOST_DEPTH: usize = 16;

/// Whether `condition` holds in a usual build. It is `None` where that depends on the configuration.
pub(super) fn usually_holds(condition: &[Token<'_>]) -> Option<bool> {
    evaluate(condition, MOST_DEPTH)
}

fn evaluate(condition: &[Token<'_>], depth_left: usize) -> Option<bool> {
    let depth_left = depth_left.checked_sub(1)?;
    // One true operand decides an `||`, and one false operand an `&&`.
    for (operator, deciding) in [("||", true), ("&&", false)] {
        if let Some(at) = outermost(condition).find(|&at| condition[at].text == operator) {
            let sides = [&condition[..at], &condition[at + 1..]];
            let values = sides.map(|side| evaluate(side, depth_left));
            return if values.contains(&Some(deciding)) {
                Some(deciding)
            } else {
                values[0].and(values[1])
            };
        }
    }
    match condition {
        [first, rest @ ..] if first.text == "!" => evaluate(rest, depth_left).map(|holds| !holds),
        [first, rest @ ..] if first.text == "defined" => evaluate(rest, depth_left),
        [first, inner @ .., _]
            if first.text == "(" && closing(condition) == Some(inner.len() + 1) =>
        {
            evaluate(inner, depth_left)
        }
        [name] => (name.text == "0" || UNUSUAL.is_match(name.text)).then_some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::c::spanned_tokens;

    #[test]
    fn only_what_the_unusual_macros_decide_is_known() {
        for (condition, holds) in [
            ("defined(_WIN32)", Some(false)),
            ("!defined(APP_DISABLE_FTP) && defined(HAVE_X)", None),
            ("defined(HAVE_X) && (DEBUGBUILD || defined __APPLE__)", Some(false)),
            ("HAVE_X || !defined(NO_FLOAT)", Some(true)),
            ("NDEBUG", None),
            ("VERSION > 0", None),
        ] {
            let tokens = Vec::from_iter(spanned_tokens(condition));
            assert_eq!(usually_holds(&tokens), holds, "{condition}");
        }
    }
}
