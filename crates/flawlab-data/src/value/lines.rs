//! Flaw lines, from numbers, from their text or from Big-Vul's markers. All results are one-based.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Parsed, text, unpacked};
use crate::error::Expected;
use crate::text::lines;

/// Reads the numbers in a list, in a text such as `[4, 5]`, `4,5` or `4-6`, or in SVEN's
/// `line_changes`.
pub fn numbers(value: &Value) -> Parsed<Vec<i64>> {
    let mut found = Vec::new();
    collect_numbers(value, &mut found).ok_or(Expected::LineNumbers)?;
    Ok(Some(found))
}

fn collect_numbers(value: &Value, found: &mut Vec<i64>) -> Option<()> {
    /// A few bytes of range could otherwise stand for gigabytes of numbers.
    const MAX_COUNT: usize = 1 << 16;
    match value {
        Value::Array(items) => {
            return items.iter().try_for_each(|item| collect_numbers(item, found));
        }
        Value::Object(members) => {
            return collect_numbers(members.get("deleted").or(members.get("line_no"))?, found);
        }
        _ => {}
    }
    let Some(text) = text(value) else { return Some(()) };
    if let object @ Value::Object(_) = &*unpacked(value) {
        return collect_numbers(object, found);
    }
    let whole = |word: &str| word.strip_suffix(".0").unwrap_or(word).parse::<i64>().ok();
    let words = text.split(|c: char| c.is_whitespace() || ",;[]()'\"".contains(c));
    for word in words.filter(|word| !word.is_empty()) {
        let (first, last) = match word.split_once('-') {
            Some((first, last)) if !first.is_empty() => (whole(first)?, whole(last)?),
            _ => (whole(word)?, whole(word)?),
        };
        if usize::try_from(last.checked_sub(first)?).ok()?.saturating_add(found.len()) > MAX_COUNT {
            return None;
        }
        found.extend(first..=last);
    }
    Some(())
}

/// A flaw line's text, with its number within the source file if that is given.
pub struct Quoted {
    text: String,
    in_file: Option<i64>,
}

/// Reads lines joined by `/~/` or line ends, a list of lines, or a list of `[number, line]`.
pub fn quoted(value: &Value) -> Vec<Quoted> {
    let mut found = Vec::new();
    let mut add = |text: &str, in_file: Option<i64>| {
        let lines = text.split("/~/").flat_map(str::lines).zip(0..);
        found.extend(lines.filter(|(line, _)| !line.trim().is_empty()).map(|(line, offset)| {
            Quoted {
                text: line.to_owned(),
                in_file: in_file.map(|first| first.saturating_add(offset)),
            }
        }));
    };
    // A flaw line may be an initialiser, which looks like a set.
    let is_list = value.as_str().is_some_and(|text| text.starts_with('['));
    let list = is_list.then(|| unpacked(value));
    match list.as_deref().unwrap_or(value) {
        Value::Array(items) => {
            for item in items {
                let line = item.as_str().or(item[1].as_str()).unwrap_or_default();
                // Parquet's lists hold one type, so there the number is text.
                add(line, item[0].as_i64().or_else(|| item[0].as_str()?.parse().ok()));
            }
        }
        Value::String(joined) if text(value).is_some() => add(joined, None),
        _ => {}
    }
    found
}

fn without_whitespace(line: &str) -> String {
    line.split_whitespace().collect()
}

/// Whether the numbered lines, blank ones aside, are the quoted ones.
pub fn agree(code: &str, numbers: &[i64], quoted: &[Quoted]) -> bool {
    let numbers: HashSet<_> = numbers.iter().collect();
    let numbered = code.lines().zip(1..).filter(|(_, number)| numbers.contains(number));
    let numbered =
        numbered.map(|(line, _)| without_whitespace(line)).filter(|line| !line.is_empty());
    numbered.eq(quoted.iter().map(|line| without_whitespace(&line.text)))
}

/// Finds where the quoted lines stand in `code`. Those that are not there are left out.
pub fn locate(code: &str, quoted: &[Quoted]) -> Vec<i64> {
    let (mut exact, mut loose) = (HashMap::<_, Vec<i64>>::new(), HashMap::<_, Vec<i64>>::new());
    for (line, number) in code.lines().zip(1..) {
        exact.entry(line).or_default().push(number);
        loose.entry(without_whitespace(line)).or_default().push(number);
    }
    let places =
        |line: &Quoted| loose.get(&without_whitespace(&line.text)).map_or(&[][..], Vec::as_slice);
    let anywhere: Vec<_> = quoted.iter().map(places).collect();
    by_offset(quoted, &anywhere).unwrap_or_else(|| {
        let indented = |(line, anywhere): (&Quoted, _)| {
            exact.get(line.text.as_str()).map_or(anywhere, Vec::as_slice)
        };
        in_order(quoted.iter().zip(anywhere.iter().copied()).map(indented).collect())
    })
}

/// Places lines by their numbers within the file, which differ from their numbers within the
/// function by one offset.
fn by_offset(quoted: &[Quoted], places: &[&[i64]]) -> Option<Vec<i64>> {
    let (rarest, candidates) = quoted.iter().zip(places).min_by_key(|(_, places)| places.len())?;
    candidates.iter().take(100).find_map(|candidate| {
        let offset = rarest.in_file?.checked_sub(*candidate)?;
        let shifted = quoted.iter().zip(places).map(|(line, places)| {
            line.in_file?.checked_sub(offset).filter(|number| places.binary_search(number).is_ok())
        });
        shifted.collect()
    })
}

/// Picks one place for each line, keeping their order. A repeated line such as `}` is taken where
/// it is nearest to the line before it, or to the first line that is not repeated.
fn in_order(mut places: Vec<&[i64]>) -> Vec<i64> {
    places.retain(|places| !places.is_empty());
    let mut chosen: Vec<i64> = Vec::new();
    for places in &places {
        let after = chosen.last().map_or(0, |last| places.partition_point(|place| place <= last));
        chosen.extend(places.get(after).or(places.last()));
    }
    // The search above takes the earliest fit. Lines that open a block belong just above its rest.
    let first_unique = places.iter().position(|places| places.len() == 1).unwrap_or(places.len());
    for index in (1..chosen.len()).rev() {
        let opens_block = index == 1 || chosen[index - 2] + 1 != chosen[index - 1];
        let above = places[index - 1].partition_point(|place| *place < chosen[index]);
        if let Some(nearest) = above.checked_sub(1).map(|at| places[index - 1][at])
            && (index <= first_unique || (opens_block && nearest + 1 == chosen[index]))
        {
            chosen[index - 1] = nearest;
        }
    }
    chosen
}

/// The lines of `code` that follow `//flaw_line_below:` in `marked`. The two do not line up:
/// `marked` has the lines that the fix adds, most under `//fix_flaw_line_below:` but comments under
/// no marker, and it has blank lines that `code` lacks.
pub fn marked(code: &str, marked: &str) -> Vec<i64> {
    const FLAW: &str = "//flaw_line_below";
    let Some(last) = memchr::memmem::find_iter(marked.as_bytes(), FLAW).last() else {
        return Vec::new();
    };
    let needed = memchr::memchr_iter(b'\n', &marked.as_bytes()[..last]).count() + 2;
    let mut unmatched =
        lines(code).map(str::trim_ascii).zip(1..).filter(|(line, _)| !line.is_empty());
    let mut lines = lines(marked).take(needed).map(str::trim_ascii);
    let (mut found, mut is_flaw) = (Vec::new(), false);
    while let Some(line) = lines.next() {
        if line.starts_with("//fix_flaw_line_below") {
            lines.next();
        } else if line.starts_with(FLAW) {
            is_flaw = true;
        } else if line.is_empty() {
            is_flaw = false;
        } else {
            // Only a line that is surely the function's own may be looked for further on.
            let lookahead = if line.starts_with("//") && !is_flaw { 1 } else { 200 };
            let mut ahead = unmatched.clone();
            let same = ahead.by_ref().take(lookahead).find(|(code_line, _)| *code_line == line);
            if let Some((_, number)) = same {
                if is_flaw {
                    found.push(number);
                }
                unmatched = ahead;
            }
            is_flaw = false;
        }
    }
    found
}
