//! The value of a constant expression that is given as tokens.

use super::literals;

/// The operators, from the one that binds least.
const LEVELS: [&[&str]; 4] = [&["|"], &["<<", ">>"], &["+", "-"], &["*", "/"]];

/// The value of `tokens`, unless they hold anything but whole numbers and plain operators.
pub(super) fn evaluate(tokens: &[&str]) -> Option<i64> {
    let mut rest = tokens;
    expression(&mut rest, 0).filter(|_| rest.is_empty())
}

fn expression(rest: &mut &[&str], level: usize) -> Option<i64> {
    let Some(operators) = LEVELS.get(level) else { return operand(rest) };
    let mut value = expression(rest, level + 1)?;
    while let Some((&operator, after)) = rest.split_first().filter(|(t, _)| operators.contains(t)) {
        *rest = after;
        let right = expression(rest, level + 1)?;
        value = match operator {
            "|" => value | right,
            "<<" => value.checked_shl(right.try_into().ok()?)?,
            ">>" => value.checked_shr(right.try_into().ok()?)?,
            "+" => value.checked_add(right)?,
            "-" => value.checked_sub(right)?,
            "*" => value.checked_mul(right)?,
            _ => value.checked_div(right)?,
        };
    }
    Some(value)
}

fn operand(rest: &mut &[&str]) -> Option<i64> {
    match *rest.split_off_first()? {
        "-" => operand(rest)?.checked_neg(),
        "(" => {
            let value = expression(rest, 0)?;
            (*rest.split_off_first()? == ")").then_some(value)
        }
        token => literals::number(token),
    }
}
