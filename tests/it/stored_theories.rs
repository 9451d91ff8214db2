//! Backward compatibility of the theory files in `tests/formats/<format version>/`.
//!
//! A release wrote each theory, and the same release printed the outputs beside it. None of these
//! files is ever rewritten, so the tests do not use snapshots that `SNAPSHOTS=overwrite` updates.

use std::path::{Path, PathBuf};

use crate::support::*;

fn list_stored_theories() -> Vec<PathBuf> {
    let paths: Vec<_> = list_directory("tests/formats")
        .into_iter()
        .flat_map(list_directory)
        .filter(|path| path.extension().is_some_and(|extension| extension == "pl"))
        .collect();
    assert!(paths.len() >= 11);
    paths
}

/// The name of a theory, up to its first hyphen, is the name of its input in `kb/`.
fn find_training_input(theory: &Path) -> String {
    let name = theory
        .file_stem()
        .unwrap()
        .to_str()
        .unwrap()
        .split('-')
        .next()
        .unwrap();
    [
        name.into(),
        format!("{name}.pl"),
        format!("games/{name}.pl"),
    ]
    .into_iter()
    .map(|candidate| get_kb_path(&candidate))
    .find(|path| Path::new(path).exists())
    .unwrap()
}

#[test]
fn stored_theories_have_the_accuracy_in_their_summary() {
    for path in list_stored_theories() {
        let args = [
            "eval",
            path.to_str().unwrap(),
            &find_training_input(&path),
            "--json",
        ];
        let metrics = TestDirectory::new().run_ilp(&args).parse_json();
        let first_target = metrics["targets"]
            .as_array()
            .unwrap()
            .first()
            .unwrap_or(&metrics);
        let expected = format!(
            "training accuracy {:.3}",
            first_target["accuracy"].as_f64().unwrap()
        );
        assert_contains(&read_project_file(&path), &[&expected]);
    }
}

/// `predict` does not accept a trace, so a theory learned from one has `<name>.states.jsonl`, and
/// the output of `act` for those states.
#[test]
fn stored_theories_predict_what_their_release_predicted() {
    let directory = TestDirectory::new();
    for path in list_stored_theories() {
        let theory = path.to_str().unwrap();
        let states_path = path.with_extension("states.jsonl");
        let (output, extension) = if states_path.exists() {
            let states = read_project_file(states_path);
            (
                directory.run_program(ILP_BINARY, &["act", theory], &states),
                "act.jsonl",
            )
        } else {
            (
                directory.run_ilp(&["predict", theory, &find_training_input(&path)]),
                "predict.csv",
            )
        };
        let expected = read_project_file(path.with_extension(extension));
        assert_eq!(output.expect_success(), expected, "{theory}");
    }
}
