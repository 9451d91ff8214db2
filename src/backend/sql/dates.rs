//! `Timestamp::parse` in SQL. The result is the text `yyyymmddhhmmss` in UTC, whatever the
//! session's time zone and date style are.

use super::drivers::Dialect;
use super::stages::format_stages;
use crate::store::{Column, ColumnType, DEFAULT_FIRST_YEAR, StorageType};

const POSTGRES_DIGITS_FORMAT: &str = "'YYYYMMDDHH24MISS'";
const SQLITE_DIGITS_FORMAT: &str = "'%Y%m%d%H%M%S'";

/// Whether the database stores the column in one of its date types.
pub fn is_native_date(storage: StorageType) -> bool {
    matches!(
        storage,
        StorageType::Date | StorageType::Timestamp | StorageType::Instant
    )
}

/// Converts `cell`, for whose `storage` [`is_native_date`] holds.
pub fn convert_native_date(dialect: Dialect, cell: &str, storage: StorageType) -> String {
    if dialect != Dialect::Postgres {
        let digits = dialect.format_replace(&dialect.cast_to_text(cell), '-', "");
        return format!("({digits} || '000000')");
    }
    let timestamp = match storage {
        StorageType::Instant => format!("({cell}) AT TIME ZONE 'UTC'"),
        // `TO_CHAR` would convert a date to the session's time zone, where midnight may not exist.
        _ => format!("CAST({cell} AS TIMESTAMP)"),
    };
    format!("(TO_CHAR({timestamp}, {POSTGRES_DIGITS_FORMAT}) COLLATE \"C\")")
}

/// Converts `text`, which is trimmed and in ISO 8601 format.
pub fn convert_iso_date(dialect: Dialect, text: &str) -> String {
    // `yyyy-mm-dd hh:mm:ss` or `yyyy-mm-dd hh:mm`, without fractional seconds and time zone.
    let local_time = format!(
        "CASE WHEN SUBSTR({text}, 17, 1) = ':' THEN SUBSTR({text}, 1, 19) ELSE SUBSTR({text}, 1, 16) END"
    );
    let zone = format!("LTRIM(SUBSTR({text}, 17), '0123456789:., UTCGM')");
    let zone_digits = dialect.format_replace(&zone, ':', "");
    let utc_digits = match dialect {
        Dialect::Sqlite => format!(
            "STRFTIME({SQLITE_DIGITS_FORMAT}, {local_time}, (-{}) || ' minutes')",
            format_offset_minutes(&zone_digits)
        ),
        Dialect::Postgres => convert_native_date(
            dialect,
            &format!("CAST({local_time} || SUBSTRING({zone} FROM '^.[0-9:]+') AS TIMESTAMPTZ)"),
            StorageType::Instant,
        ),
        Dialect::Trino => format!(
            "format_datetime(from_iso8601_timestamp({} || SUBSTR({zone}, 1, 3) || ':' \
             || SUBSTR({zone_digits} || '00', 4, 2)) AT TIME ZONE 'UTC', 'yyyyMMddHHmmss')",
            dialect.format_replace(&local_time, ' ', "T")
        ),
    };
    format!(
        "CASE WHEN LENGTH({text}) > 17 AND SUBSTR({zone}, 1, 1) IN ('+', '-') THEN {utc_digits} \
         WHEN {} AND {text} NOT LIKE '0000-00-00%' THEN {} END",
        dialect.format_digit_prefix_test(text),
        format_digits(dialect, &local_time)
    )
}

/// The minutes in `zone`, such as `+2` or `-0530`, in SQLite. 0 if it is empty.
fn format_offset_minutes(zone: &str) -> String {
    let number = format!("CAST(SUBSTR({zone}, 1, 5) AS INTEGER)");
    format!(
        "CASE WHEN {zone} GLOB '?[0-9][0-9][0-9]*' THEN {number} / 100 * 60 + {number} % 100 \
         ELSE {number} * 60 END"
    )
}

/// The digits of `local_time`, which is ISO 8601 without fractional seconds and time zone.
fn format_digits(dialect: Dialect, local_time: &str) -> String {
    let mut digits = local_time.to_string();
    for separator in ['-', ':', ' ', 'T'] {
        digits = dialect.format_replace(&digits, separator, "");
    }
    format!("SUBSTR({digits} || '000000', 1, 14)")
}

/// Converts `text`, a trimmed date of `column` in any format, in SQLite.
pub fn convert_formatted_date(text: &str, column: &Column) -> String {
    let mut fields = String::from("RTRIM(day, 't ,')");
    for separator in ['-', '/', '.', ','] {
        fields = Dialect::Sqlite.format_replace(&fields, separator, " ");
    }
    let default_order = match column.column_type {
        ColumnType::DateDmy => "dmy",
        ColumnType::DateMdy => "mdy",
        _ => "ymd",
    };
    let stages = [
        format!(
            "CASE WHEN INSTR({text}, ':') \
             THEN RTRIM(SUBSTR({text}, 1, INSTR({text}, ':') - 1), '0123456789') ELSE {text} END AS prefix"
        ),
        format!("LOWER(prefix) AS day, SUBSTR({text}, LENGTH(prefix) + 1) AS clock"),
        format!("clock, TRIM(REPLACE(REPLACE({fields}, '  ', ' '), '  ', ' ')) AS day"),
        // Digits without separators are in the order year, month, day.
        "clock, INSTR(day, ' ') = 0 AS is_compact, CASE WHEN INSTR(day, ' ') THEN day \
         ELSE SUBSTR(day, 1, LENGTH(day) - 4) || ' ' || SUBSTR(day, -4, 2) || ' ' || SUBSTR(day, -2) END AS day"
            .into(),
        "*, SUBSTR(day, 1, INSTR(day, ' ') - 1) AS a, SUBSTR(day, INSTR(day, ' ') + 1) AS tail".into(),
        format!(
            "*, SUBSTR(tail, 1, INSTR(tail, ' ') - 1) AS b, SUBSTR(tail, INSTR(tail, ' ') + 1) AS c, \
             CASE WHEN a >= 'a' THEN 'mdy' WHEN is_compact OR LENGTH(a) = 4 THEN 'ymd' \
             WHEN tail >= 'a' THEN 'dmy' ELSE '{default_order}' END AS fields"
        ),
        "clock, CASE fields WHEN 'ymd' THEN a ELSE c END AS y, CASE fields WHEN 'mdy' THEN a ELSE b END AS m, \
         CASE fields WHEN 'ymd' THEN c WHEN 'mdy' THEN b ELSE a END AS d, \
         CAST(clock AS INTEGER) AS hour, SUBSTR(clock, INSTR(clock, ':') + 1) AS minute, \
         LTRIM(clock, '0123456789:., ') AS suffix, \
         REPLACE(LTRIM(LOWER(clock), '0123456789:., acgmptuz'), ':', '') AS zone"
            .into(),
    ];
    let first_year = column.coding.first_year.unwrap_or(DEFAULT_FIRST_YEAR);
    let year = format!(
        "CASE LENGTH(y) WHEN 2 THEN {first_year} + (y + 100 - {first_year} % 100) % 100 ELSE y END"
    );
    let month = "CASE WHEN m < 'a' THEN m \
        ELSE (INSTR('janfebmaraprmayjunjulaugsepoctnovdec', SUBSTR(m, 1, 3)) + 2) / 3 END";
    let seconds = format!(
        "3600 * CASE WHEN suffix LIKE 'am%' THEN hour % 12 \
         WHEN suffix LIKE 'pm%' THEN hour % 12 + 12 ELSE hour END + 60 * CAST(minute AS INTEGER) \
         + CASE WHEN minute LIKE '__:%' THEN CAST(SUBSTR(minute, 4) AS INTEGER) ELSE 0 END - 60 * {}",
        format_offset_minutes("zone")
    );
    // A missing value has no valid month, for which `STRFTIME` returns NULL.
    let digits = format!(
        "STRFTIME({SQLITE_DIGITS_FORMAT}, PRINTF('%04d-%02d-%02d', {year}, {month}, d), ({seconds}) || ' seconds')"
    );
    // The first arm is a fast path.
    format!(
        "CASE WHEN {text} GLOB '[1-9]???-??-??' OR {text} GLOB '[1-9]???-??-??[ T]??:??:??' THEN {}\n      ELSE {} END",
        format_digits(Dialect::Sqlite, text),
        format_stages(&stages, &digits)
    )
}

/// `format_date` in SQL, for the converted date `digits`.
pub fn format_iso_date(digits: &str) -> String {
    format!(
        "SUBSTR({digits}, 1, 4) || '-' || SUBSTR({digits}, 5, 2) || '-' || SUBSTR({digits}, 7, 2) \
         || CASE WHEN SUBSTR({digits}, 9) = '000000' THEN '' \
         ELSE ' ' || SUBSTR({digits}, 9, 2) || ':' || SUBSTR({digits}, 11, 2) || ':' || SUBSTR({digits}, 13, 2) END"
    )
}
