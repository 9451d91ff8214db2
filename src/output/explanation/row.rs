//! Formats the prediction for a table row, with the outcome of each rule and literal.

use std::fmt::{self, Display, Formatter};

use crate::diagnostics::{escape_control_characters, format_truncated_list};
use crate::logic::{DecisionMode, Term};
use crate::model::{ClauseTrace, ObservedValues, RowExplanation};
use crate::syntax::GoalDisplay;

/// With more observed numbers than this, only their count and range are shown.
const MAX_LISTED_NUMBERS: usize = 8;

impl Display for RowExplanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_prediction(f, self)?;
        if let Some(label) = &self.label {
            write!(f, " Its label is {}.", escape_control_characters(label))?;
        }
        writeln!(f)?;
        let fired = self.clause_traces.iter().filter(|trace| trace.fires);
        let failed = self.clause_traces.iter().filter(|trace| !trace.fires);
        for trace in fired.chain(failed) {
            writeln!(f)?;
            write_clause_trace(f, trace, 0)?;
        }
        Ok(())
    }
}

fn write_prediction(f: &mut Formatter<'_>, explanation: &RowExplanation) -> fmt::Result {
    let key = escape_control_characters(&explanation.key);
    let Some(class) = explanation.class.as_deref().map(escape_control_characters) else {
        return write!(f, "Row {key} is unclassified: no rule fires.");
    };
    let confidence = explanation.prediction.confidence;
    write!(f, "Row {key} is {class}")?;
    if explanation.decision_mode == DecisionMode::Sum {
        write!(
            f,
            ", with probability {confidence:.3}: that class has the largest sum of rule weights."
        )
    } else if explanation.prediction.clause_index.is_some() {
        write!(
            f,
            ", with confidence {confidence}, by the first rule below."
        )
    } else {
        write!(
            f,
            " by default, with confidence {confidence}: no rule fires."
        )
    }
}

fn write_clause_trace(f: &mut Formatter<'_>, trace: &ClauseTrace, indent: usize) -> fmt::Result {
    write!(f, "{:indent$}", "")?;
    if let Some(confidence) = trace.clause.confidence {
        write!(f, "{confidence} :: ")?;
    }
    let outcome = if trace.fires {
        "fires"
    } else {
        "does not fire"
    };
    writeln!(f, "{} {outcome}", trace.clause.head)?;
    for literal_trace in &trace.literal_traces {
        let outcome = if literal_trace.holds {
            "holds"
        } else {
            "fails"
        };
        writeln!(
            f,
            "{:indent$}  {outcome}: {}",
            "",
            GoalDisplay(&literal_trace.literal)
        )?;
        if let Some(ObservedValues { subject, values }) = &literal_trace.observed {
            writeln!(f, "{:indent$}    {subject} {}", "", describe_values(values))?;
        }
        for exception_trace in &literal_trace.exception_traces {
            write_clause_trace(f, exception_trace, indent + 4)?;
        }
    }
    Ok(())
}

/// `values` are in ascending order.
fn describe_values(values: &[Term]) -> String {
    match values {
        [] => "has no value".into(),
        [first, .., last]
            if values.len() > MAX_LISTED_NUMBERS && !matches!(first, Term::Atom(_)) =>
        {
            format!("has {} values, from {first} to {last}", values.len())
        }
        _ => format!("is {}", format_truncated_list(values)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_list_of_numbers_is_shown_as_a_range() {
        let numbers: Vec<Term> = (1..=9).map(Term::int).collect();
        assert_eq!(describe_values(&numbers), "has 9 values, from 1 to 9");
        assert_eq!(describe_values(&numbers[..2]), "is 1, 2");
        assert_eq!(describe_values(&[]), "has no value");
    }
}
