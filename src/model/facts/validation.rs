//! Checks that a theory applies to the examples and the background that it is given.

use itertools::Itertools;

use crate::diagnostics::{Diagnostic, Result};
use crate::engine::Engine;
use crate::logic::{Predicate, Theory};
use crate::task::Example;

/// Fails if none of `examples` is of a target of `theory`. Returns warnings about the other
/// examples, and about the predicates that `engine` lacks.
pub fn validate_examples(
    theory: &Theory,
    engine: &Engine,
    examples: &[Example],
) -> Result<Vec<Diagnostic>> {
    let predicates = examples.iter().map(|example| &example.predicate);
    let (predicted, skipped): (Vec<_>, Vec<_>) = predicates
        .dedup()
        .sorted()
        .dedup()
        .cloned()
        .partition(|predicate| theory.targets.contains(predicate));
    if predicted.is_empty() {
        let names = theory.targets.iter().join(" or ");
        let error = Diagnostic::error(format!("the input has no examples of {names}"));
        let hint = "write them as `pos(...)` and `neg(...)`, or query any atom with `ilp explain`";
        return Err(error.with_hint(hint).into());
    }
    let mut warnings = skipped.into_iter().map(warn_skipped).collect_vec();
    warnings.extend(engine.warn_undefined_predicates(&predicted));
    Ok(warnings)
}

pub fn warn_skipped(predicate: Predicate) -> Diagnostic {
    Diagnostic::warning(format!(
        "`{predicate}` is not a target of the theory; its examples are skipped"
    ))
}
