//! Dates, as `YYYY-MM-DD` or a prefix of it.

use jiff::civil::{self, Date};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde_json::Value;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// How a file writes 01/02/2024. Only its other dates can tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

/// What a cell says about a date.
#[derive(Debug, PartialEq, Eq)]
pub enum DateCell {
    Missing,
    Certain {
        date: String,
        /// The order that this date proves its file to have.
        order: Option<Order>,
    },
    /// The date depends on the file's [`Order`].
    Ambiguous {
        day_first: String,
        month_first: String,
    },
    Unreadable,
}

pub fn parse(value: &Value) -> DateCell {
    let Some(text) = super::text(value) else { return DateCell::Missing };
    if is_iso(&text) {
        return certain(Some(text));
    }
    if let Ok(number) = text.parse::<f64>() {
        return certain(from_number(number));
    }
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric() && c != ':');
    let month =
        words.clone().find_map(|word| MONTHS.iter().position(|name| word.starts_with(name)));
    // A time of day has colons, and in `2024-02-01T10:00` it is joined to the day.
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
            certain(iso(year, month, 1).map(|date| date[.."YYYY-MM".len()].to_owned()))
        }
        (None, &[year @ 1000..=9999, month, day]) => certain(iso(year, month, day)),
        // Nobody puts the month first between dots.
        (None, &[day, month, year]) if text.matches('.').count() == 2 => {
            certain(iso(year, month, day))
        }
        (None, &[first, second, year]) => in_either_order(first, second, year),
        _ => DateCell::Unreadable,
    }
}

fn certain(date: Option<String>) -> DateCell {
    date.map_or(DateCell::Unreadable, |date| DateCell::Certain { date, order: None })
}

fn in_either_order(first: u32, second: u32, year: u32) -> DateCell {
    match (iso(year, second, first), iso(year, first, second)) {
        (date, _) if first == second => certain(date),
        (Some(day_first), Some(month_first)) => DateCell::Ambiguous { day_first, month_first },
        (Some(date), None) => DateCell::Certain { date, order: Some(Order::DayFirst) },
        (None, Some(date)) => DateCell::Certain { date, order: Some(Order::MonthFirst) },
        (None, None) => DateCell::Unreadable,
    }
}

/// Whether `text` is already a real `YYYY-MM-DD`, as nearly all dates are.
fn is_iso(text: &str) -> bool {
    let shape = text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    shape.eq(*b"0000-00-00") && text.parse().is_ok_and(|date| is_plausible(&date))
}

/// Reads a year, a spreadsheet's count of days, `YYYYMMDD` or a Unix time. These are told apart by
/// size, since their ranges do not overlap between 1970 and 2100.
fn from_number(number: f64) -> Option<String> {
    /// The day from which spreadsheets count.
    const SPREADSHEET_EPOCH: Date = civil::date(1899, 12, 30);
    let day_of = |time: Timestamp| TimeZone::UTC.to_datetime(time).date();
    let date = match number as i64 {
        year @ 1900..=2100 if number.fract() == 0.0 => return Some(year.to_string()),
        days @ 25_569..73_000 => SPREADSHEET_EPOCH.checked_add(Span::new().days(days)),
        compact @ 19_000_000..21_010_000 => Date::strptime("%Y%m%d", compact.to_string()),
        seconds @ 100_000_000..4_100_000_000 => Timestamp::from_second(seconds).map(day_of),
        millis @ 100_000_000_000..4_100_000_000_000 => {
            Timestamp::from_millisecond(millis).map(day_of)
        }
        nanos @ 100_000_000_000_000_000..4_100_000_000_000_000_000 => {
            Timestamp::from_nanosecond(nanos.into()).map(day_of)
        }
        _ => return None,
    };
    date.ok().map(|date| date.to_string())
}

fn is_plausible(date: &Date) -> bool {
    (1900..=2100).contains(&date.year())
}

/// Writes the date as `YYYY-MM-DD`, if there is such a day.
fn iso(year: u32, month: u32, day: u32) -> Option<String> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?);
    date.ok().filter(is_plausible).map(|date| date.to_string())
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
            "1456747200000000000",
        ] {
            assert!(
                matches!(parse(&text.into()), DateCell::Certain { date, .. } if date == "2016-02-29"),
                "{text}"
            );
        }
    }

    #[test]
    fn nothing_is_guessed() {
        assert!(matches!(parse(&"01/02/2024".into()), DateCell::Ambiguous { .. }));
        assert_eq!(parse(&"2016-02".into()), certain(Some("2016-02".into())));
        for text in ["2015-02-29", "1/2/24", "soon", "2016-13-01", "12", "20150229"] {
            assert_eq!(parse(&text.into()), DateCell::Unreadable, "{text}");
        }
    }
}
