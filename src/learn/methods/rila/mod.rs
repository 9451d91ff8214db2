//! RILA: level-wise rule induction on a relational database.
//!
//! Source: Mahmut Uludağ, *Supervised Rule Induction for Relational Data*, slides of the Ph.D.
//! jury presentation, Eastern Mediterranean University, 2005 (supervisor Mehmet R. Tolun).
//!
//! # Algorithm
//!
//! 1. Unroll the schema from the target table, and discretize the numeric columns (`space`).
//! 2. For each class, build the hypotheses of one condition. At each further level, extend the `n`
//!    hypotheses with the best F-measure by one condition, up to `m` conditions. A hypothesis with
//!    an F-measure below `f` is pruned.
//! 3. Select hypotheses with a positive score as rules, best first, and mark their positives as
//!    covered (`selection`). *Select early* does so after each level, and restarts at level 1 if it
//!    selected a rule. *Select late* does so once, among the hypotheses of all levels.
//!
//! ```text
//! score     = tp - pf * fp
//! F-measure = 2 * precision * recall / (precision + recall)
//! ```
//!
//! `tp` counts the rows of the class that the hypothesis matches and no rule covers yet, and `fp`
//! the rows of other classes that it matches (the slides write `fn`). The search sees only such
//! counts, so it finds the same rules with every [`TableBackend`].
//!
//! # Deviations
//!
//! - The slides give no formula for the normalized score. Ours multiplies `fp` by the ratio of the
//!   class's rows to all other rows. `fp_cost` weighs `fp` too.
//! - They do not name a discretization method. We use Fayyad and Irani's on quantile bins.
//! - They send one query per class, column and hypothesis. We count a level of all classes at once.
//! - A path may visit a table twice, but is limited in length and fan-out. It never reaches the
//!   target row itself, nor a row after the as-of cutoff.
//! - A condition may also state that a related row exists, and must exclude some negative.
//! - A rule needs a minimum likelihood ratio, and the theory must pass a significance test; see
//!   [`RilaParameters`]. `--extras off` removes both.
//! - If several rules match a row, the one with the highest Laplace accuracy decides.

mod discretization;
mod hypothesis;
mod parameters;
mod selection;
mod space;

use itertools::Itertools;

pub use parameters::RilaParameters;

use crate::backend::{RefinementParent, TableBackend};
use crate::bias::RuleConstraints;
use crate::control::Watch;
use crate::diagnostics::{Error, Result, format_count};
use crate::learn::search::Rule;
use crate::learn::search::compute_laplace_accuracy;
use crate::learn::tabular::ClassRule;
use crate::learn::tabular::LearnedRules;
use crate::logic::DecisionMode;
use crate::relational::Tables;
use crate::settings::RilaSelection;
use hypothesis::{BinCondition, Hypothesis, HypothesisScorer};
use selection::RuleSelector;
use space::RilaSpace;

/// If `watch` cancels the search, the result has the rules selected so far.
pub fn learn_rules(
    tables: &Tables,
    backend: &dyn TableBackend,
    constraints: &RuleConstraints,
    parameters: &RilaParameters,
    watch: &Watch,
) -> Result<LearnedRules> {
    let space = RilaSpace::new(tables, backend, constraints, parameters, watch)?;
    let scorer = HypothesisScorer::new(
        space.get_labels().count_codes(),
        space.count_conditions(),
        constraints,
        parameters,
    );
    let mut search = LevelwiseSearch {
        space: &space,
        scorer: &scorer,
        selector: RuleSelector::new(&space, &scorer),
        max_compression: f64::MIN,
    };
    match search.search_levels(watch) {
        Ok(()) | Err(Error::Cancelled(_)) => {}
        Err(error) => return Err(error),
    }
    let mut rules = if search.is_significant() {
        search.selector.rules
    } else {
        Vec::new()
    };
    rules.sort_by(|left, right| {
        compute_confidence(right)
            .total_cmp(&compute_confidence(left))
            .then(right.counts.positives.cmp(&left.counts.positives))
            .then(right.cmp(left))
    });
    let class_rules = rules.iter().map(|rule| ClassRule {
        class: space.get_class_name(rule.class_code),
        rule: Rule::default().with_literals(&space.build_body(rule)),
        confidence: Some(compute_confidence(rule)),
    });
    Ok(LearnedRules {
        rules: class_rules.collect(),
        decision_mode: DecisionMode::MostConfident,
        default_class: None,
        leak_warnings: space.leak_warnings,
        notes: space.notes,
    })
}

fn compute_confidence(rule: &Hypothesis) -> f64 {
    compute_laplace_accuracy(rule.counts.positives, rule.counts.negatives)
}

struct LevelwiseSearch<'a> {
    space: &'a RilaSpace<'a>,
    scorer: &'a HypothesisScorer<'a>,
    selector: RuleSelector<'a>,
    /// The highest compression of any hypothesis so far, in bits.
    max_compression: f64,
}

impl LevelwiseSearch<'_> {
    /// Each iteration refines the beam of every class, although the classes may be at different
    /// levels.
    fn search_levels(&mut self, watch: &Watch) -> Result<()> {
        let mut candidates = Vec::new();
        let mut parents = self
            .space
            .list_class_codes()
            .into_iter()
            .map(|code| self.scorer.create_root(code))
            .collect_vec();
        while !parents.is_empty() {
            watch.report_progress(|| {
                format!(
                    "{}, {} to refine",
                    format_count(self.selector.rules.len(), "rule"),
                    parents.len()
                )
            });
            let mut children = self.refine_hypotheses(&parents)?;
            candidates.extend(
                children
                    .iter()
                    .filter(|child| self.scorer.is_acceptable(child))
                    .cloned(),
            );
            let restarted_classes = match self.scorer.parameters.selection {
                RilaSelection::Early => self
                    .selector
                    .select_rules(std::mem::take(&mut candidates))?,
                RilaSelection::Late => Vec::new(),
            };
            children.retain(|child| !restarted_classes.contains(&child.class_code));
            parents = self.select_beams(children);
            parents.extend(
                restarted_classes
                    .into_iter()
                    .map(|code| self.scorer.create_root(code)),
            );
            parents.sort();
        }
        self.selector.select_rules(candidates)?;
        Ok(())
    }

    /// The distinct hypotheses that add one condition to a parent, exclude some of its negatives,
    /// and survive pruning.
    fn refine_hypotheses(&mut self, parents: &[Hypothesis]) -> Result<Vec<Hypothesis>> {
        let requests = parents
            .iter()
            .map(|parent| RefinementParent {
                class_code: parent.class_code,
                query: self.space.build_query(parent),
            })
            .collect_vec();
        let refinements = self.space.backend.count_refinements(
            self.selector.create_context(),
            &requests,
            &self.space.attributes,
        )?;
        let max_vars = self.scorer.constraints.max_vars;
        let mut children = Vec::new();
        for refinement in refinements {
            let parent = &parents[refinement.parent_index];
            let condition = BinCondition {
                attribute_index: refinement.attribute_index,
                bin_index: refinement.bin_index,
            };
            let child = self
                .scorer
                .create_child(parent, condition, refinement.counts);
            if child.counts.negatives < parent.counts.negatives
                && self.scorer.is_promising(&child)
                && max_vars.is_none_or(|limit| self.space.count_rows(&child) <= limit)
            {
                self.max_compression = self
                    .max_compression
                    .max(self.scorer.compute_compression(&child));
                children.push(child);
            }
        }
        children.sort();
        children.dedup();
        Ok(children)
    }

    /// Optimistic estimate pruning: for each class, the `beam_width` hypotheses with the best
    /// F-measure among those that can still be refined.
    fn select_beams(&self, hypotheses: Vec<Hypothesis>) -> Vec<Hypothesis> {
        let scorer = self.scorer;
        let max_body = scorer
            .constraints
            .max_body
            .unwrap_or(scorer.parameters.default_max_body);
        let refinable = hypotheses.into_iter().filter(|hypothesis| {
            hypothesis.counts.negatives > 0 && hypothesis.conditions.len() < max_body
        });
        let mut beams = Vec::new();
        for class_hypotheses in refinable
            .into_group_map_by(|hypothesis| hypothesis.class_code)
            .into_values()
        {
            beams.extend(class_hypotheses.into_iter().k_largest_by(
                scorer.parameters.beam_width,
                |left, right| {
                    scorer
                        .compute_f_measure(left)
                        .total_cmp(&scorer.compute_f_measure(right))
                        .then(left.cmp(right))
                },
            ));
        }
        beams
    }

    /// Whether the rules classify every row correctly, or some hypothesis is better than chance.
    fn is_significant(&self) -> bool {
        let is_exact = self.selector.covered_row_count == self.scorer.labelled_row_count
            && self
                .selector
                .rules
                .iter()
                .all(|rule| rule.counts.negatives == 0);
        is_exact
            || self
                .scorer
                .parameters
                .min_compression_bits
                .is_none_or(|bits| self.max_compression >= bits)
    }
}
