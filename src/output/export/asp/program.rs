//! Assembles the ASP program: the rules, the background facts, the examples and the directives.

use itertools::Itertools;

use super::build_unsupported_error;
use super::clauses::{AspTranslator, is_number_test};
use super::overflow::check_overflow;
use super::scaling::{DecimalScales, scale_number};
use super::simulation::{ScaledProgram, Simulation};
use super::terms::{format_atom, format_signature};
use crate::diagnostics::Result;
use crate::engine::Runner;
use crate::logic::{Clause, DecisionMode, Predicate, Term, Theory};
use crate::model::Model;
use crate::output::export::lowering::{build_general_atom, collect_facts, lower_weights};
use crate::store::{ColumnSet, Number};
use crate::task::Task;

/// Confidences are exported in millionths.
const CONFIDENCE_DECIMALS: i32 = 6;

/// The facts of the background predicates that the theory calls.
struct BackgroundFacts {
    facts: Vec<Term>,
    /// Whether a top-down predicate has only the facts that the examples need.
    is_partial: bool,
}

/// Exports a theory over facts. `task` supplies the examples.
pub fn export_model(model: &Model, task: &Task) -> Result<String> {
    export_rewritten_model(model, model, task)
}

/// Exports `model`, which is `original` rewritten clause by clause. Fails unless clingo will give
/// the answers of `original`.
pub fn export_rewritten_model(model: &Model, original: &Model, task: &Task) -> Result<String> {
    let theory = &model.theory;
    let examples = theory
        .targets
        .iter()
        .flat_map(|target| task.collect_examples(target))
        .map(|example| task.build_atom(&example))
        .dedup()
        .collect_vec();
    let BackgroundFacts { facts, is_partial } = collect_background(model, &examples)?;
    let fact_count = facts.len();

    // Rules, facts and examples are scaled together, since their arguments must still unify.
    let mut program = theory.clauses.clone();
    program.extend(
        facts
            .into_iter()
            .chain(examples.iter().cloned())
            .map(|atom| Clause::new(atom, Vec::new())),
    );
    let scales = DecimalScales::from_clauses(&program)?;
    for (clause_index, clause) in program.iter_mut().enumerate() {
        scales.scale_clause(clause_index, clause)?;
    }
    let (rules, atoms) = program.split_at(theory.clauses.len());
    let (facts, scaled_examples) = atoms.split_at(fact_count);

    let mut lines = scales.describe_scaled_arguments();
    let mut translator = AspTranslator::new(model, &scales, is_partial);
    lines.extend(translate_rules(theory, rules, &mut translator)?);
    lines.append(&mut translator.auxiliary_rules);
    let has_confidences = theory.decision_mode == DecisionMode::MostConfident;
    if has_confidences {
        lines.push(
            "\n% An atom's confidence is the maximum over the rules that derive it, in millionths."
                .into(),
        );
        lines.push(
            "ilp_confidence(Atom, Best) :- ilp_rule(Atom, _), \
             Best = #max { Confidence : ilp_rule(Atom, Confidence) }."
                .into(),
        );
    }
    lines.push(String::new());
    let external_predicates = list_external_predicates(theory, |_| true);
    let scaled_program = ScaledProgram {
        rules,
        facts,
        examples: scaled_examples,
        targets: &theory.targets,
        external_predicates: &list_external_predicates(theory, |goal| !is_number_test(goal)),
        is_partial,
        uses_domain: translator.uses_domain,
    };
    let simulation = Simulation::new(&scaled_program, &task.settings, model.engine().watch());
    check_overflow(&simulation.rules, &simulation.engine)?;
    // Otherwise the translation is exact, and evaluating the theory twice is unnecessary.
    if translator.uses_domain || scales.has_scaled_arithmetic() {
        simulation.compare_answers(original, &examples, &scales)?;
    }
    for predicate in &external_predicates {
        lines.push(format!("#defined {}.", format_signature(predicate)?));
    }
    for fact in facts {
        lines.push(format!("{}.", format_atom(&fact.head)?));
    }
    if is_partial {
        lines.push(
            "\n% Top-down predicates have only the facts that these examples need, \
             so only these examples are derived."
                .into(),
        );
    }
    if is_partial || translator.uses_domain {
        for example in scaled_examples {
            lines.push(format!("ilp_example({}).", format_atom(&example.head)?));
        }
    }
    if translator.uses_domain {
        lines.extend(format_domain_rules(theory, &external_predicates)?);
    }
    for target in &theory.targets {
        lines.push(format!("#show {}.", format_signature(target)?));
    }
    if has_confidences {
        lines.push("#show ilp_confidence/2.".into());
    }
    Ok(lines.join("\n") + "\n")
}

/// Lowers and translates `scaled_clauses`, which are the clauses of `theory` in fixed point.
fn translate_rules(
    theory: &Theory,
    scaled_clauses: &[Clause],
    translator: &mut AspTranslator,
) -> Result<Vec<String>> {
    let scaled_theory = Theory {
        clauses: scaled_clauses.to_vec(),
        ..theory.clone()
    };
    let lowered_clauses = lower_weights(&scaled_theory, |confidence| {
        scale_number(Number::Float(confidence), CONFIDENCE_DECIMALS)
    })?;
    // The generated definitions of the targets come first, and have no index in the theory.
    let generated_count = lowered_clauses.len() - scaled_clauses.len();
    lowered_clauses
        .iter()
        .enumerate()
        .map(|(index, clause)| {
            translator.translate_clause(clause, index.checked_sub(generated_count))
        })
        .collect()
}

/// Defines `ilp_constant/1`, the domain of the variables that no positive literal binds.
fn format_domain_rules(theory: &Theory, external_predicates: &[Predicate]) -> Result<Vec<String>> {
    let mut lines = vec![
        "\n% A variable that no positive literal binds ranges over the arguments of the examples and the facts."
            .to_string(),
    ];
    for predicate in theory.targets.iter().chain(external_predicates).unique() {
        if predicate.arity == 0 {
            continue;
        }
        let atom = build_general_atom(predicate);
        let mut source = format_atom(&atom)?;
        if theory.targets.contains(predicate) {
            source = format!("ilp_example({source})");
        }
        lines.push(format!(
            "ilp_constant({}) :- {source}.",
            atom.args().iter().format("; ")
        ));
    }
    lines.push("#defined ilp_example/1.".into());
    Ok(lines)
}

/// The sorted predicates that `theory` does not define, among its calls that satisfy `is_included`.
fn list_external_predicates(
    theory: &Theory,
    is_included: impl Fn(&Term) -> bool,
) -> Vec<Predicate> {
    theory
        .clauses
        .iter()
        .flat_map(Clause::calls)
        .filter(|goal| is_included(goal))
        .filter_map(Term::predicate)
        .filter(|predicate| {
            theory
                .clauses
                .iter()
                .all(|clause| clause.predicate() != *predicate)
        })
        .sorted()
        .dedup()
        .collect()
}

fn collect_background(model: &Model, examples: &[Term]) -> Result<BackgroundFacts> {
    let engine = model.engine();
    let mut facts = Vec::new();
    let mut top_down_predicates = Vec::new();
    for predicate in list_external_predicates(&model.theory, |goal| !is_number_test(goal)) {
        if engine.compute_relation(&predicate)?.is_some() {
            facts.extend(collect_facts(model.engine(), &predicate)?);
        } else if engine.is_builtin(&predicate) {
            return Err(build_unsupported_error(format!(
                "clingo has no {predicate}"
            )));
        } else if examples.is_empty() {
            return Err(build_unsupported_error(format!(
                "{predicate} is evaluated top-down, so its facts can be listed only for an input with examples"
            )));
        } else {
            top_down_predicates.push(predicate);
        }
    }
    let is_partial = !top_down_predicates.is_empty();
    if is_partial {
        for example in examples {
            facts.extend(collect_tabled_facts(model, example, &top_down_predicates)?);
        }
    }
    facts.sort();
    facts.dedup();
    Ok(BackgroundFacts { facts, is_partial })
}

/// Runs every clause for `example`, and returns the answers that this tabled for `predicates`.
fn collect_tabled_facts(
    model: &Model,
    example: &Term,
    predicates: &[Predicate],
) -> Result<Vec<Term>> {
    let engine = model.engine();
    let runner = Runner::new(engine);
    let arguments = Term::to_tuple(example.args(), engine.values()).expect("an example is ground");
    for clause in &model.theory.clauses {
        if Some(clause.predicate()) == example.predicate() {
            let procedure = engine.plan_procedure(clause, ColumnSet::all(arguments.len()))?;
            runner.has_answer(&procedure, &arguments)?;
        }
    }
    let mut facts = Vec::new();
    for predicate in predicates {
        for answer in runner.list_tabled_answers(predicate) {
            facts.push(predicate.build_atom(&answer, engine.values()));
        }
    }
    Ok(facts)
}
