//! Rewrites a theory for tables as an equivalent theory of ordinary clauses, with the rows as facts.
//!
//! Rule number `N` in decision order becomes a clause for `ilp_fires(Row, N)`. Generated clauses
//! then implement the theory's decision mode on top of that predicate.

use super::joins::check_exact_joins;
use super::lowering::{add_reserved_prefix, is_symbolic_name};
use crate::diagnostics::{Result, Source};
use crate::logic::{Classification, Clause, DecisionMode, Literal, Predicate, Term, Theory};
use crate::model::{Classifier, expand_program};
use crate::store::Name;
use crate::task::Task;

pub struct FlattenedClassifier {
    /// Its only target is `column(Row, Class)`. It includes the background's rules.
    pub theory: Theory,
    /// Its background has the facts of the columns that `theory` reads, and no rules.
    pub task: Task,
}

pub fn flatten_classifier(classifier: &Classifier) -> Result<FlattenedClassifier> {
    let theory = classifier.theory;
    let classification = classifier.classification;
    let evaluator = &classifier.rows;
    evaluator
        .task
        .table_source
        .backend
        .require_in_memory("this export")?;
    check_exact_joins(&evaluator.program.rules, evaluator.tables, |_, _| false)?;
    let row_predicate = evaluator.tables.get_row_predicate(evaluator.root).name;
    let rules: Vec<&Clause> = theory
        .compute_decision_order()
        .into_iter()
        .map(|index| &theory.clauses[index])
        .collect();

    let mut program = evaluator.program.clone();
    program
        .rules
        .retain(|clause| !theory.is_target_clause(clause));
    for (rule, rule_number) in rules.iter().zip(1..) {
        program
            .rules
            .push(build_firing_clause(rule, rule_number, &row_predicate));
    }
    let row_goal = Term::call(row_predicate, [Term::var("Row")]);
    let decision_clauses = if theory.decision_mode == DecisionMode::Sum {
        format_additive_model(&rules, classification, &row_goal)
    } else {
        format_decision_list(&rules, classification, &row_goal)
    };
    program
        .rules
        .extend(Theory::parse(&Source::new("the export", decision_clauses))?.clauses);

    let mut background = expand_program(&program, &mut [], evaluator.tables)?;
    let theory = Theory {
        targets: vec![Predicate::new(choose_target_name(classification), 2)],
        clauses: std::mem::take(&mut background.rules),
        taxonomy: theory.taxonomy.clone(),
        ..Theory::default()
    };
    let task = Task {
        background,
        settings: evaluator.task.settings.clone(),
        ..Task::default()
    };
    Ok(FlattenedClassifier { theory, task })
}

/// `ilp_fires(Row, rule_number) :- Body.`
fn build_firing_clause(rule: &Clause, rule_number: i64, row_predicate: &Name) -> Clause {
    let mut row = rule.head.args()[0].clone();
    if row == Term::var("_") {
        row = Term::var("IlpRow");
    }
    let mut body = rule.body.clone();
    // The expansion of a prop-path literal binds the row. Without one, `row_predicate` must bind it.
    if body.iter().all(|goal| goal.as_path_literal().is_none()) {
        body.insert(0, Term::call(row_predicate.clone(), [row.clone()]));
    }
    Clause::new(Term::call("ilp_fires", [row, Term::int(rule_number)]), body)
}

/// The clauses that select the class of the first rule that fires, or else the default class.
fn format_decision_list(
    rules: &[&Clause],
    classification: &Classification,
    row_goal: &Term,
) -> String {
    let mut text = String::new();
    for (rule, rule_number) in rules.iter().zip(1..) {
        text += &format!("ilp_class({rule_number}, {}).\n", get_rule_class(rule));
    }
    let head = build_target_atom(classification, Term::var("Class"));
    text += &format!(
        "ilp_first(Row, Rule) :- {row_goal}, Rule is least(Fired, ilp_fires(Row, Fired)).
        {head} :- ilp_first(Row, Rule), ilp_class(Rule, Class).\n"
    );
    if let Some(default) = &classification.default {
        let head = build_target_atom(classification, Term::Atom(default.class.clone()));
        text += &format!("{head} :- {row_goal}, not ilp_fires(Row, _).\n");
    }
    text
}

/// The clauses that select the class with the largest sum of weights. The earlier class wins a tie.
fn format_additive_model(
    rules: &[&Clause],
    classification: &Classification,
    row_goal: &Term,
) -> String {
    let mut text = String::new();
    for (rule, rule_number) in rules.iter().zip(1..) {
        text += &format!(
            "ilp_vote({rule_number}, {}, {}).\n",
            get_rule_class(rule),
            rule.fixed_point_weight()
        );
    }
    for (class, rank) in classification.classes.iter().zip(1..) {
        text += &format!("ilp_rank({rank}, {}).\n", Term::Atom(class.clone()));
    }
    let head = build_target_atom(classification, Term::var("Class"));
    text + &format!(
        "ilp_sum(Row, Rank, Sum) :- {row_goal}, ilp_rank(Rank, Class),
            aggregate_all(sum(Weight), (ilp_vote(Rule, Class, Weight), ilp_fires(Row, Rule)), Sum).
        ilp_beaten(Row, Rank) :- ilp_sum(Row, Rank, Sum), ilp_sum(Row, _, Other), Other > Sum.
        ilp_beaten(Row, Rank) :- ilp_sum(Row, Rank, Sum), ilp_sum(Row, Earlier, Sum), Earlier < Rank.
        {head} :- {row_goal}, ilp_rank(Rank, Class), not ilp_beaten(Row, Rank).\n"
    )
}

fn get_rule_class(rule: &Clause) -> Term {
    Term::Atom(rule.head.args()[1].as_category().unwrap_or_default())
}

fn build_target_atom(classification: &Classification, class: Term) -> Term {
    Term::call(
        choose_target_name(classification),
        [Term::var("Row"), class],
    )
}

/// The name of the target column, with a prefix if no clause can define it, as for `is`.
fn choose_target_name(classification: &Classification) -> Name {
    let name = &classification.target.column;
    let goal = Term::call(name.clone(), [Term::var("Row"), Term::var("Class")]);
    match Literal::from_term(&goal) {
        Literal::Call(_) if !is_symbolic_name(name) => name.clone(),
        _ => add_reserved_prefix(name),
    }
}
