//! The body literal of the table learners.

use std::sync::Arc;

use itertools::Itertools;

use crate::relational::{Condition, JoinStep, PathQuery};

/// A prop-path literal with its description length.
///
/// The query is a single path that starts at the target row, so any literal can be removed from a
/// body. Literals whose paths begin with equal steps refer to the same rows up to that point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PathLiteral {
    query: Arc<PathQuery>,
    /// In hundredths of a bit, so that the literal is `Eq` and `Hash`.
    cost_centibits: u32,
}

impl PathLiteral {
    pub fn new(query: PathQuery, cost_bits: f64) -> PathLiteral {
        PathLiteral {
            query: Arc::new(query),
            cost_centibits: (cost_bits * 100.0) as u32,
        }
    }

    pub fn query(&self) -> &PathQuery {
        &self.query
    }

    /// The bits needed to choose this literal among the candidates.
    pub fn cost_bits(&self) -> f64 {
        f64::from(self.cost_centibits) / 100.0
    }

    pub fn is_negated(&self) -> bool {
        matches!(self.query.conditions[..], [Condition::Not(_)])
    }

    /// Whether it is a negation or an aggregate, whose rows later literals cannot refer to.
    fn is_scoped(&self) -> bool {
        matches!(
            self.query.conditions[..],
            [Condition::Not(_) | Condition::Aggregate(_)]
        )
    }

    fn collect_steps(&self) -> Vec<JoinStep> {
        let mut steps = Vec::new();
        let mut query = self.query();
        loop {
            match query.conditions.first() {
                Some(Condition::Not(negated)) => query = negated,
                Some(Condition::Exists(step, joined)) => {
                    steps.push(step.clone());
                    query = joined;
                }
                Some(Condition::Aggregate(aggregate)) => {
                    steps.extend(
                        aggregate
                            .path
                            .steps
                            .iter()
                            .map(|filtered| filtered.step.clone()),
                    );
                    return steps;
                }
                _ => return steps,
            }
        }
    }
}

/// The joined rows of a body.
pub struct BodyRows {
    /// The path of each active row, which later literals can refer to, in order of appearance.
    pub active_paths: Vec<Vec<JoinStep>>,
    /// The target row, the active rows, and every row on the path of a scoped literal.
    ///
    /// The printed rule can have fewer, because a scoped literal reuses active to-one rows. That
    /// saving is lost when the literal that binds them is pruned, whereas this bound never rises.
    pub row_count: usize,
    /// A [`JoinStep::instance`] that the body does not use.
    pub unused_instance: usize,
}

impl BodyRows {
    pub fn new(body: &[PathLiteral]) -> BodyRows {
        let mut active_paths = Vec::new();
        let mut scoped_row_count = 0;
        let mut max_instance = JoinStep::TO_ONE_INSTANCE;
        for literal in body {
            let steps = literal.collect_steps();
            max_instance = steps
                .iter()
                .map(|step| step.instance)
                .fold(max_instance, usize::max);
            if literal.is_scoped() {
                scoped_row_count += steps.len();
            } else {
                active_paths.extend((1..=steps.len()).map(|length| steps[..length].to_vec()));
            }
        }
        let active_paths = active_paths.into_iter().unique().collect_vec();
        BodyRows {
            row_count: 1 + active_paths.len() + scoped_row_count,
            active_paths,
            unused_instance: max_instance + 1,
        }
    }

    /// The number of leading steps of `path` that reach active rows.
    pub fn count_active_steps(&self, path: &[JoinStep]) -> usize {
        self.active_paths
            .iter()
            .filter(|active| path.starts_with(active))
            .count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::relational::fixtures::*;

    #[test]
    fn only_unscoped_literals_share_rows() {
        let to_account = JoinStep::new(create_join(LOAN, ACCOUNT), JoinStep::TO_ONE_INSTANCE);
        let paths = [1, 2, 3].map(|instance| {
            [
                to_account.clone(),
                JoinStep::new(create_join(ACCOUNT, CARD), instance),
            ]
        });
        let negation = Condition::Not(PathQuery::from_path(&paths[2], Vec::new()));
        let rows = BodyRows::new(&[
            PathLiteral::new(PathQuery::from_path(&paths[0], Vec::new()), 0.0),
            PathLiteral::new(PathQuery::from_path(&paths[1], Vec::new()), 0.0),
            PathLiteral::new(negation.into(), 0.0),
        ]);
        assert_eq!(
            rows.active_paths,
            [&paths[0][..1], &paths[0][..], &paths[1][..]]
        );
        // The loan, its account, two cards, and the account and the card of the negation.
        assert_eq!(rows.row_count, 6);
        assert_eq!(rows.unused_instance, 4);
        assert_eq!(rows.count_active_steps(&paths[2]), 1);
    }
}
