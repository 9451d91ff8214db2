//! The library rejects and reports the same invalid input as the command line.

use ilp::{Agent, Model, Settings, Task, Term, Theory, Watch};

fn parse_task(text: &str) -> Task {
    ilp::input::parse("task", text, &Settings::default(), &Watch::default()).unwrap()
}

fn parse_theory() -> Theory {
    "floats(X) :- hollow(X).".parse().unwrap()
}

#[test]
fn input_without_examples_of_the_target_is_an_error() {
    let watch = Watch::default();
    for text in ["hollow(buoy).", "hollow(buoy). pos(sinks(anchor))."] {
        let task = parse_task(text);
        let model = Model::new(parse_theory(), &task, &watch).unwrap();
        for error in [
            ilp::evaluate(&parse_theory(), &task, &watch).unwrap_err(),
            model.evaluate(&task.examples).unwrap_err(),
            model.predict(&task).unwrap_err(),
        ] {
            assert!(error.to_string().contains("no examples of floats/1"));
        }
    }
}

#[test]
fn evaluation_warns_about_skipped_examples_and_undefined_predicates() {
    let watch = Watch::default();
    let task = parse_task("pos(floats(buoy)). pos(sinks(anchor)).");
    let model = Model::new(parse_theory(), &task, &watch).unwrap();
    for evaluation in [
        ilp::evaluate(&parse_theory(), &task, &watch).unwrap(),
        model.evaluate(&task.examples).unwrap(),
    ] {
        let [skipped, undefined] = &evaluation.warnings[..] else {
            panic!("expected two warnings: {:?}", evaluation.warnings)
        };
        assert!(skipped.text.contains("`sinks/1` is not a target"));
        assert!(undefined.text.contains("hollow/1 has no facts"));
    }
}

#[test]
fn a_reward_that_is_not_finite_is_discarded() {
    let mut agent = Agent::new(Theory::default(), Task::default(), &Watch::default()).unwrap();
    let action: Term = "wait".parse().unwrap();
    agent.act(&[], &[action]).unwrap();
    assert!(!agent.reward(f64::NAN));
    assert!(agent.reward(1.0));
}

#[test]
fn a_setting_outside_its_range_is_an_error() {
    let watch = Watch::default();
    let mut task = parse_task("hollow(buoy). pos(floats(buoy)). neg(floats(anchor)).");
    task.settings.fp_cost = Some(f64::NAN);
    let error = ilp::learn(&task, &watch).err().unwrap();
    assert!(error.to_string().contains("`fp_cost`"));

    let settings = Settings {
        beam: Some(0),
        ..Settings::default()
    };
    for result in [
        ilp::input::parse("task", "", &settings, &watch),
        ilp::input::read(&["kb/birds.pl"], &settings, &watch),
    ] {
        assert!(result.err().unwrap().to_string().contains("`beam`"));
    }
}

#[test]
fn a_target_other_than_the_recorded_one_is_an_error() {
    let theory: Theory = include_str!("../golden/shop-crossmine.pl").parse().unwrap();
    let settings = Settings {
        target: Some("weight".into()),
        ..Settings::default()
    };
    let result = ilp::input::read_for(&theory, &["kb/shop"], &settings, &Watch::default());
    assert!(
        result
            .err()
            .unwrap()
            .to_string()
            .contains("differs from the theory's target")
    );
}
