//! The theory file: directives, then clauses.
//!
//! Parsing a printed theory gives a theory with the same predictions. A handwritten theory may omit
//! every directive, since the targets and the decision mode can be inferred from its clauses.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::classification::{complete_classification, get_directive_example};
use super::operators::OperatorTable;
use super::reader::ClauseReader;
use crate::diagnostics::{Diagnostic, Error, Source, SourceSpan};
use crate::logic::{Clause, DecisionMode, Predicate, Taxonomy, Term, Theory};

/// The candidates for a spelling suggestion.
const DIRECTIVE_NAMES: [&str; 14] = [
    "theory",
    "repeats",
    "target",
    "decide",
    "taxonomy",
    "classes",
    "default",
    "key",
    "as_of",
    "dated_by",
    "events",
    "label_delay",
    "type",
    "column",
];

const MAX_REPORTED_ERRORS: usize = 20;

impl Theory {
    pub(crate) fn parse(source: &Arc<Source>) -> Result<Theory, Error> {
        let mut theory = Theory::default();
        let mut errors = Vec::new();
        let mut reader = ClauseReader::new(source);
        let operators = OperatorTable::prolog();
        while let Some(term) = reader.read_clause(&operators) {
            if let Err(error) = term.and_then(|term| theory.add_term(&term, reader.last_span())) {
                errors.push(error);
            }
        }
        errors.extend(complete_classification(&mut theory));
        if !errors.is_empty() {
            errors.truncate(MAX_REPORTED_ERRORS);
            return Err(Error::Failed(errors));
        }
        if theory.targets.is_empty() {
            theory.targets = theory.infer_targets();
        }
        // An agent's policy may be empty.
        if theory.targets.is_empty() && theory.decision_mode != DecisionMode::MostConfident {
            let error = Diagnostic::error(format!("{} contains no theory", source.name));
            return Err(error.with_hint("`ilp learn -o FILE` writes one").into());
        }
        if theory.decision_mode == DecisionMode::Any {
            theory.decision_mode = theory.infer_decision_mode();
        }
        Ok(theory)
    }

    /// Prints and parses the theory. Every reported metric is computed from the result, so that it
    /// describes the saved text.
    pub(crate) fn reparse(&self) -> Result<Theory, Error> {
        Theory::parse(&Source::new("the learned theory", self.to_string()))
    }

    /// Applies a directive, or appends a clause.
    fn add_term(&mut self, term: &Term, span: SourceSpan) -> Result<(), Diagnostic> {
        if let Some((":-", [directive])) = term.as_callable() {
            return self
                .apply_directive(directive)
                .map_err(|error| error.with_span(span));
        }
        self.clauses.push(Clause::from_term(term, span)?);
        Ok(())
    }

    fn apply_directive(&mut self, directive: &Term) -> Result<(), Diagnostic> {
        let (name, args) = directive.as_callable().unwrap_or_default();
        if let Some(example) = get_directive_example(name, args) {
            let classification = self.classification.get_or_insert_default();
            return classification.apply_directive(name, args).ok_or_else(|| {
                Diagnostic::error(format!(
                    "malformed directive; expected the form `{example}`"
                ))
            });
        }
        match (name, args) {
            ("theory", [version]) => check_format_version(version)?,
            ("target", [indicator]) => {
                let target = Predicate::from_indicator(indicator).ok_or_else(|| {
                    Diagnostic::error(format!(
                        "the target `{indicator}` does not have the form name/arity"
                    ))
                })?;
                if !self.targets.contains(&target) {
                    self.targets.push(target);
                }
            }
            ("decide", [Term::Atom(mode)]) => {
                self.decision_mode = DecisionMode::from_name(mode).ok_or_else(|| {
                    Diagnostic::error(format!(
                        "`decide` takes `any`, `most_confident`, `first` or `sum`, not `{mode}`"
                    ))
                })?;
            }
            ("repeats", [Term::Atom(mode)]) if mode == "avoid" => self.avoids_repeats = true,
            ("taxonomy", [source]) if let Some(taxonomy) = parse_taxonomy(source) => {
                self.taxonomy = Some(taxonomy);
            }
            // A theory from another Prolog tool may have these, and they affect no prediction.
            ("table" | "dynamic" | "discontiguous", [_]) => {}
            _ => {
                let error = Diagnostic::error(format!("a theory has no directive `{directive}`"));
                return Err(error
                    .with_hint("pass the theory file before the input files")
                    .with_suggestion(name, DIRECTIVE_NAMES));
            }
        }
        Ok(())
    }

    /// The defined predicates that no clause of another predicate calls.
    fn infer_targets(&self) -> Vec<Predicate> {
        let mut auxiliary_predicates = FxHashSet::default();
        for clause in &self.clauses {
            let caller = clause.predicate();
            let callees = clause.calls().filter_map(Term::predicate);
            auxiliary_predicates.extend(callees.filter(|callee| *callee != caller));
        }
        self.clauses
            .iter()
            .map(Clause::predicate)
            .unique()
            .filter(|predicate| !auxiliary_predicates.contains(predicate))
            .collect()
    }

    fn infer_decision_mode(&self) -> DecisionMode {
        if self
            .clauses
            .iter()
            .any(|clause| clause.confidence.is_some())
        {
            DecisionMode::MostConfident
        } else if self.classification.is_some() {
            DecisionMode::First
        } else {
            DecisionMode::Any
        }
    }

    /// The lines of directives at the start of the file.
    pub(crate) fn format_directives(&self) -> Vec<String> {
        let mut directives = vec![format!("theory({})", self.format_version())];
        if let Some(classification) = &self.classification {
            directives.extend(classification.format_directives());
        } else {
            for target in &self.targets {
                directives.push(format!("target({target})"));
            }
        }
        if self.decision_mode != DecisionMode::Any {
            directives.push(format!("decide({})", self.decision_mode.name()));
        }
        if self.avoids_repeats {
            directives.push("repeats(avoid)".to_string());
        }
        match &self.taxonomy {
            Some(Taxonomy::WordNet) => directives.push("taxonomy(wordnet)".to_string()),
            Some(Taxonomy::File(path)) => {
                let path = Term::atom(path.to_string_lossy());
                directives.push(format!("taxonomy(file({path}))"));
            }
            None => {}
        }
        directives
            .iter()
            .map(|directive| format!(":- {directive}."))
            .collect()
    }
}

fn check_format_version(version: &Term) -> Result<(), Diagnostic> {
    let latest = Theory::LATEST_FORMAT_VERSION;
    if version
        .as_usize()
        .is_some_and(|version| (1..=latest).contains(&version))
    {
        return Ok(());
    }
    let text =
        format!("this theory has format {version}, and this ilp reads formats up to {latest}");
    Err(Diagnostic::error(text).with_hint("upgrade ilp"))
}

fn parse_taxonomy(term: &Term) -> Option<Taxonomy> {
    match term.as_callable()? {
        ("wordnet", []) => Some(Taxonomy::WordNet),
        ("file", [Term::Atom(path)]) => Some(Taxonomy::File(path.as_str().into())),
        _ => None,
    }
}

impl Display for Theory {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.format_directives().join("\n"))?;
        for clause in &self.clauses {
            writeln!(f, "{clause:#}")?;
        }
        Ok(())
    }
}

impl FromStr for Theory {
    type Err = Error;

    fn from_str(text: &str) -> Result<Theory, Error> {
        Theory::parse(&Source::new("the theory", text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_and_decision_mode_are_inferred() {
        let theory: Theory = "0.5 :: p(X) :- p(X), not q(X). q(a).".parse().unwrap();
        assert_eq!(theory.targets, [Predicate::new("p", 1)]);
        assert_eq!(theory.decision_mode, DecisionMode::MostConfident);
    }

    #[test]
    fn classes_of_rules_and_default_follow_declared_classes() {
        let text = ":- target(t.c). :- default(z). :- classes([y]). c(R, x). c(R, y).";
        let theory: Theory = text.parse().unwrap();
        assert_eq!(theory.classes(), ["y", "x", "z"]);
        assert_eq!(theory.decision_mode, DecisionMode::First);
    }

    #[test]
    fn every_directive_round_trips() {
        let text = "\
:- theory(2).
:- target(loan.status).
:- classes([bad, good]).
:- default(good, 0.9).
:- key([loan.id]).
:- as_of([loan.date, payment.date]).
:- type(number, [loan.amount, payment.amount]).
:- type(code, [loan.branch]).
:- decide(sum).
:- taxonomy(file('nouns.sqlite')).

0.5 :: status(Loan, bad) :- [loan.amount > 10].
";
        assert_eq!(text.parse::<Theory>().unwrap().to_string(), text);
    }
}
