//! Proposes rules for a set of states, by a beam search for each action predicate.

use itertools::Itertools;

use super::parameters::{LIST, MAX_BODY};
use super::space::{ActionSpace, CostModel, StateCounts, TestLiteral};
use super::table::DecisionTable;
use crate::diagnostics::Result;
use crate::learn::search::{
    BeamSearch, Candidate, ExampleSets, ExampleWeights, FoilGain, GrowthCriterion, HypothesisSpace,
    RefinementOptions, Rule, Scored, SearchContext,
};
use crate::store::Bitset;

/// A rule that the beam search found, with its coverage of the states that it was searched for.
pub struct Proposal {
    pub verb_index: usize,
    pub rule: Rule<TestLiteral>,
    counts: StateCounts,
    cost: f64,
}

/// The rules from which a search starts. A rule is given with the index of its verb.
#[derive(Clone, Copy)]
pub enum SearchStart<'r> {
    /// The empty rule of each action predicate.
    Empty,
    /// Those, and a rule with its generalizations.
    Revision(usize, &'r Rule<TestLiteral>),
    /// Only a rule, which gets one more literal.
    Specialization(usize, &'r Rule<TestLiteral>),
}

/// The states for which a rule is searched.
pub struct SearchedStates<'s> {
    /// Those in which it would decide.
    pub open: &'s Bitset,
    /// Those among them in which a good action counts.
    pub improvable: &'s Bitset,
}

pub struct ProposalSearch<'a> {
    pub table: &'a DecisionTable<'a>,
    pub context: &'a SearchContext,
    pub coverage_exponent: f64,
}

impl<'a> ProposalSearch<'a> {
    pub fn get_space(&self, verb_index: usize) -> ActionSpace<'a> {
        ActionSpace {
            verb: &self.table.verbs[verb_index],
            context: self.context,
            cost_model: CostModel::Size,
            allows_history: true,
        }
    }

    fn get_literal_price(&self) -> f64 {
        0.1 + LIST.literal_state_fraction * self.table.state_choices.len() as f64
    }

    pub fn rank_proposals<'p>(
        &self,
        proposals: &'p [Proposal],
        error_weight: f64,
    ) -> impl Iterator<Item = Scored<&'p Proposal>> + use<'p> {
        let scored = proposals.iter().map(|proposal| Scored {
            score: estimate_benefit(proposal.counts, error_weight)
                - self.get_literal_price() * proposal.cost,
            value: proposal,
        });
        scored.sorted_by(|a, b| b.score.total_cmp(&a.score))
    }

    /// Every rule that a beam search visits.
    pub fn propose_rules(
        &self,
        states: &SearchedStates,
        start: SearchStart,
    ) -> Result<Vec<Proposal>> {
        let weights = ExampleWeights::new(None);
        let mut proposals = Vec::new();
        for (verb_index, verb) in self.table.verbs.iter().enumerate() {
            let space = self.get_space(verb_index);
            let open_rows = self
                .table
                .select_rows(verb, |choice| states.open[choice.state]);
            let examples = ExampleSets {
                positives: &verb.positives
                    & &self
                        .table
                        .select_rows(verb, |choice| states.improvable[choice.state]),
                negatives: verb.negatives.clone(),
            };
            let search = BeamSearch {
                space: &space,
                objective: FoilGain {
                    coverage_exponent: self.coverage_exponent,
                    ..FoilGain::new(&examples, &weights)
                },
                width: LIST.beam_width,
                max_body: self.context.constraints.max_body.unwrap_or(MAX_BODY),
                options: RefinementOptions::without_lookahead(
                    LIST.refinement_count,
                    0.5 * self.get_literal_price(),
                ),
            };
            let mut recorder = ProposalRecorder {
                space,
                verb_index,
                examples: &examples,
                literal_price: self.get_literal_price(),
                proposals: &mut proposals,
            };
            let create_start = |rule: Rule<TestLiteral>| {
                let covered = space.filter_rows(&rule.body, &open_rows);
                Candidate::new(rule, covered)
            };
            if let SearchStart::Specialization(old_verb_index, old) = start {
                if old_verb_index == verb_index {
                    search.expand_beam(
                        &[create_start(old.clone())],
                        LIST.first_literal_count,
                        &mut recorder,
                    )?;
                }
                continue;
            }
            let root = create_start(Rule::default());
            recorder.record_rule(&root);
            let mut starts =
                search.expand_beam(&[root], LIST.first_literal_count, &mut recorder)?;
            recorder.rank_children(&mut starts);
            starts.truncate(LIST.beam_width);
            search.grow_beam(starts, &mut recorder)?;
            if let SearchStart::Revision(old_verb_index, old) = start
                && old_verb_index == verb_index
                && !old.body.is_empty()
            {
                let rules = space
                    .list_generalizations(old)
                    .into_iter()
                    .chain([old.clone()]);
                let starts = rules
                    .filter(|rule| !rule.body.is_empty())
                    .map(create_start)
                    .collect_vec();
                search.expand_beam(&starts, LIST.refinement_count, &mut recorder)?;
            }
        }
        Ok(proposals)
    }
}

/// The states in which a rule is right, less its weighted errors. A demonstration counts less the
/// more actions the rule selects.
fn estimate_benefit(counts: StateCounts, error_weight: f64) -> f64 {
    let dilution =
        (f64::from(counts.teacher_rows.max(1)) / f64::from(counts.teacher_states.max(1))).ln();
    let diluted_count = counts.right.min(counts.teacher_states);
    f64::from(counts.right)
        - 0.4 * dilution * f64::from(diluted_count)
        - error_weight * f64::from(counts.wrong)
}

/// Records every rule of the beam search, since only the loss of a whole list can choose among them.
struct ProposalRecorder<'a> {
    space: ActionSpace<'a>,
    verb_index: usize,
    examples: &'a ExampleSets,
    literal_price: f64,
    proposals: &'a mut Vec<Proposal>,
}

impl ProposalRecorder<'_> {
    fn record_rule(&mut self, candidate: &Candidate<TestLiteral>) {
        let counts = self.space.count_states(&candidate.covered, self.examples);
        if counts.positive > 0 {
            self.proposals.push(Proposal {
                verb_index: self.verb_index,
                rule: candidate.rule.clone(),
                counts,
                cost: self.space.compute_body_bits(&candidate.rule),
            });
        }
    }
}

impl<'a> GrowthCriterion<ActionSpace<'a>> for ProposalRecorder<'a> {
    fn is_open(&mut self, candidate: &Candidate<TestLiteral>) -> bool {
        let counts = self.space.count_states(&candidate.covered, self.examples);
        let min_cost = self.literal_price * (self.space.compute_body_bits(&candidate.rule) + 1.0);
        f64::from(counts.positive) > min_cost
            && (counts.wrong > 0 || counts.teacher_rows > counts.teacher_states)
    }

    fn accept_child(
        &mut self,
        _parent: &Candidate<TestLiteral>,
        child: &Candidate<TestLiteral>,
    ) -> bool {
        self.record_rule(child);
        true
    }

    fn rank_children(&mut self, children: &mut Vec<Candidate<TestLiteral>>) {
        let get_score = |child: &Candidate<TestLiteral>| {
            child.gains.iter().sum::<f64>() - self.literal_price * child.cost_bits
        };
        children.sort_by(|a, b| get_score(b).total_cmp(&get_score(a)));
        *children = children
            .drain(..)
            .unique_by(|child| child.covered.clone())
            .collect();
    }
}
