//! Checks each kind of invented test against the evaluator's result for its printed clauses.

use fastrand::Rng;
use itertools::Itertools;

use super::*;
use crate::logic::Theory;
use crate::model::Model;
use crate::task::Task;

const OBJECTS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

fn generate_state(rng: &mut Rng) -> Vec<Term> {
    let choose_object = |rng: &mut Rng| OBJECTS[rng.usize(..OBJECTS.len())];
    let mut facts = vec![
        format!("at({})", choose_object(rng)),
        format!("agent({}, {})", rng.u8(..3), rng.u8(..3)),
    ];
    for object in OBJECTS {
        let [first, second, third, fourth] = [(); 4].map(|()| choose_object(rng));
        facts.push(format!("edge({object}, {first})"));
        facts.push(format!("edge({first}, {object})"));
        let optional_facts = [
            format!("goal({object})"),
            format!("saw(on({object}, {second}))"),
            format!("link({object}, {third}, {fourth})"),
            format!("weight({object}, {})", rng.u8(..5)),
            format!("wall({}, {})", rng.u8(..3), rng.u8(..3)),
        ];
        facts.extend(optional_facts.into_iter().filter(|_| rng.u8(..5) < 2));
    }
    facts.iter().map(|fact| fact.parse().unwrap()).collect()
}

#[test]
fn each_test_holds_where_its_clauses_do() {
    let mut rng = Rng::with_seed(1);
    let states = (0..8).map(|_| generate_state(&mut rng)).collect_vec();
    let tuples = (0..48).map(|_| [(); 3].map(|()| Term::atom(OBJECTS[rng.usize(..OBJECTS.len())])));
    let tuples = tuples.collect_vec();
    let rows = tuples.iter().enumerate().map(|(bit, arguments)| QueryRow {
        bit,
        state: bit % states.len(),
        arguments,
    });
    let queries = [Query {
        arity: 3,
        bit_count: tuples.len(),
        rows: rows.collect(),
    }];
    let request = InventionRequest {
        states: &states,
        queries: &queries,
        constant_costs: &[(Term::atom("a"), 0.5)].into_iter().collect(),
        get_fact_cost: &|_| 0.0,
        work_per_production: 40_000_000,
    };
    let watch = Watch::default();
    let mut tests = invent_tests(&request, &watch).remove(0);
    rng.shuffle(&mut tests);
    let kinds = tests
        .iter()
        .into_group_map_by(|test| std::mem::discriminant(&*test.feature));
    assert!(kinds.len() >= 14, "{}", kinds.len());

    let task = Task::default().with_state_facts();
    for (index, test) in kinds
        .values()
        .flat_map(|tests| tests.iter().take(20).enumerate())
    {
        let is_negated = index % 4 == 3;
        let mut writer = ClauseWriter::new(Default::default(), index % 2 == 0);
        let variables = [(); 3].map(|()| writer.create_object());
        let args = test
            .positions
            .iter()
            .map(|&position| variables[position].clone())
            .collect_vec();
        let body = writer.write_literal(&test.feature, &args, is_negated);
        let rule = writer.finish_clause(Term::call("test", variables), body);
        let text = [rule].iter().chain(&writer.definitions).join("\n");
        let theory: Theory = format!(":- target(test/3).\n{text}").parse().unwrap();
        let model = Model::new(theory, &task, &watch).unwrap();
        for row in &queries[0].rows {
            let atom = Term::call("test", row.arguments.to_vec());
            let holds = !model
                .find_firing_clauses(&states[row.state], &atom)
                .unwrap()
                .is_empty();
            assert_eq!(
                holds,
                test.rows[row.bit] != is_negated,
                "{atom} in {}\n{text}",
                states[row.state].iter().join(", ")
            );
        }
    }
}
