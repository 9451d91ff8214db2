//! Parses and formats timestamps, and converts them to the number `yyyymmdd.hhmmss`.
//!
//! Columns, rules and exports hold that number, which orders as the timestamps do. `jiff` does all
//! calendar validation; this module only splits text into fields.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use smallvec::SmallVec;

use super::cell::ColumnType;
use super::number::Number;

const MONTH_NAMES: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The smallest two-digit year that is in the 20th century, as in POSIX `strptime`.
const TWO_DIGIT_YEAR_PIVOT: i16 = 69;

/// The factor that turns `yyyymmdd.hhmmss` into an integer.
const TIME_SCALE: i64 = 1_000_000;

pub const SECONDS_PER_DAY: i64 = 86_400;

const MAX_OFFSET_HOURS: i64 = 18;

/// A calendar date and a time of day, in UTC if the text had an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp {
    date: Date,
    /// The digits `hhmmss`. `jiff::civil::Time` cannot hold `24:00:00` or a leap second, and
    /// normalizing them would disagree with SQL, which compares the digits as they are stored.
    time: u32,
}

/// Why text is not a [`Timestamp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimestampError {
    /// The text does not have the format of a date.
    Malformed,
    /// The format is valid, but the month has no such day, as in `2024-02-31`.
    NonexistentDay {
        /// 24:00 on the last day of that month, which sorts where the text would.
        end_of_month: Timestamp,
    },
}

impl Timestamp {
    /// Parses a date with an optional time. A leading four-digit year or a month name determines
    /// the field order; otherwise `column_type` does. A time with an offset is converted to UTC,
    /// and fractional seconds are ignored.
    pub fn parse(text: &str, column_type: ColumnType) -> Result<Timestamp, TimestampError> {
        let fields = parse_fields(text, column_type).ok_or(TimestampError::Malformed)?;
        if let Ok(date) = Date::new(fields.year, fields.month, fields.day) {
            let time = fields.time.digits;
            return Timestamp { date, time }
                .convert_to_utc(fields.time.offset_seconds)
                .ok_or(TimestampError::Malformed);
        }
        match Date::new(fields.year, fields.month, 1) {
            Ok(first_day) if (1..=31).contains(&fields.day) => {
                let end_of_month = Timestamp {
                    date: first_day.last_of_month(),
                    time: 240_000,
                };
                Err(TimestampError::NonexistentDay { end_of_month })
            }
            _ => Err(TimestampError::Malformed),
        }
    }

    /// `None` if the result is not in the years 0 to 9999.
    fn convert_to_utc(self, offset_seconds: i64) -> Option<Timestamp> {
        if offset_seconds == 0 {
            return Some(self);
        }
        let since_midnight = SignedDuration::from_secs(self.count_day_seconds() - offset_seconds);
        let utc = DateTime::from(self.date).checked_add(since_midnight).ok()?;
        let time = utc.hour() as u32 * 10_000 + utc.minute() as u32 * 100 + utc.second() as u32;
        let date = utc.date();
        (date.year() >= 0).then_some(Timestamp { date, time })
    }

    /// The seconds since midnight.
    fn count_day_seconds(self) -> i64 {
        i64::from(self.time / 10_000 * 3600 + self.time / 100 % 100 * 60 + self.time % 100)
    }

    /// The inverse of [`Timestamp::to_number`]. `None` if `number` encodes no calendar date.
    fn from_number(number: Number) -> Option<Timestamp> {
        let digits = scale_to_digits(number);
        let date_digits = digits / TIME_SCALE;
        let year = i16::try_from(date_digits / 10_000).ok()?;
        let month = (date_digits / 100 % 100) as i8;
        let day = (date_digits % 100) as i8;
        Some(Timestamp {
            date: Date::new(year, month, day).ok()?,
            time: (digits % TIME_SCALE) as u32,
        })
    }

    /// `yyyymmdd.hhmmss`, which is an integer at midnight.
    pub fn to_number(self) -> Number {
        let date_digits = i64::from(self.date.year()) * 10_000
            + i64::from(self.date.month()) * 100
            + i64::from(self.date.day());
        let digits = date_digits * TIME_SCALE + i64::from(self.time);
        Number::from_f64(digits as f64 / TIME_SCALE as f64)
    }
}

/// ISO 8601 with a space before the time, which is omitted at midnight.
impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.date)?;
        if self.time == 0 {
            return Ok(());
        }
        let hour = self.time / 10_000;
        let minute = self.time / 100 % 100;
        let second = self.time % 100;
        write!(formatter, " {hour:02}:{minute:02}:{second:02}")
    }
}

/// Parses a date that a rule compares a column with. A nonexistent day is still a valid bound, and
/// a stored theory may contain one, so it becomes the end of its month.
pub fn parse_date(text: &str, column_type: ColumnType) -> Option<Number> {
    match Timestamp::parse(text, column_type) {
        Ok(timestamp) => Some(timestamp.to_number()),
        Err(TimestampError::NonexistentDay { end_of_month }) => Some(end_of_month.to_number()),
        Err(TimestampError::Malformed) => None,
    }
}

/// Formats `yyyymmdd.hhmmss` as ISO 8601, or as a plain number if it encodes no calendar date.
pub fn format_date(date: Number) -> String {
    match Timestamp::from_number(date) {
        Some(timestamp) => timestamp.to_string(),
        None => date.to_f64().to_string(),
    }
}

/// The 14 digits `yyyymmddhhmmss`, which is the form in which SQL compares timestamps.
pub fn format_date_digits(date: Number) -> String {
    format!("{:014}", scale_to_digits(date))
}

/// Converts `yyyymmdd.hhmmss` to the seconds since year 0. NaN if it encodes no calendar date.
pub fn convert_to_seconds(date: f64) -> f64 {
    if date.is_nan() {
        return date;
    }
    Timestamp::from_number(Number::from_f64(date)).map_or(f64::NAN, |timestamp| {
        let midnight = timestamp.date.duration_since(Date::ZERO).as_secs();
        (midnight + timestamp.count_day_seconds()) as f64
    })
}

/// [`convert_to_seconds`] plus a constant, as an expression of Prolog or SQL. `digits` evaluates to
/// the integer `yyyymmddhhmmss`, and `div` and `rem` are the language's integer operators.
pub fn format_seconds_formula(digits: &str, div: &str, rem: &str) -> String {
    // Years start in March, so that a leap day is the last day of its year.
    let year = format!("(({digits} {div} 100000000 - 3) {div} 100)");
    let month = format!("(({digits} {div} 100000000 {rem} 100 + 9) {rem} 12)");
    format!(
        "(({year} * 1461 {div} 4 - {year} {div} 100 + {year} {div} 400 \
         + ({month} * 153 + 2) {div} 5 + {digits} {div} 1000000 {rem} 100) * {SECONDS_PER_DAY} \
         + {digits} {div} 10000 {rem} 100 * 3600 + {digits} {div} 100 {rem} 100 * 60 \
         + {digits} {rem} 100)"
    )
}

fn scale_to_digits(date: Number) -> i64 {
    (date.to_f64() * TIME_SCALE as f64).round() as i64
}

/// The fields of a timestamp before calendar validation.
struct TimestampFields {
    year: i16,
    month: i8,
    day: i8,
    time: LocalTime,
}

#[derive(Default)]
struct LocalTime {
    /// `hhmmss` on the 24-hour clock.
    digits: u32,
    /// Positive east of Greenwich.
    offset_seconds: i64,
}

fn parse_fields(text: &str, column_type: ColumnType) -> Option<TimestampFields> {
    let mut date = text;
    let mut time = LocalTime::default();
    if let Some(colon_index) = text.find(':') {
        let before_hour = text[..colon_index].trim_end_matches(|c: char| c.is_ascii_digit());
        date = before_hour
            .strip_suffix(['T', ' '])?
            .trim_end_matches([' ', ',']);
        time = parse_time(&text[before_hour.len()..])?;
    }
    let parts: SmallVec<&str, 3> = date
        .split(['-', '/', '.', ' ', ','])
        .filter(|part| !part.is_empty())
        .collect();
    let (year, month, day) = match parts[..] {
        [digits] if digits == date && digits.is_ascii() && matches!(digits.len(), 6 | 8) => {
            let (year, month_and_day) = digits.split_at(digits.len() - 4);
            (year, &month_and_day[..2], &month_and_day[2..])
        }
        [year, month, day] if year.len() == 4 && !is_word(year) => (year, month, day),
        [month, day, year] if is_word(month) => (year, month, day),
        [day, month, year] if is_word(month) => (year, month, day),
        // A version number, such as 1.2.10.
        _ if date.contains('.') && date.len() < 8 => return None,
        [day, month, year] if column_type == ColumnType::DateDmy => (year, month, day),
        [month, day, year] if column_type == ColumnType::DateMdy => (year, month, day),
        [year, month, day] if column_type == ColumnType::DateYmd && day.len() <= 2 => {
            (year, month, day)
        }
        _ => return None,
    };
    Some(TimestampFields {
        year: parse_year(year)?,
        month: parse_month(month)?,
        day: parse_digits(day)?,
        time,
    })
}

fn is_word(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
}

/// Unlike `str::parse`, rejects a sign.
fn parse_digits<T: std::str::FromStr>(text: &str) -> Option<T> {
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse().ok()
}

fn parse_year(text: &str) -> Option<i16> {
    let year: i16 = parse_digits(text)?;
    match text.len() {
        4 => Some(year),
        2 if year < TWO_DIGIT_YEAR_PIVOT => Some(2000 + year),
        2 => Some(1900 + year),
        _ => None,
    }
}

/// A number, or at least the first three letters of an English month name.
fn parse_month(text: &str) -> Option<i8> {
    if let Some(month) = parse_digits(text) {
        return Some(month);
    }
    if text.len() < 3 {
        return None;
    }
    let prefix = text.to_lowercase();
    let index = MONTH_NAMES
        .iter()
        .position(|name| name.starts_with(&prefix))?;
    Some(index as i8 + 1)
}

fn parse_time(text: &str) -> Option<LocalTime> {
    let (text, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let suffix_index = text
        .find(|c: char| !c.is_ascii_digit() && c != ':')
        .unwrap_or(text.len());
    let (clock, suffix) = text.split_at(suffix_index);
    let mut fields = clock.split(':');
    let hour: u32 = parse_digits(fields.next()?)?;
    let minute: u32 = parse_digits(fields.next()?)?;
    let second: u32 = fields.next().map_or(Some(0), parse_digits)?;
    let suffix = suffix.trim_matches(|c: char| !c.is_alphabetic());
    let suffix = suffix.to_lowercase();
    let meridiem = ["z", "utc", "gmt"]
        .iter()
        .find_map(|zone| suffix.strip_suffix(zone))
        .unwrap_or(&suffix);
    let hour = match meridiem.trim_end() {
        "am" => hour % 12,
        "pm" => hour % 12 + 12,
        "" => hour,
        _ => return None,
    };
    if hour > 24 || minute >= 60 || second > 60 {
        return None;
    }
    Some(LocalTime {
        digits: hour * 10_000 + minute * 100 + second,
        offset_seconds: parse_offset(offset)?,
    })
}

/// The seconds in an offset such as `+2`, `-08`, `+0530` or `+05:30`. 0 if `text` is empty.
fn parse_offset(text: &str) -> Option<i64> {
    if text.is_empty() {
        return Some(0);
    }
    // Go prints the zone's abbreviation after the offset, and RFC 9557 its name in brackets.
    let clock = text[1..].split([' ', '[']).next()?;
    let fields: SmallVec<&str, 3> = match clock.split_at_checked(2) {
        Some((hours, minutes)) if clock.len() == 4 && !clock.contains(':') => {
            [hours, minutes].into_iter().collect()
        }
        _ => clock.split(':').collect(),
    };
    let mut seconds = 0;
    for (field, unit) in fields.into_iter().zip([3600, 60, 1]) {
        seconds += unit * i64::from(parse_digits::<u8>(field).filter(|&value| value < 60)?);
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    (seconds <= MAX_OFFSET_HOURS * 3600).then_some(sign * seconds)
}

#[cfg(test)]
mod tests {
    use super::ColumnType::{Date, DateDmy, DateMdy, DateYmd};
    use super::*;

    #[test]
    fn parses_each_format() {
        let cases = [
            ("2024-02-29", Date, "2024-02-29"),
            ("20240229", Date, "2024-02-29"),
            ("930704", Date, "1993-07-04"),
            ("0001/1/2", Date, "0001-01-02"),
            ("Sept 3, 2021", Date, "2021-09-03"),
            ("3-MAR-68", Date, "2068-03-03"),
            ("01.02.2003", DateDmy, "2003-02-01"),
            ("01/02/03", DateMdy, "2003-01-02"),
            ("01/02/03", DateYmd, "2001-02-03"),
            ("2024-01-31T08:05:09.25+02:00", Date, "2024-01-31 06:05:09"),
            ("2024-02-28 20:00:00-08", Date, "2024-02-29 04:00:00"),
            ("2024-01-01 01:00 +0530 IST", Date, "2023-12-31 19:30:00"),
            ("Jan 1, 2024 1:00 PM GMT+2", Date, "2024-01-01 11:00:00"),
            ("1/31/2024, 12:30 AM", DateMdy, "2024-01-31 00:30:00"),
            ("1/31/2024 1:30 pm", DateMdy, "2024-01-31 13:30:00"),
            ("2024-01-31 24:00", Date, "2024-01-31 24:00:00"),
            ("2016-12-31 23:59:60Z", Date, "2016-12-31 23:59:60"),
        ];
        for (text, column_type, expected) in cases {
            let number = Timestamp::parse(text, column_type).unwrap().to_number();
            assert_eq!(format_date(number), expected, "{text}");
        }
    }

    #[test]
    fn rejects_malformed_text() {
        let texts = [
            "",
            "1.2.10",
            "2024-13-01",
            "2024-01-32",
            "2024-01-00",
            "2024-01-01 25:00",
            "12:30",
            "2024-01-01 10:00+",
            "2024-01-01 10:00+25:00",
        ];
        for text in texts {
            let result = Timestamp::parse(text, DateDmy);
            assert_eq!(result, Err(TimestampError::Malformed), "{text}");
        }
    }

    #[test]
    fn nonexistent_day_is_a_bound_but_not_a_timestamp() {
        for text in ["2024-02-31", "2023-02-29", "1900-02-29", "31 April 2024"] {
            let result = Timestamp::parse(text, Date);
            let is_nonexistent = matches!(result, Err(TimestampError::NonexistentDay { .. }));
            assert!(is_nonexistent, "{text}");
        }
        let bound = parse_date("2024-02-31", Date);
        assert_eq!(bound, Some(Number::Float(20_240_229.24)));
    }

    #[test]
    fn converts_to_number_and_digits() {
        let midnight = Timestamp::parse("2024-01-31", Date).unwrap();
        assert_eq!(midnight.to_number(), Number::Int(20_240_131));
        let morning = Timestamp::parse("2024-01-31 08:05:09", Date).unwrap();
        assert_eq!(morning.to_number(), Number::Float(20_240_131.080_509));
        assert_eq!(format_date_digits(morning.to_number()), "20240131080509");
        assert_eq!(format_date(Number::Int(20_240_150)), "20240150");
    }
}
