//! The refinement operator for table rules: finds the best next literals, and computes coverage.
//!
//! As in CrossMine, a literal starts from the target row or from an *active* row, which is a row
//! that an earlier literal of the rule has bound. The refiner proposes no literal that violates
//! `negation`, `constants`, `thresholds`, `max_layers` or `max_vars`.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::attributes::{TableAttributes, collect_attributes};
use super::features::{Feature, FeatureBuilder, add_cost, compute_choice_bits};
use super::join_paths::{JoinPath, JoinPathEnumerator, compute_max_depth};
use super::literal::{BodyRows, PathLiteral};
use super::parameters::{LiteralKinds, PathSearchParameters};
use super::sample::Sample;
use super::split::{Split, SplitFinder};
use crate::bias::RuleConstraints;
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::learn::search::{Objective, Statistics};
use crate::logic::Predicate;
use crate::model::RowEvaluator;
use crate::relational::{JoinStep, PathQuery};
use crate::store::{Bitset, collect_bitset, filter_bitset};

/// Minimum work per parallel task, in examples scanned.
const MIN_TASK_WORK: usize = 20_000;
/// The fixed work of scoring one feature, in the same unit.
const FEATURE_OVERHEAD_WORK: usize = 100;

pub struct PathRefiner<'a> {
    pub rows: &'a RowEvaluator<'a>,
    pub sample: &'a Sample,
    pub constraints: &'a RuleConstraints,
    pub parameters: &'a PathSearchParameters,
    pub watch: &'a Watch,
    /// The features of the paths from the target row, which all rules share.
    pub features: Vec<Feature>,
    attributes: Vec<TableAttributes>,
}

pub struct PathRefinement {
    pub literal: PathLiteral,
    /// The examples that the rule covers with `literal` added.
    pub covered: Bitset,
    pub gain: f64,
}

/// A feature that may refine the current rule.
struct CandidateFeature<'a> {
    feature: &'a Feature,
    literal_kinds: LiteralKinds,
    /// Whether it starts from an active row. Its bins then have only the covered examples.
    is_active: bool,
}

impl<'a> PathRefiner<'a> {
    /// `calls` are the unary background predicates, each with the rows for which it holds.
    pub fn new(
        rows: &'a RowEvaluator<'a>,
        sample: &'a Sample,
        calls: &[(Predicate, Arc<Bitset>)],
        constraints: &'a RuleConstraints,
        parameters: &'a PathSearchParameters,
        watch: &'a Watch,
    ) -> Result<PathRefiner<'a>> {
        let attributes = collect_attributes(rows, constraints, parameters)?;
        let mut refiner = PathRefiner {
            rows,
            sample,
            constraints,
            parameters,
            watch,
            features: Vec::new(),
            attributes,
        };
        let root_path = Arc::new(JoinPath::from_roots(rows.root, &sample.rows));
        for (predicate, matching_rows) in calls {
            refiner.features.push(Feature::from_call(
                predicate.clone(),
                matching_rows,
                &root_path,
                compute_choice_bits(calls.len()),
            ));
        }
        let paths = refiner.enumerate_paths(
            JoinPath::from_roots(rows.root, &sample.rows),
            &sample.rows,
            refiner.get_max_root_joins(),
        );
        let path_features = refiner.build_features(paths, parameters.literal_kinds);
        refiner.features.extend(path_features);
        Ok(refiner)
    }

    /// The examples among `within` that `body` covers.
    pub fn compute_coverage(&self, body: &[PathLiteral], within: &Bitset) -> Bitset {
        let matcher = self
            .rows
            .create_query_compiler()
            .compile_matcher(&build_body_query(body))
            .expect(COMPILATION_INVARIANT);
        filter_bitset(within, |example| {
            let root = self.sample.rows[example];
            matcher.is_match(root, root)
        })
    }

    /// The best `width` literals to add to `body`, which covers `covered`, with at most one per
    /// feature. They are ranked by gain minus `bit_price` times their cost in bits.
    pub fn find_best_literals(
        &self,
        body: &[PathLiteral],
        covered: &Bitset,
        objective: &impl Objective,
        bit_price: f64,
        width: usize,
    ) -> Vec<PathRefinement> {
        let examples = covered.ones().map(|example| example as u32).collect_vec();
        let statistics = examples
            .iter()
            .map(|&example| objective.get_statistics(example as usize))
            .collect_vec();
        let body_rows = BodyRows::new(body);
        let active_features = self.build_active_features(body, &body_rows, &examples);
        let candidates = self.select_candidates(&active_features, &body_rows);

        let positions = (0..examples.len() as u32).collect_vec();
        let total: Statistics = statistics.iter().copied().sum();
        let finders = candidates
            .iter()
            .map(|candidate| SplitFinder {
                tables: self.rows.tables,
                objective,
                literal_kinds: candidate.literal_kinds,
                allows_negation: self.constraints.allows_negation,
                negation_discount: self.parameters.negation_discount,
                examples: if candidate.is_active {
                    &positions
                } else {
                    &examples
                },
                statistics: &statistics,
                total,
            })
            .collect_vec();
        let min_task_size = MIN_TASK_WORK / (examples.len() + FEATURE_OVERHEAD_WORK) + 1;
        let splits: Vec<Option<Split>> = candidates
            .par_iter()
            .zip(&finders)
            .with_min_len(min_task_size)
            .map(|(candidate, finder)| finder.find_best_split(candidate.feature))
            .collect();

        let refinements: Vec<PathRefinement> = rank_splits(&candidates, splits, bit_price, width)
            .into_par_iter()
            .with_min_len(min_task_size)
            .map(|ranked| {
                let candidate = &candidates[ranked.candidate_index];
                let mut split = finders[ranked.candidate_index].resolve_split(
                    candidate.feature,
                    ranked.split,
                    body_rows.unused_instance,
                );
                if candidate.is_active {
                    for position in &mut split.examples {
                        *position = examples[*position as usize];
                    }
                }
                let covered = collect_bitset(
                    covered.len(),
                    split.examples.into_iter().map(|example| example as usize),
                );
                PathRefinement {
                    literal: split.literal,
                    covered,
                    gain: split.gain,
                }
            })
            .collect();
        debug_assert!(refinements.iter().all(|refinement| {
            let refined_body = [body, std::slice::from_ref(&refinement.literal)].concat();
            self.compute_coverage(&refined_body, covered) == refinement.covered
        }));
        refinements
    }

    /// The features whose new rows fit within `max_vars`.
    fn select_candidates<'f>(
        &'f self,
        active_features: &'f [Feature],
        body_rows: &BodyRows,
    ) -> Vec<CandidateFeature<'f>> {
        let max_new_rows = self.constraints.max_vars.map_or(usize::MAX, |limit| {
            limit.saturating_sub(body_rows.row_count)
        });
        let mut candidates = Vec::with_capacity(self.features.len() + active_features.len());
        for (features, is_active) in [(&self.features[..], false), (active_features, true)] {
            for feature in features {
                let steps = &feature.path.steps;
                // A negation or an aggregate counts its whole path; other literals share active rows.
                if steps.len() <= max_new_rows && !is_active {
                    candidates.push(CandidateFeature {
                        feature,
                        literal_kinds: self.parameters.literal_kinds,
                        is_active,
                    });
                } else if steps.len() <= max_new_rows
                    || steps.len() - body_rows.count_active_steps(steps) <= max_new_rows
                {
                    candidates.push(CandidateFeature {
                        feature,
                        literal_kinds: LiteralKinds::Existential,
                        is_active,
                    });
                }
            }
        }
        candidates
    }

    /// The features of the active rows and of the paths from them, computed only for `examples`.
    fn build_active_features(
        &self,
        body: &[PathLiteral],
        body_rows: &BodyRows,
        examples: &[u32],
    ) -> Vec<Feature> {
        let mut features = Vec::new();
        if body_rows.active_paths.is_empty() {
            return features;
        }
        let query = build_body_query(body);
        let roots = examples
            .iter()
            .map(|&example| self.sample.rows[example as usize])
            .collect_vec();
        let max_root_joins = self.get_max_root_joins();
        for steps in &body_rows.active_paths {
            let max_joins = self
                .parameters
                .max_active_joins
                .min(max_root_joins)
                .min(compute_max_depth(self.constraints).saturating_sub(steps.len()));
            // From a to-one row, `self.features` already has the paths up to `max_root_joins`.
            let min_length = if steps.iter().all(JoinStep::is_to_one) {
                max_root_joins + 1
            } else {
                0
            };
            if steps.len() + max_joins < min_length {
                continue;
            }
            let propagator = self
                .rows
                .create_query_compiler()
                .compile_propagator(&query.clone().split_path(steps))
                .expect(COMPILATION_INVARIANT);
            let start = JoinPath {
                steps: steps.clone(),
                table: steps[steps.len() - 1].join.to,
                reached_rows: propagator.propagate_roots(&roots),
            };
            let mut paths = self.enumerate_paths(start, &roots, max_joins);
            // A path through a further active row is enumerated from that row.
            paths.retain(|path| {
                path.steps.len() >= min_length
                    && body_rows.count_active_steps(&path.steps) == steps.len()
            });
            features.extend(self.build_features(paths, LiteralKinds::Existential));
        }
        add_cost(
            &mut features,
            self.parameters.active_row_bits + compute_choice_bits(body_rows.active_paths.len()),
        );
        features
    }

    fn get_max_root_joins(&self) -> usize {
        self.parameters
            .max_root_joins
            .min(compute_max_depth(self.constraints))
    }

    fn enumerate_paths(&self, start: JoinPath, roots: &[u32], max_joins: usize) -> Vec<JoinPath> {
        let enumerator = JoinPathEnumerator {
            tables: self.rows.tables,
            root_table: self.rows.root,
            roots,
            sampling_fraction: self.sample.compute_sampling_fraction(),
            parameters: self.parameters,
        };
        enumerator.enumerate_paths(start, max_joins)
    }

    fn build_features(&self, paths: Vec<JoinPath>, literal_kinds: LiteralKinds) -> Vec<Feature> {
        let builder = FeatureBuilder {
            tables: self.rows.tables,
            attributes: &self.attributes,
            parameters: self.parameters,
            literal_kinds,
            allows_thresholds: self.constraints.allows_thresholds(),
        };
        builder.build_features(paths)
    }
}

const COMPILATION_INVARIANT: &str =
    "calls and taxonomy tests were evaluated when the refiner was created";

fn build_body_query(body: &[PathLiteral]) -> PathQuery {
    PathQuery::from_conjunction(body.iter().map(PathLiteral::query))
}

struct RankedSplit {
    candidate_index: usize,
    split: Split,
    score: f64,
}

/// The best `width` of `splits`, which is parallel to `candidates`. The earlier feature wins a tie.
fn rank_splits(
    candidates: &[CandidateFeature],
    splits: Vec<Option<Split>>,
    bit_price: f64,
    width: usize,
) -> Vec<RankedSplit> {
    let mut ranked = Vec::new();
    for (candidate_index, split) in splits.into_iter().enumerate() {
        if let Some(split) = split {
            let score = split.gain - bit_price * candidates[candidate_index].feature.cost_bits;
            ranked.push(RankedSplit {
                candidate_index,
                split,
                score,
            });
        }
    }
    ranked.sort_by(|left, right| right.score.total_cmp(&left.score));
    ranked.truncate(width);
    ranked
}
