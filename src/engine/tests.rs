//! Evaluation strategies, lazy materialization and the kind of each error.

use super::compile::parse_trusted_clauses;
use super::*;
use crate::diagnostics::Error;
use crate::store::Number;

const CYCLE: &str = "edge(1, 2). edge(2, 3). edge(3, 1). edge(3, 4).";
const REACHABILITY: &str = "path(X, Y) :- edge(X, Y). path(X, Z) :- path(X, Y), edge(Y, Z).";

fn parse_program(text: &str, values: &Arc<ValueStore>) -> Program {
    let mut program = Program::with_value_store(values);
    program.rules = parse_trusted_clauses("test", text);
    program
}

fn create_engine(text: &str) -> Engine {
    let settings = Settings {
        max_facts: Some(100_000),
        ..Settings::default()
    };
    let program = parse_program(text, &Arc::default());
    Engine::new(&program, &settings, &Watch::default())
}

fn plan_query(engine: &Engine, query: &str) -> Result<Procedure> {
    let clause = &parse_trusted_clauses("query", query)[0];
    engine.plan_procedure(clause, ColumnSet::default())
}

fn count_answers(engine: &Engine, query: &str) -> Result<usize> {
    let procedure = plan_query(engine, query)?;
    Ok(Runner::new(engine).compute_answers(&procedure, &[])?.len())
}

#[test]
fn bottom_up_and_tabled_evaluation_agree_on_a_cyclic_graph() {
    let bottom_up = create_engine(&format!("{CYCLE} {REACHABILITY}"));
    let graph = create_engine(CYCLE);
    let tabled = graph.with_program(&parse_program(REACHABILITY, graph.values()));
    let path = Predicate::new("path", 2);
    assert!(bottom_up.compute_relation(&path).unwrap().is_some());
    assert!(tabled.compute_relation(&path).unwrap().is_none());
    // Each of the 3 nodes on the cycle reaches all 4 nodes.
    for engine in [bottom_up, tabled] {
        assert_eq!(
            count_answers(&engine, "q(X, Y) :- path(X, Y).").unwrap(),
            12
        );
    }
}

#[test]
fn a_recursive_predicate_is_callable_only_with_its_inputs() {
    let engine = create_engine("down(0, 0). down(N, R) :- N > 0, M is N - 1, down(M, R).");
    let predicate = Predicate::new("down", 2);
    assert!(engine.is_callable(&predicate, ColumnSet::from_iter([0])));
    assert!(!engine.is_callable(&predicate, ColumnSet::from_iter([1])));
}

#[test]
fn a_procedure_sees_facts_that_are_added_after_planning() {
    let engine = create_engine(&format!("{CYCLE} {REACHABILITY}"));
    let procedure = plan_query(&engine, "q(Y) :- path(1, Y).").unwrap();
    let mut addition = Program::with_value_store(engine.values());
    let edge = [4, 5].map(|node| engine.values().intern_number(Number::Int(node)));
    addition
        .relation_mut(Predicate::new("edge", 2))
        .insert(&edge);
    let extended = engine.with_program(&addition);
    let answers = Runner::new(&extended).compute_answers(&procedure, &[]);
    assert_eq!(answers.unwrap().len(), 5);
}

#[test]
fn exceeded_limits_are_resource_errors_on_every_attempt() {
    let call_chain = (0..201)
        .map(|index| format!("p{index}(X) :- X > 0, p{}(X).", index + 1))
        .chain(["p201(X) :- X > 0.".to_string()])
        .join(" ");
    for (program, query) in [
        ("n(0). n(Y) :- n(X), Y is X + 1.", "q(X) :- n(X)."),
        ("up(X) :- Y is X + 1, up(Y).", "q :- up(0)."),
        ("", "q(X) :- between(1, inf, X)."),
        ("n(z). n(s(X)) :- n(X).", "q(X) :- n(X)."),
        (call_chain.as_str(), "q :- p0(1)."),
    ] {
        let engine = create_engine(program);
        for _ in 0..2 {
            let result = count_answers(&engine, query);
            assert!(matches!(result, Err(Error::ResourceLimit(_))), "{program}");
        }
    }
}

#[test]
fn invalid_programs_are_failures() {
    for program in [
        "p :- not r. r :- p.",
        "p :- atom_length(abc, 3).",
        "p :- X < 1.",
    ] {
        let result = count_answers(&create_engine(program), "q :- p.");
        assert!(matches!(result, Err(Error::Failed(_))), "{program}");
    }
}

#[test]
fn cancellation_is_not_cached() {
    let engine = create_engine(&format!("{CYCLE} {REACHABILITY}"));
    let query = "q(Y) :- path(1, Y).";
    engine.watch().interrupt();
    assert!(matches!(
        count_answers(&engine, query),
        Err(Error::Cancelled(_))
    ));
    engine.watch().resume();
    assert_eq!(count_answers(&engine, query).unwrap(), 4);
}
