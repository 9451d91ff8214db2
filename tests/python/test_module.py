"""The Python module, its scikit-learn estimator, and the TextWorld example."""

import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import ilp
import numpy as np
import pandas as pd
import pytest
from ilp import RuleClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score

PROJECT_ROOT = Path(__file__).parents[2]
MANUAL_EXAMPLES = re.findall(r"```python\n(.*?)```", (PROJECT_ROOT / "docs/python.md").read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def change_to_project_root(monkeypatch):
    monkeypatch.chdir(PROJECT_ROOT)


def read_shop_frames():
    return {path.stem: pd.read_csv(path) for path in sorted(Path("kb/shop").glob("*.csv"))}


@pytest.mark.parametrize("code", MANUAL_EXAMPLES)
def test_manual_example_runs(code):
    exec(code, {})  # noqa: S102


def test_files_and_data_frames_yield_the_golden_theory():
    expected = Path("tests/golden/shop-crossmine.pl").read_text()
    assert str(ilp.learn("kb/shop", target="returned")) == expected
    assert str(ilp.learn(read_shop_frames(), target="returned")) == expected
    assert str(pickle.loads(pickle.dumps(ilp.Theory(expected)))) == expected


def test_theory_ranks_actions_and_predicts_examples():
    ranking = ilp.learn("kb/policy.pl").rank([], ["insert mango into bin", ["insert", "mango", "fridge"]])
    assert ranking[0]["action"] == ["insert", "mango", "fridge"]
    assert ("flies(pingu)", "false", 0.0, None) in ilp.learn("kb/birds.pl").predict("kb/birds.pl")


def test_invalid_arguments_raise_exceptions():
    with pytest.raises(ilp.Error, match="cannot read"):
        ilp.learn("absent.pl")
    with pytest.raises(ValueError, match="max_body"):
        ilp.learn("kb/birds.pl", max_bdy=3)
    with pytest.raises(ilp.Error):
        ilp.Theory("p(X) :- ")
    with pytest.raises(TypeError):
        ilp.Agent().act([[object()]], ["wait"])
    with pytest.raises(ValueError, match="admissible"):
        ilp.Agent().act([], [])
    with pytest.raises(ValueError, match="finite"):
        ilp.Agent().reward(float("nan"))
    with pytest.raises(ilp.Error, match="policy="):
        ilp.Agent("tests/golden/policy.pl")
    with pytest.raises(ValueError, match="as_of"):
        ilp.Agent(as_of="x")


@pytest.mark.parametrize("method_name", ["predict", "evaluate", "report"])
def test_examples_of_other_targets_are_reported(tmp_path, method_name):
    apply_theory = getattr(ilp.Theory("flies(X) :- bird(X)."), method_name)
    input_path = tmp_path / "kb.pl"
    input_path.write_text("bird(a). pos(flies(a)). pos(swims(a)).")
    with pytest.warns(Warning, match="is not a target of the theory"):
        apply_theory(input_path)
    input_path.write_text("bird(a). pos(swims(a)).")
    with pytest.raises(ilp.Error, match="no examples of"):
        apply_theory(input_path)


def test_learn_releases_the_gil_and_stops_on_sigint(tmp_path):
    slow_task = tmp_path / "slow.pl"
    slow_task.write_text(
        "pos(p(X)) :- between(1, 40000, X), between(1, 40000, Y), between(1, 40000, Z), X + Y + Z < 0."
    )
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        ilp.learn(slow_task, timeout=60)
    assert ilp.learn("kb/birds.pl").clauses


@pytest.mark.parametrize("classes", [[0, 1, 2], ["NA", "a", "A"], [5.0, 1.0, -2.0]])
@pytest.mark.parametrize("method", ["crossmine", "boost", "rila"])
def test_classifier_returns_the_original_class_labels(classes, method):
    X = np.random.default_rng(0).random((600, 3))
    y = np.array(classes)[(X[:, 0] > 0.3).astype(int) + (X[:, 0] > 0.7)]
    model = pickle.loads(pickle.dumps(RuleClassifier(method).fit(X[:400], y[:400])))
    probabilities = model.predict_proba(X[400:])
    assert model.score(X[400:], y[400:]) > 0.93
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert list(model.classes_[probabilities.argmax(axis=1)]) == list(model.predict(X[400:]))


def test_classifier_uses_related_tables_in_a_grid_search():
    related = read_shop_frames()
    orders = related.pop("orders")
    labels = orders.pop("returned")
    grid = {"method": ["crossmine", "boost"], "max_body": [1, 3]}
    search = GridSearchCV(RuleClassifier(table="orders", related=related), grid, cv=3).fit(orders, labels)
    assert search.best_score_ > cross_val_score(RuleClassifier(), orders, labels).mean() + 0.1
    frames = {"orders": orders, **related}
    assert RuleClassifier().fit(frames, labels).score(frames, labels) > 0.95


def generate_cooking_game(output_directory, split, seed):
    command = [Path(sys.executable).with_name("tw-make"), "tw-cooking", "--recipe=2", "--take=2", "--cut"]
    options = ["--silent", f"--split={split}", f"--seed={seed}", f"--output={output_directory}/{seed}.z8"]
    subprocess.run([*command, *options], check=True)


def measure_cooking_score(*arguments):
    command = [sys.executable, "examples/play_textworld.py", "kb/games/cooking.pl", *arguments]
    return float(re.search(r"score ([\d.]+)", subprocess.check_output(command, text=True))[1])


def test_training_improves_the_agent_in_textworld_cooking_games(tmp_path):
    for seed, split in enumerate(["train"] * 8 + ["test"] * 3, start=1):
        generate_cooking_game(tmp_path / split, split, seed)
    untrained_score = measure_cooking_score("--test", tmp_path / "test")
    trained_score = measure_cooking_score("--test", tmp_path / "test", "--train", tmp_path / "train")
    assert trained_score > untrained_score + 0.3
