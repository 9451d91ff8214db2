//! The CSV output of `predict`, with cells escaped against spreadsheet formula injection.

use std::borrow::Cow;
use std::io::{self, Write};

use rustc_hash::FxHashMap;

use crate::logic::{DecisionMode, Term, Theory};
use crate::model::{AtomPrediction, ExamplePrediction, Prediction};

/// Bounds the cache, since an additive model can give every row a distinct confidence.
const MAX_CACHED_SUFFIXES: usize = 10_000;

/// A [`Prediction`] in hashable form.
#[derive(PartialEq, Eq, Hash)]
struct SuffixKey {
    class_index: Option<usize>,
    confidence_bits: u64,
    clause_index: Option<usize>,
}

/// Writes the header, and then one record per prediction.
pub struct PredictionWriter<W> {
    output: W,
    /// The header is deferred, so that a command that fails before its first prediction prints
    /// nothing.
    is_header_written: bool,
    /// The escaped text of each clause. It is long and appears in many records, so it is built
    /// once.
    clause_cells: Vec<String>,
    class_cells: Vec<String>,
    /// Whether confidences are computed probabilities, which are rounded to four decimals.
    rounds_confidence: bool,
    /// The part of a record that follows its key.
    suffix_cache: FxHashMap<SuffixKey, String>,
}

impl<W: Write> PredictionWriter<W> {
    pub fn new(theory: &Theory, output: W) -> PredictionWriter<W> {
        let classes = theory
            .classification
            .iter()
            .flat_map(|classification| &classification.classes);
        PredictionWriter {
            output,
            is_header_written: false,
            clause_cells: theory
                .clauses
                .iter()
                .map(|clause| escape_term(&clause.to_string()))
                .collect(),
            class_cells: classes
                .map(|class| escape_text(class).into_owned())
                .collect(),
            rounds_confidence: theory.decision_mode == DecisionMode::Sum,
            suffix_cache: FxHashMap::default(),
        }
    }

    pub fn write_prediction(&mut self, prediction: ExamplePrediction) -> io::Result<()> {
        self.write_header_once()?;
        match prediction {
            ExamplePrediction::Atom(atom, prediction) => self.write_atom(atom, prediction),
            ExamplePrediction::Row(key, prediction) => self.write_row(key, prediction),
        }
    }

    /// Writes the header if there was no prediction.
    pub fn finish(mut self) -> io::Result<()> {
        self.write_header_once()
    }

    fn write_header_once(&mut self) -> io::Result<()> {
        if !self.is_header_written {
            self.is_header_written = true;
            writeln!(self.output, "key,prediction,confidence,rule")?;
        }
        Ok(())
    }

    /// The confidence is that `atom` is true. Except in an additive model, it is 0 if no rule
    /// fires.
    fn write_atom(&mut self, atom: &Term, prediction: AtomPrediction) -> io::Result<()> {
        let label = if prediction.holds { "true" } else { "false" };
        let suffix = self.format_suffix(label, prediction.confidence, prediction.clause_index);
        write!(self.output, "{}{suffix}", escape_term(&atom.to_string()))
    }

    fn write_row(&mut self, key: &str, prediction: Prediction) -> io::Result<()> {
        let Prediction {
            class_index,
            confidence,
            clause_index,
        } = prediction;
        self.output.write_all(escape_text(key).as_bytes())?;
        let suffix_key = SuffixKey {
            class_index,
            confidence_bits: confidence.to_bits(),
            clause_index,
        };
        if let Some(suffix) = self.suffix_cache.get(&suffix_key) {
            return self.output.write_all(suffix.as_bytes());
        }
        let label = class_index.map_or("", |index| &self.class_cells[index]);
        let suffix = self.format_suffix(label, confidence, clause_index);
        self.output.write_all(suffix.as_bytes())?;
        if self.suffix_cache.len() < MAX_CACHED_SUFFIXES {
            self.suffix_cache.insert(suffix_key, suffix);
        }
        Ok(())
    }

    fn format_suffix(&self, label: &str, confidence: f64, clause_index: Option<usize>) -> String {
        let confidence = if self.rounds_confidence {
            (confidence * 1e4).round() / 1e4
        } else {
            confidence
        };
        let rule = clause_index.map_or("", |index| &self.clause_cells[index]);
        format!(",{label},{confidence},{rule}\n")
    }
}

/// Escapes a key or a class. A leading apostrophe makes a spreadsheet read a formula as text.
fn escape_text(text: &str) -> Cow<'_, str> {
    if is_spreadsheet_formula(text) {
        quote_cell(&format!("'{text}")).into_owned().into()
    } else {
        quote_cell(text)
    }
}

/// Escapes the text of a term. In parentheses it is no formula, and still parses as the same term.
fn escape_term(text: &str) -> String {
    if is_spreadsheet_formula(text) {
        quote_cell(&format!("({text})")).into_owned()
    } else {
        quote_cell(text).into_owned()
    }
}

fn quote_cell(cell: &str) -> Cow<'_, str> {
    if cell
        .bytes()
        .any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r'))
    {
        format!("\"{}\"", cell.replace('"', "\"\"")).into()
    } else {
        cell.into()
    }
}

/// Whether a spreadsheet would evaluate `cell`. A signed number and a single character are safe.
fn is_spreadsheet_formula(cell: &str) -> bool {
    match cell.chars().next() {
        Some('+' | '-') => {
            let has_only_digits = cell[1..]
                .bytes()
                .all(|byte| byte.is_ascii_digit() || b".,%".contains(&byte));
            !(has_only_digits || cell.parse::<f64>().is_ok_and(f64::is_finite))
        }
        Some(first) => "=@\t\r\n＝＋－＠".contains(first) && cell.len() > first.len_utf8(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_escaped() {
        assert_eq!(escape_text("=1+2"), "'=1+2");
        assert_eq!(escape_text("-a,b"), "\"'-a,b\"");
        assert_eq!(escape_term("-a"), "(-a)");
    }

    #[test]
    fn numbers_and_single_characters_are_unchanged() {
        for cell in ["-5", "+3.5%", "-1e3", "-", "=", ""] {
            assert_eq!(escape_text(cell), cell);
        }
    }

    #[test]
    fn quotes_are_doubled() {
        assert_eq!(quote_cell("a \"b\""), "\"a \"\"b\"\"\"");
    }
}
