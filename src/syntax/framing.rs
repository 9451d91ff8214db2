//! The first and last lines of a saved theory, which show that a file is a theory and is complete.
//!
//! The header announces the size line, and both are comments. So every release opens the file, and
//! neither an edited rule nor a file without the announcement causes a warning.

use crate::diagnostics::{Diagnostic, Source, format_count};
use crate::logic::Theory;

const SIZE_ANNOUNCEMENT: &str = "% The last line of this file counts its literals and clauses.";

impl Theory {
    /// The directives, with the announcement after the format version.
    pub(crate) fn format_header(&self) -> String {
        let mut lines = self.format_directives();
        lines.insert(1, SIZE_ANNOUNCEMENT.into());
        lines.join("\n")
    }

    /// The text of the comment that must end a file that begins with [`Theory::format_header`].
    pub(crate) fn format_size(&self) -> String {
        format!(
            "{} in {}.",
            format_count(self.literal_count(), "literal"),
            format_count(self.clauses.len(), "clause")
        )
    }

    /// The contents of a file for a theory that has no training metrics.
    pub(crate) fn format_file(&self) -> String {
        let mut text = format!("{}\n\n", self.format_header());
        for clause in &self.clauses {
            text += &format!("{clause:#}\n");
        }
        format!("{text}\n% {}\n", self.format_size())
    }
}

/// Whether the first line that is neither blank nor a comment gives a format version.
fn has_theory_header(text: &str) -> bool {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines
        .find(|line| !line.is_empty() && !line.starts_with('%'))
        .and_then(|line| line.strip_prefix(":- theory(")?.split_once(")."))
        .is_some_and(|(version, _)| version.parse::<usize>().is_ok())
}

/// Whether `text` is a theory as `ilp` wrote it, possibly truncated: no clause follows its size line.
pub fn is_generated_theory(text: &str) -> bool {
    let lines = text.lines().map(str::trim);
    let mut remainder = lines.clone().skip_while(|line| !is_size_line(line));
    has_theory_header(text)
        && match remainder.next() {
            Some(_) => remainder.all(|line| line.is_empty() || line.starts_with('%')),
            None => lines.clone().any(|line| line == SIZE_ANNOUNCEMENT),
        }
}

/// A warning if `source` announces a size line and has none.
pub fn warn_if_truncated(source: &Source) -> Option<Diagnostic> {
    let mut lines = source.text.lines().map(str::trim);
    lines.find(|&line| line == SIZE_ANNOUNCEMENT)?;
    if lines.any(is_size_line) {
        return None;
    }
    let warning = Diagnostic::warning(format!(
        "{} is incomplete: its last line is missing, so it may be truncated and lack rules",
        source.name
    ));
    Some(warning.with_hint(format!(
        "copy or learn it again; if you shortened it, delete the comment `{SIZE_ANNOUNCEMENT}`"
    )))
}

/// Whether `line` is a comment that describes the file as it was written, and so is outdated by a rewrite.
pub(super) fn is_framing_line(line: &str) -> bool {
    let is_coverage = ["% covers ", "% applies to "].iter().any(|prefix| {
        line.strip_prefix(prefix).is_some_and(|counts| {
            counts.starts_with(|c: char| c.is_ascii_digit()) && counts.contains(" negative")
        })
    });
    line == SIZE_ANNOUNCEMENT || is_size_line(line) || is_coverage
}

fn is_size_line(line: &str) -> bool {
    matches!(
        line.split(' ').collect::<Vec<_>>()[..],
        [
            "%",
            _,
            "literal" | "literals",
            "in",
            _,
            "clause." | "clauses."
        ]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_proper_prefix_is_an_error_or_a_warning() {
        let theory: Theory = "p(X) :- q(X, Y), Y > 10.5. p(a).".parse().unwrap();
        let text = theory.format_file();
        for length in 0..text.trim_end().len() {
            let source = Source::new("prefix", &text[..length]);
            let is_reported =
                Theory::parse(&source).is_err() || warn_if_truncated(&source).is_some();
            assert!(is_reported, "{}", source.text);
        }
    }

    #[test]
    fn source_after_a_header_is_not_a_generated_theory() {
        let theory: Theory = "p(a).".parse().unwrap();
        let text = theory.format_file();
        assert!(is_generated_theory(&text));
        assert!(is_generated_theory(&text[..text.len() - 10]));
        assert!(!is_generated_theory(&format!("{text}pos(p(b)).\n")));
        assert!(!is_generated_theory(&theory.to_string()));
    }

    #[test]
    fn edited_and_unmarked_files_are_complete() {
        let theory: Theory = "p(a). p(b).".parse().unwrap();
        let text = theory.format_file();
        for edited in [
            text.replace("p(b).\n", ""),
            text.replace('\n', "\r\n"),
            format!("% Reviewed.\n{text}p(c).\n"),
            theory.to_string(),
        ] {
            assert!(has_theory_header(&edited), "{edited}");
            assert!(warn_if_truncated(&Source::new("edited", edited)).is_none());
        }
    }
}
