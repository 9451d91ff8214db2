//! Detects the delimiter and the header from the first rows of a CSV file, and the lines below the
//! header that cannot be records.

use csv::{Reader, ReaderBuilder, StringRecord};
use itertools::Itertools;

use crate::input::tables::cells::is_missing_marker;

/// In order of preference, if several split the rows equally well.
const DELIMITERS: [u8; 4] = *b"\t;,|";
const SAMPLE_ROW_COUNT: usize = 50;
/// The number of numeric cells from which a column counts as numeric.
const MIN_NUMERIC_CELLS: usize = 3;
/// A longer field is a sentence, and not a label.
pub const MAX_LABEL_WORDS: usize = 3;
/// The symbols, in lowercase, that are units without brackets around them.
const UNIT_SYMBOLS: &str = "m km cm mm µm nm in ft mi g kg mg µg t lb lbs oz l ml dl s ms sec min h \
    hr hours d days years yr c f k n pa hpa kpa bar psi j kj kcal w kw kwh v mv a ma hz khz mol mmol \
    mmhg bpm rpm mph ppm deg rad b kb mb gb pcs usd eur gbp";

pub struct CsvLayout {
    pub delimiter: u8,
    pub header: StringRecord,
    pub header_offset: usize,
    /// The first rows below the header that are not blank, repeated headers, or a single field in
    /// a wider table.
    sample: Vec<StringRecord>,
    /// The byte offset of the row of units, if one follows the header.
    units_offset: Option<usize>,
    /// Whether a row that equals the header cannot be a record, as `0,1` can.
    is_header_distinctive: bool,
    /// The number of sampled rows with the most frequent width, or 0 for a single column.
    regular_row_count: usize,
}

impl CsvLayout {
    /// The layout of the delimiter that gives the most regular rows. `None` if `text` is blank.
    pub fn detect(text: &str) -> Option<CsvLayout> {
        // Reversed, because `max_by_key` returns the last maximum.
        DELIMITERS
            .into_iter()
            .rev()
            .filter_map(|delimiter| CsvLayout::from_delimiter(text, delimiter))
            .max_by_key(|layout| {
                let is_default = layout.regular_row_count == 0 && layout.delimiter == b',';
                (layout.regular_row_count, is_default)
            })
    }

    fn from_delimiter(text: &str, delimiter: u8) -> Option<CsvLayout> {
        // A malformed record is reported when the rows are read.
        let records = create_reader(text, delimiter)
            .into_records()
            .map_while(Result::ok);
        let rows = records
            .filter(|record| !is_blank_record(record))
            .take(SAMPLE_ROW_COUNT)
            .collect_vec();
        let shape = RowShape::from_rows(&rows)?;
        let header_index = find_header_index(text, &rows, &shape);
        let mut header = rows[header_index].clone();
        let mut sample = rows[header_index + 1..].to_vec();
        sample.retain(|row| *row != header && (row.len() > 1 || header.len() == 1));
        let regular_row_count = if header.len() > 1 && shape.max_filled_count > 1 {
            shape.row_count + usize::from(header.len() != shape.width)
        } else {
            0
        };
        if has_row_names(&header, &sample) {
            header = std::iter::once("").chain(&header).collect();
        }
        let units_offset = match &sample[..] {
            [first, others @ ..] if is_units_row(first, others) => Some(get_byte_offset(first)),
            _ => None,
        };
        let is_header_distinctive = header.len() > 1
            && header.iter().enumerate().any(|(index, name)| {
                !is_numeric_text(name) && !iter_fields(&sample, index).contains(name)
            });
        Some(CsvLayout {
            delimiter,
            header,
            header_offset: get_byte_offset(&rows[header_index]),
            sample,
            units_offset,
            is_header_distinctive,
            regular_row_count,
        })
    }

    /// What `record` is, if it is not data. `following_text` is the rest of the file.
    #[inline]
    pub fn describe_non_record(
        &self,
        record: &StringRecord,
        following_text: &str,
    ) -> Option<&'static str> {
        if self.units_offset == Some(get_byte_offset(record)) {
            Some("the columns' units")
        } else if self.is_header_distinctive && record.iter().eq(&self.header) {
            // Concatenated files repeat the header.
            Some("a repeated header")
        } else if is_blank_text(following_text) && self.is_footer(record) {
            Some("a footer")
        } else {
            None
        }
    }

    /// Whether `last_record` is a lone field that cannot be a value of the first column.
    fn is_footer(&self, last_record: &StringRecord) -> bool {
        let text = last_record[0].trim();
        let others = match self.sample.split_last() {
            Some((last, others)) if last == last_record => others,
            _ => &self.sample,
        };
        let is_text_below_numbers =
            text.contains(' ') && !is_numeric_text(text) && is_numeric_column(others, 0);
        let is_sentence_below_labels = last_record.len() == 1
            && self.header.len() > 2
            && is_sentence(text)
            && !iter_fields(others, 0).any(is_sentence);
        count_filled_fields(last_record) == 1
            && (text == "```"
                || self.header.len() > 1 && is_text_below_numbers
                || is_sentence_below_labels)
    }

    /// The indexes of the columns whose sampled cells are numbers or dates.
    pub fn list_numeric_columns(&self) -> Vec<usize> {
        (0..self.header.len())
            .filter(|&index| is_numeric_column(&self.sample, index))
            .collect()
    }
}

/// The rows that have the most frequent number of fields.
struct RowShape {
    width: usize,
    row_count: usize,
    max_filled_count: usize,
}

impl RowShape {
    fn from_rows(rows: &[StringRecord]) -> Option<RowShape> {
        let width_counts = rows.iter().map(StringRecord::len).counts();
        let (width, row_count) = width_counts
            .into_iter()
            .max_by_key(|&(width, row_count)| (row_count, width))?;
        let regular_rows = rows.iter().filter(|row| row.len() == width);
        Some(RowShape {
            width,
            row_count,
            max_filled_count: regular_rows.map(count_filled_fields).max()?,
        })
    }

    /// A title has few filled fields, even if a spreadsheet has padded it to `width`. A header has
    /// more than two thirds of `max_filled_count`, or lacks only the names of index columns.
    fn is_header(&self, row: &StringRecord) -> bool {
        let filled_count = count_filled_fields(row);
        let index_count = row.iter().take_while(|field| field.is_empty()).count();
        let lacks_only_index_names = row.len() == self.width
            && index_count + filled_count >= self.max_filled_count
            && index_count > 0;
        // The records may end with a delimiter that the header lacks.
        let is_wide_enough = row.len() >= self.width || filled_count >= self.max_filled_count;
        is_wide_enough && (3 * filled_count > 2 * self.max_filled_count || lacks_only_index_names)
    }
}

/// The index of the first row that has the shape of a header. If that row has the values of a
/// record, the line directly above it is the header, with some names missing.
fn find_header_index(text: &str, rows: &[StringRecord], shape: &RowShape) -> usize {
    let Some(index @ 1..) = rows.iter().position(|row| shape.is_header(row)) else {
        return 0;
    };
    let previous = &rows[index - 1];
    let previous_text =
        &text[find_record_start(text, previous)..find_record_start(text, &rows[index])];
    let is_previous_header = previous_text.lines().count() == 1
        && (count_filled_fields(previous) > 1 || previous[0].is_empty())
        && !previous[0].starts_with('#')
        && resembles_records(&rows[index], &rows[index + 1..]);
    index - usize::from(is_previous_header)
}

/// Whether `row` has a number in each numeric column of `records`, and has such a column or shares
/// a value with them.
fn resembles_records(row: &StringRecord, records: &[StringRecord]) -> bool {
    let mut has_evidence = false;
    for (index, field) in row.iter().enumerate() {
        if is_missing_marker(field.trim()) {
            continue;
        }
        if is_numeric_column(records, index) {
            if !is_numeric_text(field) {
                return false;
            }
            has_evidence = true;
        }
        has_evidence |= iter_fields(records, index).contains(field);
    }
    has_evidence
}

/// Whether each record starts with a unique field that has no column name, as R's `write.table`
/// writes them.
fn has_row_names(header: &StringRecord, records: &[StringRecord]) -> bool {
    header.len() > 1
        && records.len() > 1
        && records.iter().all(|row| row.len() == header.len() + 1)
        && iter_fields(records, header.len()).any(|field| !field.trim().is_empty())
        && iter_fields(records, 0).all_unique()
}

pub fn create_reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

/// The end of the previous record, which line breaks may follow.
pub fn get_byte_offset(record: &StringRecord) -> usize {
    record
        .position()
        .map_or(0, |position| position.byte() as usize)
}

/// The byte offset in `text` of the first character of `record`.
pub fn find_record_start(text: &str, record: &StringRecord) -> usize {
    let offset = get_byte_offset(record);
    let following = text.as_bytes()[offset..].iter();
    offset
        + following
            .take_while(|byte| matches!(byte, b'\r' | b'\n'))
            .count()
}

pub fn is_blank_record(record: &StringRecord) -> bool {
    record.iter().all(|field| field.trim().is_empty())
}

/// Whether `text` has only whitespace and delimiters.
pub fn is_blank_text(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_whitespace() || DELIMITERS.map(char::from).contains(&c))
}

fn count_filled_fields(record: &StringRecord) -> usize {
    record
        .iter()
        .filter(|field| !field.trim().is_empty())
        .count()
}

fn iter_fields(rows: &[StringRecord], field_index: usize) -> impl Iterator<Item = &str> {
    rows.iter().filter_map(move |row| row.get(field_index))
}

/// Whether the first letter or digit is a digit, as in a number or a date.
pub fn is_numeric_text(field: &str) -> bool {
    field
        .chars()
        .find(|c| c.is_alphanumeric())
        .is_some_and(|c| c.is_ascii_digit())
}

fn is_sentence(field: &str) -> bool {
    field.split_whitespace().count() > MAX_LABEL_WORDS
}

/// Whether each filled field is a unit above a column of numbers or dates.
fn is_units_row(row: &StringRecord, following_rows: &[StringRecord]) -> bool {
    let fields = row.iter().map(str::trim).enumerate();
    row.len() > 1
        && fields
            .filter(|(_, field)| !field.is_empty())
            .all(|(index, field)| is_unit(field) && is_numeric_column(following_rows, index))
}

/// Whether `field` is in brackets, or consists of unit symbols, like `kg/m2`, `°C` and `%`.
fn is_unit(field: &str) -> bool {
    let is_bracketed = field.starts_with(['(', '[']) && field.ends_with([')', ']']);
    let lowercase = field.to_lowercase();
    let has_only_symbols = lowercase
        .split(|c: char| !c.is_alphabetic())
        .all(|word| word.is_empty() || UNIT_SYMBOLS.split(' ').contains(word));
    !is_missing_marker(field) && !is_numeric_text(field) && (is_bracketed || has_only_symbols)
}

fn is_numeric_column(rows: &[StringRecord], field_index: usize) -> bool {
    let fields = iter_fields(rows, field_index)
        .filter(|field| !is_missing_marker(field.trim()))
        .collect_vec();
    fields.len() >= MIN_NUMERIC_CELLS && fields.into_iter().all(is_numeric_text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_delimiter_header_and_units() {
        let text = "Report;;\nid;mass;size\n;kg;m2\n1;1,5;2\n2;2,5;3\n3;3,5;4\n";
        let layout = CsvLayout::detect(text).unwrap();
        assert_eq!(layout.delimiter, b';');
        assert_eq!(layout.header, vec!["id", "mass", "size"]);
        assert_eq!(layout.units_offset, Some(22));
    }

    #[test]
    fn single_column_defaults_to_commas() {
        assert_eq!(CsvLayout::detect("name\na\nb\n").unwrap().delimiter, b',');
        assert!(CsvLayout::detect(" \n\n").is_none());
    }
}
