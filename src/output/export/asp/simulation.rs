//! Runs the exported program in our own engine, to find the answers that clingo will give.
//!
//! They can differ from the theory's for two reasons: fixed-point sums are not rounded as sums of
//! floats are, and a variable that no positive literal binds has a finite domain.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::build_unsupported_error;
use super::clauses::list_domain_variables;
use super::scaling::DecimalScales;
use crate::control::Watch;
use crate::diagnostics::{Error, Result};
use crate::engine::{Engine, Runner};
use crate::logic::{Clause, Predicate, Program, Term};
use crate::model::Model;
use crate::output::export::lowering::collect_facts;
use crate::settings::Settings;
use crate::store::ColumnSet;

const DOMAIN_PREDICATE: Predicate = Predicate::new_static("ilp_constant", 1);
const EXAMPLE_PREDICATE: Predicate = Predicate::new_static("ilp_example", 1);

/// The parts of an export, in fixed point. A fact or an example is a clause without a body.
pub struct ScaledProgram<'a> {
    pub rules: &'a [Clause],
    pub facts: &'a [Clause],
    pub examples: &'a [Clause],
    pub targets: &'a [Predicate],
    /// The predicates that only `facts` define.
    pub external_predicates: &'a [Predicate],
    /// Whether the targets are restricted to the examples.
    pub is_partial: bool,
    pub uses_domain: bool,
}

impl ScaledProgram<'_> {
    /// Adds the goals that bind the variables of `rule` in clingo.
    fn restrict_rule(&self, rule: &Clause) -> Clause {
        let mut body = Vec::new();
        if self.is_partial && self.targets.contains(&rule.predicate()) {
            body.push(Term::call(EXAMPLE_PREDICATE.name, [rule.head.clone()]));
        }
        for name in list_domain_variables(&rule.head, &rule.body) {
            body.push(Term::call(DOMAIN_PREDICATE.name, [Term::Var(name.clone())]));
        }
        body.extend_from_slice(&rule.body);
        Clause {
            body,
            ..rule.clone()
        }
    }

    fn build_facts(&self) -> Program {
        let mut program = Program::default();
        let declared = self.targets.iter().chain(self.external_predicates);
        for predicate in declared.chain([&DOMAIN_PREDICATE, &EXAMPLE_PREDICATE]) {
            program.relation_mut(predicate.clone());
        }
        for fact in self.facts {
            insert_fact(&mut program, fact.predicate(), fact.head.args());
        }
        if self.is_partial {
            for example in self.examples {
                let arguments = std::slice::from_ref(&example.head);
                insert_fact(&mut program, EXAMPLE_PREDICATE, arguments);
            }
        }
        if self.uses_domain {
            for atom in self.facts.iter().chain(self.examples) {
                for argument in atom.head.args().chunks(1) {
                    insert_fact(&mut program, DOMAIN_PREDICATE, argument);
                }
            }
        }
        program
    }
}

fn insert_fact(program: &mut Program, predicate: Predicate, arguments: &[Term]) {
    let tuple = Term::to_tuple(arguments, &program.values).expect("a fact is ground");
    program.relation_mut(predicate).insert(&tuple);
}

pub struct Simulation {
    /// One for each clause of the theory.
    pub rules: Vec<Clause>,
    pub engine: Engine,
}

impl Simulation {
    pub fn new(scaled: &ScaledProgram, settings: &Settings, watch: &Watch) -> Simulation {
        let rules = scaled
            .rules
            .iter()
            .map(|rule| scaled.restrict_rule(rule))
            .collect_vec();
        let mut program = scaled.build_facts();
        program.rules = rules.clone();
        Simulation {
            rules,
            engine: Engine::new(&program, settings, watch),
        }
    }

    /// Fails unless each rule derives the same `examples` as in `original`. Without examples, it
    /// compares all facts of the targets that are evaluated bottom-up.
    pub fn compare_answers(
        &self,
        original: &Model,
        examples: &[Term],
        scales: &DecimalScales,
    ) -> Result<()> {
        if examples.is_empty() {
            return self.compare_relations(original, scales);
        }
        let scaled_examples: Vec<Term> = examples
            .iter()
            .map(|example| scales.scale_atom(example))
            .try_collect()?;
        for (original_rule, rule) in original.theory.clauses.iter().zip(&self.rules) {
            let expected = find_derived_indexes(original.engine(), original_rule, examples)?;
            let actual = find_derived_indexes(&self.engine, rule, &scaled_examples)?;
            if let Some(index) = find_difference(expected, actual) {
                return Err(build_mismatch_error(&examples[index]));
            }
        }
        Ok(())
    }

    fn compare_relations(&self, original: &Model, scales: &DecimalScales) -> Result<()> {
        for target in &original.theory.targets {
            if original.engine().compute_relation(target)?.is_none() {
                continue;
            }
            let expected = collect_facts(original.engine(), target)?
                .iter()
                .map(|fact| scales.scale_atom(fact))
                .try_collect()?;
            if let Some(atom) = find_difference(expected, collect_facts(&self.engine, target)?) {
                return Err(build_mismatch_error(&atom));
            }
        }
        Ok(())
    }
}

/// The indexes of the `atoms` that `rule` derives.
fn find_derived_indexes(engine: &Engine, rule: &Clause, atoms: &[Term]) -> Result<Vec<usize>> {
    let predicate = rule.predicate();
    let procedure = engine.plan_procedure(rule, ColumnSet::all(predicate.arity))?;
    let runner = Runner::new(engine);
    let mut indexes = Vec::new();
    for (index, atom) in atoms.iter().enumerate() {
        if atom.predicate().as_ref() == Some(&predicate) {
            let arguments =
                Term::to_tuple(atom.args(), engine.values()).expect("an example is ground");
            if runner.has_answer(&procedure, &arguments)? {
                indexes.push(index);
            }
        }
    }
    Ok(indexes)
}

/// The least element that is in only one of the lists.
fn find_difference<T: Ord + Clone>(left: Vec<T>, right: Vec<T>) -> Option<T> {
    let left = BTreeSet::from_iter(left);
    let right = BTreeSet::from_iter(right);
    left.symmetric_difference(&right).next().cloned()
}

fn build_mismatch_error(atom: &Term) -> Error {
    build_unsupported_error(format!(
        "clingo would decide `{atom}` differently, since it adds decimals without rounding, \
         and binds a variable only to the input's constants"
    ))
}
