//! Reads the records of a CSV file, and reports each line that it skips.

use std::sync::OnceLock;

use csv::{Reader, StringRecord};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::layout::{
    CsvLayout, create_reader, find_record_start, get_byte_offset, is_blank_record, is_blank_text,
};
use super::quotes::{are_complete_records, find_unescaped_quote};
use super::totals::{find_total_label, find_total_offsets};
use crate::control::Watch;
use crate::diagnostics::{
    Diagnostic, MAX_RECORD_BYTES, Result, Source, format_count, format_length_error,
};
use crate::input::source::detect_line_terminator;

/// A quoted value of fewer lines, such as an address, may resemble records by chance.
const MIN_MERGED_RECORDS: usize = 3;
/// The same limit for a table without a numeric column, where the field count is the only evidence.
const MIN_MERGED_TEXT_RECORDS: usize = 5;
const QUOTE_HINT: &str =
    r#"enclose a value that contains a double quote in quotes, and double its own: "6"" nail""#;

pub struct CsvRowReader<'s> {
    source: &'s Source,
    layout: &'s CsvLayout,
    watch: &'s Watch,
    reader: Reader<&'s [u8]>,
    line_counter: LineCounter<'s>,
    /// The line on which each data row starts.
    line_numbers: Vec<u32>,
    /// Computed at the first line that has the label of a total.
    total_offsets: Option<FxHashSet<usize>>,
    /// Computed at the first record that spans several lines.
    numeric_columns: OnceLock<Vec<usize>>,
    /// The skipped lines by their description.
    skipped_lines: IndexMap<&'static str, Vec<u32>>,
    /// The lines that are read although they may be mistakes, by the text of their warning.
    suspect_lines: IndexMap<&'static str, Vec<u32>>,
}

impl<'s> CsvRowReader<'s> {
    pub fn new(source: &'s Source, layout: &'s CsvLayout, watch: &'s Watch) -> CsvRowReader<'s> {
        CsvRowReader {
            source,
            layout,
            watch,
            reader: create_reader(&source.text, layout.delimiter),
            line_counter: LineCounter::new(&source.text),
            line_numbers: Vec::new(),
            total_offsets: None,
            numeric_columns: OnceLock::new(),
            skipped_lines: IndexMap::new(),
            suspect_lines: IndexMap::new(),
        }
    }

    /// Reads data rows into `records`, and returns their number, which is 0 at the end of the file.
    pub fn read_batch(&mut self, records: &mut [StringRecord]) -> Result<usize> {
        let source = self.source;
        let mut row_count = 0;
        while let Some(record) = records.get_mut(row_count)
            && self
                .reader
                .read_record(record)
                .map_err(|error| Diagnostic::error(format!("{}: {error}", source.name)))?
        {
            let start = find_record_start(&source.text, record);
            let (record_text, following_text) =
                source.text[start..].split_at(self.reader.position().byte() as usize - start);
            let line = self.line_counter.advance_to(start);
            if record_text.contains('"') {
                self.check_quotes(record, record_text, line)?;
            }
            // In a single column, `""` is a record with a missing value.
            let is_quoted_blank = self.layout.header.len() == 1 && record_text.starts_with('"');
            if get_byte_offset(record) == self.layout.header_offset
                || is_blank_record(record) && !is_quoted_blank
            {
                // With delimiters, the line may be a record whose values are all missing.
                if record.len() > 1 && get_byte_offset(record) > self.layout.header_offset {
                    self.skipped_lines
                        .entry("an empty row")
                        .or_default()
                        .push(line);
                }
                continue;
            }
            if let Some(description) = self.describe_non_record(record, following_text, line)? {
                self.skipped_lines
                    .entry(description)
                    .or_default()
                    .push(line);
                continue;
            }
            self.check_size(record, line)?;
            self.line_numbers.push(line);
            row_count += 1;
        }
        Ok(row_count)
    }

    /// Adds the notes and warnings about the rows, and returns the line number of each data row.
    pub fn finish(self, warnings: &mut Vec<Diagnostic>) -> Vec<u32> {
        for (description, lines) in &self.skipped_lines {
            let verb = if lines.len() == 1 { "is" } else { "are" };
            let location = self.format_location(lines);
            warnings.push(Diagnostic::note(format!(
                "{location} {verb} skipped as {description}"
            )));
        }
        for (text, lines) in &self.suspect_lines {
            let location = self.format_location(lines);
            warnings.push(Diagnostic::warning(format!("{location}: {text}")));
        }
        self.line_numbers
    }

    /// `lines` must not be empty.
    fn format_location(&self, lines: &[u32]) -> String {
        let location = format!("{}, line {}", self.source.name, lines[0]);
        match lines.len() - 1 {
            0 => location,
            count => format!("{location} and {}", format_count(count, "more line")),
        }
    }

    fn add_warning(&mut self, line: u32, text: &'static str) {
        self.suspect_lines.entry(text).or_default().push(line);
    }

    /// What `record` is, if it is not data.
    #[inline]
    fn describe_non_record(
        &mut self,
        record: &StringRecord,
        following_text: &str,
        line: u32,
    ) -> Result<Option<&'static str>> {
        let offset = get_byte_offset(record);
        if offset < self.layout.header_offset {
            return Ok(Some("a title above the header"));
        }
        let description = self.layout.describe_non_record(record, following_text);
        if description.is_some() || find_total_label(record).is_none() {
            return Ok(description);
        }
        let total_offsets = match &self.total_offsets {
            Some(offsets) => offsets,
            None => {
                let offsets = find_total_offsets(&self.source.text, self.layout, self.watch)?;
                self.total_offsets.insert(offsets)
            }
        };
        if total_offsets.contains(&offset) {
            return Ok(Some("a line of totals"));
        }
        if record.len() > 1 && is_blank_text(following_text) {
            let text = "its label suggests totals, but its numbers are not the columns' sums, \
                so it is read as a record";
            self.add_warning(line, text);
        }
        Ok(None)
    }

    fn check_size(&mut self, record: &StringRecord, line: u32) -> Result<()> {
        if record.as_slice().len() > MAX_RECORD_BYTES {
            let text = format_length_error(&format!("{}: this row", self.format_location(&[line])));
            return Err(Diagnostic::error(text).into());
        }
        let width = self.layout.header.len();
        if record.len() > width
            && record
                .iter()
                .skip(width)
                .any(|field| !field.trim().is_empty())
        {
            let cells = format_count(record.len(), "cell");
            let location = self.format_location(&[line]);
            let text = format!("{location}: {cells} under a header of {width}");
            let hint = "put double quotes around a value that contains the delimiter";
            return Err(Diagnostic::error(text).with_hint(hint).into());
        }
        if record.len() < width {
            self.add_warning(line, "too few cells; the rest count as missing");
        }
        Ok(())
    }

    fn check_quotes(&mut self, record: &StringRecord, record_text: &str, line: u32) -> Result<()> {
        let delimiter = self.layout.delimiter;
        let terminator = char::from(self.line_counter.terminator);
        let is_multiline = record_text.trim_end().contains(terminator);
        if !is_multiline && get_byte_offset(record) < self.layout.header_offset {
            return Ok(());
        }
        if let Some(quote) = find_unescaped_quote(record_text, delimiter) {
            let opening_line = self.line_counter.find_line(quote.offset);
            let problem = match quote.closing_offset {
                None => "a double quote is never closed".into(),
                Some(offset) => format!(
                    "a double quote opens a value, but text follows its closing quote on line {}",
                    self.line_counter.find_line(offset)
                ),
            };
            return Err(self.report_quote(opening_line, &problem).into());
        }
        if !is_multiline {
            return Ok(());
        }
        // Two unescaped quotes are valid syntax if the second ends a field, as ditto marks do.
        let lines = record_text
            .split(terminator)
            .filter(|line| !line.trim().is_empty())
            .collect_vec();
        let width = self.layout.header.len();
        let numeric_columns = self
            .numeric_columns
            .get_or_init(|| self.layout.list_numeric_columns());
        if width == 1 || !are_complete_records(&lines, delimiter, width, numeric_columns) {
            return Ok(());
        }
        let is_conclusive = if numeric_columns.is_empty() {
            // Each line of prose may well have one comma.
            width > 2 && lines.len() >= MIN_MERGED_TEXT_RECORDS
        } else {
            lines.len() >= MIN_MERGED_RECORDS
        };
        if is_conclusive {
            let problem = format!(
                "double quotes merge {} complete records into one",
                lines.len()
            );
            return Err(self.report_quote(line, &problem).into());
        }
        let text = "a value in double quotes spans lines that resemble complete records, \
            and they are read as one";
        self.add_warning(line, text);
        Ok(())
    }

    fn report_quote(&self, line: u32, problem: &str) -> Diagnostic {
        let location = self.format_location(&[line]);
        Diagnostic::error(format!("{location}: {problem}")).with_hint(QUOTE_HINT)
    }
}

/// Converts ascending byte offsets to line numbers, for LF, CRLF and CR line endings.
struct LineCounter<'t> {
    bytes: &'t [u8],
    terminator: u8,
    offset: usize,
    line_number: u32,
}

impl LineCounter<'_> {
    fn new(text: &str) -> LineCounter<'_> {
        LineCounter {
            bytes: text.as_bytes(),
            terminator: detect_line_terminator(text) as u8,
            offset: 0,
            line_number: 1,
        }
    }

    /// The line number of the byte that is `distance` bytes after the current offset.
    fn find_line(&self, distance: usize) -> u32 {
        let skipped = self.bytes[self.offset..self.offset + distance].iter();
        let terminators = skipped.map(|&byte| u32::from(byte == self.terminator));
        self.line_number + terminators.sum::<u32>()
    }

    /// Returns the line number of the byte at `offset`.
    fn advance_to(&mut self, offset: usize) -> u32 {
        self.line_number = self.find_line(offset - self.offset);
        self.offset = offset;
        self.line_number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skips_blank_lines_repeated_headers_and_totals() {
        let text = "name,city,sales\r\nTotal,Paris,1\r\n\r\nname,city,sales\r\nb,\"x\r\ny\",2\r\nc,z,3\r\nTotal,,6\r\n";
        let source = Source::new("t.csv", text);
        let layout = CsvLayout::detect(text).unwrap();
        let watch = Watch::default();
        let mut reader = CsvRowReader::new(&source, &layout, &watch);
        assert_eq!(
            reader
                .read_batch(&mut vec![StringRecord::new(); 8])
                .unwrap(),
            3
        );
        let mut warnings = Vec::new();
        assert_eq!(reader.finish(&mut warnings), [2, 5, 7]);
        assert_eq!(
            warnings[1].text,
            "t.csv, line 8 is skipped as a line of totals"
        );
    }
}
