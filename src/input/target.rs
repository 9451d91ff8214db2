//! Checks the `target` setting against the theory that is applied.

use crate::diagnostics::Diagnostic;
use crate::logic::Theory;
use crate::relational::is_same_name;
use crate::settings::Settings;

/// A theory for tables has a fixed target column, so `target` can only repeat it.
pub fn check_target(theory: &Theory, settings: &Settings) -> Result<(), Diagnostic> {
    let (Some(classification), Some(target)) = (&theory.classification, &settings.target) else {
        return Ok(());
    };
    let recorded = &classification.target;
    let qualified_name = format!("{}.{}", recorded.table, recorded.column);
    if is_same_name(target, &recorded.column)
        || is_same_name(target, &qualified_name)
        || *target == recorded.to_string()
    {
        return Ok(());
    }
    let error = Diagnostic::error(format!(
        "`--target {target}` differs from the theory's target column, {recorded}"
    ));
    Err(error.with_hint("remove `--target`, or learn a theory for that column"))
}
