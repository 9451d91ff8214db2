//! Whether applying a theory needs other rows of its target table.

use super::term::Term;
use super::theory::Theory;

impl Theory {
    /// Whether a rule reads other rows of the target table than the one that it classifies.
    pub fn has_self_join(&self) -> bool {
        let Some(classification) = &self.classification else {
            return false;
        };
        self.clauses
            .iter()
            .flat_map(|clause| &clause.body)
            .flat_map(Term::subterms)
            .filter_map(Term::as_column)
            .any(|column| {
                column.alias.number > 1 && classification.target.table == column.alias.table
            })
    }
}
