//! Carries the comments of a theory file over to a new version of the theory.

use super::framing::is_framing_line;
use crate::diagnostics::Source;
use crate::logic::{Clause, Theory};

/// A clause of the earlier file, with its text and the comments around it.
struct CommentedClause<'t> {
    clause: &'t Clause,
    leading_comments: String,
    text: &'t str,
    trailing_comment: &'t str,
}

impl CommentedClause<'_> {
    /// Its comments alone. If one is within the clause, the whole clause becomes a comment.
    fn format_comments(&self) -> String {
        let mut text = self.leading_comments.clone();
        if self.text.contains('%') || self.text.contains("/*") {
            text.extend(self.text.lines().map(|line| format!("% {line}\n")));
        }
        if !self.trailing_comment.is_empty() {
            text += &format!("{}\n", self.trailing_comment);
        }
        text
    }
}

impl Theory {
    /// Like [`Theory::format_file`], with the comments of `earlier_text`. Each stays with its clause,
    /// and moves to the end if the clause is gone.
    pub(crate) fn format_file_with_comments(&self, earlier_text: &str) -> String {
        let Ok(earlier) = Theory::parse(&Source::new("the earlier theory", earlier_text)) else {
            return self.format_file();
        };
        let (mut commented, final_comments) = split_comments(earlier_text, &earlier.clauses);
        let mut text = format!("{}\n\n", self.format_header());
        for clause in &self.clauses {
            let mut candidates = commented.iter();
            let index = candidates
                .position(|old| old.clause.head == clause.head && old.clause.body == clause.body);
            text += &match index.map(|index| commented.remove(index)) {
                Some(old) if old.clause == clause => {
                    let line = format!("{}. {}", old.text, old.trailing_comment);
                    format!("{}{}\n", old.leading_comments, line.trim_end())
                }
                Some(old) => format!("{}{clause:#}\n", old.format_comments()),
                None => format!("{clause:#}\n"),
            };
        }
        text.extend(commented.iter().map(CommentedClause::format_comments));
        format!("{text}{final_comments}\n% {}\n", self.format_size())
    }
}

/// Also returns the comments after the last clause.
fn split_comments<'t>(text: &'t str, clauses: &'t [Clause]) -> (Vec<CommentedClause<'t>>, String) {
    let mut commented = Vec::new();
    let mut offset = 0;
    for clause in clauses {
        let range = clause
            .span
            .as_ref()
            .expect("the clause was parsed")
            .range
            .clone();
        let leading_comments = extract_comments(&text[offset.min(range.start)..range.start]);
        let remainder = text[range.end..].trim_start_matches([' ', '\t', '.']);
        let trailing_comment = remainder
            .lines()
            .next()
            .filter(|line| line.starts_with('%'))
            .unwrap_or_default();
        offset = text.len() - remainder.len() + trailing_comment.len();
        commented.push(CommentedClause {
            clause,
            leading_comments,
            text: text[range].trim_end().trim_end_matches('.'),
            trailing_comment,
        });
    }
    (commented, extract_comments(&text[offset..]))
}

/// The comments of `text`, which lies between clauses and so has only those and directives.
fn extract_comments(mut text: &str) -> String {
    let mut comments = String::new();
    while let Some(start) = [text.find('%'), text.find("/*")]
        .into_iter()
        .flatten()
        .min()
    {
        let terminator = if text[start..].starts_with('%') {
            "\n"
        } else {
            "*/"
        };
        let end = text[start..]
            .find(terminator)
            .map_or(text.len(), |length| start + length + terminator.len());
        let comment = text[start..end].trim_end();
        if !is_framing_line(comment) {
            comments += &format!("{comment}\n");
        }
        text = &text[end..];
    }
    comments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_survive_repeated_rewrites() {
        let earlier =
            ":- target(p/1). % on a directive\n% above\n0.9 :: p(X) :- % within\n  a(X). % beside
            /* block */ 0.8 :: p(X) :- b(X).\n% gone\n0.7 :: p(X) :- c(X).\n% last";
        let theory: Theory = "0.5 :: p(X) :- b(X). 0.9 :: p(X) :- a(X).".parse().unwrap();
        let text = theory.format_file_with_comments(earlier);
        let expected = "/* block */\n0.5 :: p(X) :- b(X).\n% on a directive\n% above
0.9 :: p(X) :- % within\n  a(X). % beside\n% gone\n% last\n";
        assert!(text.contains(expected), "{text}");
        assert_eq!(theory.format_file_with_comments(&text), text);
    }
}
