//! Finding quoted code among the lines of the function.

use std::collections::{HashMap, HashSet};

pattern!(pub NUMBERED = r"^\s*(\d+)\s*[:|]");

/// A fragment is searched for in every line, so their number is bounded.
const FRAGMENTS_SEARCHED: usize = 64;

/// Code without its whitespace.
pub fn compact(code: &str) -> String {
    code.chars().filter(|c| !c.is_whitespace()).collect()
}

/// A line as a location prompt shows it, without its `12: `.
pub fn without_number(line: &str) -> &str {
    NUMBERED.find(line).map_or(line, |number| &line[number.end()..])
}

/// What two copies of a line share. `None` for lines such as `}` that identify nothing.
fn key(line: &str) -> Option<String> {
    let statement = line.split("//").next()?.split("/*").next()?.split(" # ").next()?;
    let key = compact(statement).trim_matches(['`', ';', '{', '}']).to_owned();
    (key.contains(char::is_alphanumeric) && key != "else").then_some(key)
}

/// The lines of the function that was asked about, indexed by their text.
pub struct Listing {
    /// The numbers of the lines with each key, ascending.
    numbers: HashMap<String, Vec<u32>>,
    /// The number of the last line, or `None` when the code is unknown.
    pub last_line: Option<u32>,
    searches_left: usize,
}

impl Listing {
    pub fn new(code: &str) -> Self {
        let mut numbers: HashMap<String, Vec<u32>> = HashMap::new();
        let mut last_line = None;
        for (number, line) in (1..=u32::MAX).zip(code.lines()) {
            last_line = Some(number);
            if let Some(key) = key(line) {
                numbers.entry(key).or_default().push(number);
            }
        }
        Self { numbers, last_line, searches_left: FRAGMENTS_SEARCHED }
    }

    /// The line that `quote` repeats whole; of several, the nearest to line `near`.
    pub fn line(&self, quote: &str, near: u32) -> Option<u32> {
        let numbers = self.numbers.get(&key(quote)?)?;
        let after = numbers.partition_point(|&number| number < near);
        let neighbours = [numbers.get(after), numbers[..after].last()];
        neighbours.into_iter().flatten().copied().min_by_key(|number| number.abs_diff(near))
    }

    /// The only line that holds `quote`, which must be more than a name.
    pub fn fragment(&mut self, quote: &str) -> Option<u32> {
        let quote = key(quote).filter(|quote| quote.contains(['(', '[', '=', '<', '>']))?;
        self.searches_left = self.searches_left.checked_sub(1)?;
        let holders = self.numbers.iter().filter(|(line, _)| line.contains(&quote));
        let mut numbers = holders.flat_map(|(_, numbers)| numbers);
        numbers.next().copied().filter(|_| numbers.next().is_none())
    }

    /// Whether `named` takes in every statement, as a copy of the whole function does.
    pub fn is_whole(&self, named: impl Iterator<Item = u32>) -> bool {
        let named: HashSet<u32> = named.collect();
        self.numbers.len() > 2 && self.numbers.values().flatten().all(|line| named.contains(line))
    }
}
