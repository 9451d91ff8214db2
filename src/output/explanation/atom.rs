//! Formats the proof tree of a true atom, or the failed clauses of a false one.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use crate::logic::Term;
use crate::model::{AtomExplanation, ClauseFailure, Justification, Proof};
use crate::syntax::GoalDisplay;

impl Display for AtomExplanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            AtomExplanation::Holds(proof) => {
                writeln!(f, "{} is true.\n", proof.goal)?;
                write_proof(f, proof, 0)?;
            }
            AtomExplanation::Weighted(atom, prediction, proofs) => {
                writeln!(
                    f,
                    "{atom} is {}: the weights of these rules give it the probability {:.3}.\n",
                    prediction.holds, prediction.confidence
                )?;
                for proof in proofs {
                    write_proof(f, proof, 0)?;
                }
            }
            AtomExplanation::Fails(atom, failures) if failures.is_empty() => {
                writeln!(f, "{atom} is false: no rule's head matches it.")?;
            }
            AtomExplanation::Fails(atom, failures) => {
                writeln!(f, "{atom} is false.")?;
                for failure in failures {
                    writeln!(f)?;
                    write_failure(f, failure, 0)?;
                }
            }
        }
        Ok(())
    }
}

/// The proof search names each anonymous variable with a leading underscore; this restores `_`.
fn format_goal(goal: &Term) -> String {
    let goal = goal.substitute_variables(|name| name.starts_with('_').then(|| Term::var("_")));
    GoalDisplay(&goal).to_string()
}

fn write_proof(f: &mut Formatter<'_>, proof: &Proof, indent: usize) -> fmt::Result {
    write!(f, "{:indent$}{}", "", format_goal(&proof.goal))?;
    match &proof.justification {
        Justification::Fact => writeln!(f, "  [fact]")?,
        Justification::Computed => writeln!(f)?,
        Justification::Omitted => writeln!(f, "  [proof omitted: repeated or too deep]")?,
        Justification::Negation(failures) => {
            writeln!(f, "  [negation as failure]")?;
            for failure in failures {
                write_failure(f, failure, indent + 2)?;
            }
        }
        Justification::Rule(clause, subproofs) => {
            writeln!(f, "  [by {clause}]")?;
            for subproof in subproofs {
                write_proof(f, subproof, indent + 2)?;
            }
        }
    }
    Ok(())
}

fn write_failure(f: &mut Formatter<'_>, failure: &ClauseFailure, indent: usize) -> fmt::Result {
    writeln!(f, "{:indent$}{}", "", failure.clause)?;
    if !failure.satisfied_literals.is_empty() {
        let literals = failure
            .satisfied_literals
            .iter()
            .map(format_goal)
            .join(", ");
        writeln!(f, "{:indent$}  succeeds on {literals}", "")?;
    }
    write!(
        f,
        "{:indent$}  fails on {}",
        "",
        format_goal(&failure.failed_literal)
    )?;
    match &failure.counterexample {
        Some(proof) => {
            writeln!(f, ", because")?;
            write_proof(f, proof, indent + 4)
        }
        None => writeln!(f),
    }
}
