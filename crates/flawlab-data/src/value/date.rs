//! Dates, as `YYYY-MM-DD` or a prefix of it.

use serde_json::Value;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// How a file writes 01/02/2024. Only its other dates can tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Date {
    Missing,
    /// With the order that it proves, if any.
    Certain(String, Option<Order>),
    Either {
        day_first: String,
        month_first: String,
    },
    Unreadable,
}

pub fn parse(value: &Value) -> Date {
    let Some(text) = super::text(value) else { return Date::Missing };
    let certain = |date: Option<String>| date.map_or(Date::Unreadable, |d| Date::Certain(d, None));
    if is_iso(&text) {
        return Date::Certain(text, None);
    }
    if let Ok(number) = text.parse::<f64>() {
        return certain(from_number(number));
    }
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric() && c != ':');
    let month = words.clone().find_map(|word| MONTHS.iter().position(|m| word.starts_with(m)));
    // A time of day has colons, and in `2024-02-01T10:00` it clings to the day.
    let digits = words.filter_map(|word| {
        let (digits, rest) = word.split_at(word.bytes().take_while(u8::is_ascii_digit).count());
        digits.parse::<u32>().ok().filter(|_| !rest.starts_with(':'))
    });
    let numbers: Vec<_> = digits.take(3).collect();
    match (month.map(|index| index as u32 + 1), &numbers[..]) {
        (Some(month), &[year @ 1000..=9999, day, ..] | &[day, year, ..]) => {
            certain(iso(year, month, day))
        }
        (Some(month), &[year]) | (None, &[year, month]) => {
            certain(iso(year, month, 1).map(|date| date[..7].to_owned()))
        }
        (None, &[year @ 1000..=9999, month, day]) => certain(iso(year, month, day)),
        // Nobody puts the month first between dots.
        (None, &[day, month, year]) if text.matches('.').count() == 2 => {
            certain(iso(year, month, day))
        }
        (None, &[first, second, year]) => {
            match (iso(year, second, first), iso(year, first, second)) {
                (Some(date), Some(_)) if first == second => Date::Certain(date, None),
                (Some(day_first), Some(month_first)) => Date::Either { day_first, month_first },
                (Some(date), None) => Date::Certain(date, Some(Order::DayFirst)),
                (None, Some(date)) => Date::Certain(date, Some(Order::MonthFirst)),
                (None, None) => Date::Unreadable,
            }
        }
        _ => Date::Unreadable,
    }
}

/// Whether `text` is already a real `YYYY-MM-DD`, as nearly all dates are.
fn is_iso(text: &str) -> bool {
    let shape = text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    let number = |from: usize, to: usize| text[from..to].parse().unwrap_or_default();
    shape.eq(*b"0000-00-00") && exists(number(0, 4), number(5, 7), number(8, 10))
}

/// The forms are told apart by size: between 1954 and 2100 their ranges do not overlap.
fn from_number(number: f64) -> Option<String> {
    /// 1970-01-01, as a spreadsheet counts days.
    const SPREADSHEET_EPOCH: u64 = 25_569;
    match number as u64 {
        year @ 1900..=2100 if number.fract() == 0.0 => Some(year.to_string()),
        serial @ SPREADSHEET_EPOCH..73_000 => from_days(serial - SPREADSHEET_EPOCH),
        compact @ 19_000_000..21_010_000 => {
            iso(compact as u32 / 10_000, compact as u32 / 100 % 100, compact as u32 % 100)
        }
        seconds @ 100_000_000..4_100_000_000 => from_days(seconds / 86_400),
        millis @ 100_000_000_000..4_100_000_000_000 => from_days(millis / 86_400_000),
        nanos @ 100_000_000_000_000_000..4_100_000_000_000_000_000 => {
            from_days(nanos / 86_400_000_000_000)
        }
        _ => None,
    }
}

fn from_days(since_1970: u64) -> Option<String> {
    let mut left = u32::try_from(since_1970).ok()?;
    for (year, month) in (1970..=2100).flat_map(|year| (1..=12).map(move |month| (year, month))) {
        match left.checked_sub(days_in(year, month)) {
            Some(later) => left = later,
            None => return iso(year, month, left + 1),
        }
    }
    None
}

fn days_in(year: u32, month: u32) -> u32 {
    let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    match month {
        2 => 28 + u32::from(is_leap),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    }
}

fn exists(year: u32, month: u32, day: u32) -> bool {
    (1900..=2100).contains(&year) && (1..=days_in(year, month)).contains(&day)
}

fn iso(year: u32, month: u32, day: u32) -> Option<String> {
    exists(year, month, day).then(|| format!("{year}-{month:02}-{day:02}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_day_in_many_spellings() {
        for text in [
            "2016-02-29",
            "2016/2/29",
            "2016-02-29T23:59:59-05:00",
            "2016-02-29 08:00:00+00:00",
            "29.02.2016",
            "29/02/2016",
            "2/29/2016, 16:11:21",
            "29 Feb 2016",
            "February 29th, 2016",
            "Mon Feb 29 10:00:00 2016 +0100",
            "20160229",
            "42429",
            "1456747200",
            "1456747200000",
        ] {
            assert!(
                matches!(parse(&text.into()), Date::Certain(d, _) if d == "2016-02-29"),
                "{text}"
            );
        }
    }

    #[test]
    fn nothing_is_guessed() {
        assert!(matches!(parse(&"01/02/2024".into()), Date::Either { .. }));
        assert_eq!(parse(&"2016-02".into()), Date::Certain("2016-02".into(), None));
        for text in ["2015-02-29", "1/2/24", "soon", "2016-13-01", "12"] {
            assert_eq!(parse(&text.into()), Date::Unreadable, "{text}");
        }
    }
}
