//! Finds the lines of totals in a CSV file: those that have a label such as `Total`, and whose
//! numbers are the sums of the records above them.

use csv::StringRecord;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::layout::{
    CsvLayout, MAX_LABEL_WORDS, create_reader, get_byte_offset, is_blank_record, is_blank_text,
};
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::input::tables::cells::is_missing_marker;
use crate::input::tables::numbers::parse_number;
use crate::store::ColumnType;

const TOTAL_LABELS: [&str; 8] = [
    "total", "totals", "subtotal", "sum", "summe", "gesamt", "totaal", "totale",
];
const NUMBER_FORMATS: [ColumnType; 2] = [ColumnType::Number, ColumnType::CommaNumber];
/// The relative error that the rounding of fractional cells may cause in their sum.
const ROUNDING_TOLERANCE: f64 = 1e-3;
const RECORDS_PER_CANCELLATION_CHECK: usize = 1024;

/// The label of `record`, if it has the form of a line of totals: a label, and then only numbers.
#[inline]
pub fn find_total_label(record: &StringRecord) -> Option<&str> {
    let mut fields = record
        .iter()
        .map(str::trim)
        .filter(|field| !field.is_empty());
    let label = fields.next()?;
    if label.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let words = label.split([' ', '-', ':']).filter(|word| !word.is_empty());
    let is_total = words.clone().take(MAX_LABEL_WORDS).any(is_total_word)
        && words.count() <= MAX_LABEL_WORDS
        && fields.all(|field| {
            is_missing_marker(field)
                || NUMBER_FORMATS
                    .into_iter()
                    .any(|format| parse_number(field, format).is_some())
        });
    is_total.then_some(label)
}

fn is_total_word(word: &str) -> bool {
    TOTAL_LABELS
        .iter()
        .any(|label| word.eq_ignore_ascii_case(label))
}

/// The sum of each column over a range of records, in one number format.
#[derive(Clone)]
struct ColumnSums {
    format: ColumnType,
    sums: Vec<f64>,
    record_count: usize,
    /// Whether each column has a number that is not an integer.
    has_fractions: Vec<bool>,
}

impl ColumnSums {
    fn new(format: ColumnType, width: usize) -> ColumnSums {
        ColumnSums {
            format,
            sums: vec![0.0; width],
            record_count: 0,
            has_fractions: vec![false; width],
        }
    }

    /// The numbers of `record`, each with its field index.
    fn iter_numbers<'r>(
        &self,
        record: &'r StringRecord,
    ) -> impl Iterator<Item = (usize, f64)> + use<'r> {
        let format = self.format;
        let fields = record.iter().take(self.sums.len()).enumerate();
        fields.filter_map(move |(index, field)| {
            Some((index, parse_number(field.trim(), format)?.to_f64()))
        })
    }

    fn add_record(&mut self, record: &StringRecord) {
        for (index, number) in self.iter_numbers(record) {
            self.sums[index] += number;
            self.has_fractions[index] |= number.fract() != 0.0;
        }
        self.record_count += 1;
    }

    /// Whether each number of `record` is its column's sum or the record count, and one is a sum
    /// other than 0.
    fn matches_record(&self, record: &StringRecord) -> bool {
        let mut has_sum = false;
        for (index, number) in self.iter_numbers(record) {
            let tolerance = if self.has_fractions[index] {
                ROUNDING_TOLERANCE * number.abs()
            } else {
                0.0
            };
            let is_sum = (self.sums[index] - number).abs() <= tolerance;
            if !is_sum && number != self.record_count as f64 {
                return false;
            }
            has_sum |= is_sum && number != 0.0;
        }
        has_sum
    }
}

/// A line whose numbers add up.
struct TotalLine {
    offset: usize,
    label: String,
    /// Whether the line is a total even if the file has no other: it sums several records, and is
    /// the last line or has an empty field.
    is_conclusive: bool,
}

/// The byte offsets of the lines of totals. This parses all of `text` again.
pub fn find_total_offsets(
    text: &str,
    layout: &CsvLayout,
    watch: &Watch,
) -> Result<FxHashSet<usize>> {
    let empty_sums = NUMBER_FORMATS.map(|format| ColumnSums::new(format, layout.header.len()));
    let mut file_sums = empty_sums.clone();
    let mut group_sums = empty_sums.clone();
    let mut lines = Vec::new();
    // A label that any record has, such as the category `Total loss`, is a value in every line.
    let mut record_labels = FxHashSet::default();
    let mut reader = create_reader(text, layout.delimiter);
    let mut record = StringRecord::new();
    // A malformed record is reported when the rows are read.
    while let Ok(true) = reader.read_record(&mut record) {
        let offset = get_byte_offset(&record);
        let following_text = &text[reader.position().byte() as usize..];
        if offset <= layout.header_offset
            || is_blank_record(&record)
            || layout
                .describe_non_record(&record, following_text)
                .is_some()
        {
            continue;
        }
        if let Some(label) = find_total_label(&record) {
            let mut candidate_sums = file_sums.iter().chain(&group_sums);
            if let Some(sums) = candidate_sums.find(|sums| sums.matches_record(&record)) {
                lines.push(TotalLine {
                    offset,
                    label: label.into(),
                    is_conclusive: sums.record_count > 1
                        && (is_blank_text(following_text) || record.iter().contains("")),
                });
                group_sums = empty_sums.clone();
                continue;
            }
            record_labels.insert(label.to_string());
        }
        for sums in file_sums.iter_mut().chain(&mut group_sums) {
            sums.add_record(&record);
        }
        if file_sums[0]
            .record_count
            .is_multiple_of(RECORDS_PER_CANCELLATION_CHECK)
        {
            watch.check_cancelled()?;
        }
    }
    lines.retain(|line| !record_labels.contains(&line.label));
    let totals = lines
        .iter()
        .filter(|line| line.is_conclusive || lines.len() > 1);
    Ok(totals.map(|line| line.offset).collect())
}
