//! The output of `explain`, as indented text.

mod action;
mod atom;
mod row;

use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::Theory;
use crate::model::{Explanation, create_predictor};
use crate::task::Task;

/// Explains the prediction for `example`, which is an atom or, for tables, the key of a row.
/// Returns the explanation and the warnings.
pub fn explain(
    theory: &Theory,
    task: &Task,
    example: &str,
    watch: &Watch,
) -> Result<(String, Vec<Diagnostic>)> {
    let predictor = create_predictor(theory, task, watch)?;
    let mut warnings = predictor.warnings().to_vec();
    let text = match predictor.explain(example, &mut warnings)? {
        Explanation::Atom(explanation) => explanation.to_string(),
        Explanation::Action(explanation) => explanation.to_string(),
        Explanation::Row(explanation) => explanation.to_string(),
    };
    Ok((text, warnings))
}
