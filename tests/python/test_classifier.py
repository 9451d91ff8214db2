"""`RuleClassifier` as a scikit-learn estimator: its conventions, weights and pickles."""

import pickle

import numpy as np
import pandas as pd
import pytest
from ilp import Error, RuleClassifier, Theory
from scipy.sparse import csr_array
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import recall_score
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

WEIGHTED_METHODS = ["crossmine", "foil", "boost"]


def generate_measurements(row_count):
    values = np.random.default_rng(5).random((row_count, 3)).round(3)
    return pd.DataFrame(values, columns=["depth", "width", "height"])


def generate_noisy_labels(X):
    return (X["depth"] > 0.6).to_numpy() ^ (np.random.default_rng(6).random(len(X)) < 0.1)


@parametrize_with_checks([RuleClassifier(method) for method in WEIGHTED_METHODS])
def test_estimator_check_passes(estimator, check):
    check(estimator)


def test_feature_names_are_recorded_and_checked():
    check_dataframe_column_names_consistency("RuleClassifier", RuleClassifier())
    X = generate_measurements(100)
    model = RuleClassifier().fit(X, X["width"] > 0.5)
    with pytest.warns(UserWarning, match="feature names"):
        assert list(model.predict(X.to_numpy())) == list(model.predict(X))


@pytest.mark.parametrize(
    ("feature_name", "label_name"),
    [("label", None), ("Label", None), ("depth", "depth"), ("depth", "DEPTH"), ("depth", "depth > 0.5")],
)
def test_labels_do_not_replace_a_feature(feature_name, label_name):
    X = generate_measurements(200).rename(columns={"depth": feature_name})
    original = X.copy()
    y = (X[feature_name] > 0.5).rename(label_name)
    assert RuleClassifier().fit(X, y).score(X, y) == 1
    assert X.equals(original)


@pytest.mark.parametrize("classes", [["", "x"], ["?", "null"], ["\\N", "n"], ["Été", "été"], ["1", "1.0"]])
def test_class_names_stay_distinct(classes):
    X = generate_measurements(100)
    y = np.where(X["depth"] > 0.5, *classes)
    assert list(RuleClassifier().fit(X, y).predict(X)) == list(y)


def test_a_feature_that_recodes_the_labels_is_used():
    X = pd.DataFrame({"grade": ["a", "b"] * 50})
    y = X["grade"].to_numpy() == "a"
    assert RuleClassifier().fit(X, y).score(X, y) == 1


def test_sparse_input_is_learned_from_or_rejected_by_size():
    X = np.eye(4)[np.arange(200) % 4]
    assert RuleClassifier().fit(csr_array(X), X[:, 1]).score(csr_array(X), X[:, 1]) == 1
    with pytest.raises(ValueError, match="sparse"):
        RuleClassifier().fit(csr_array((10**4, 10**5)), np.arange(10**4) % 2)


def test_invalid_input_raises_value_error():
    X = generate_measurements(20)
    y = np.arange(20) % 2
    with pytest.raises(ValueError, match="infinity"):
        RuleClassifier().fit(X.assign(depth=np.inf), y)
    with pytest.raises(ValueError, match="duplicate"):
        RuleClassifier().fit(X[["depth", "depth"]], y)
    with pytest.raises(ValueError, match="sample_weight"):
        RuleClassifier().fit(X, y, sample_weight=y - 1)
    with pytest.raises(ValueError, match="class_weight"):
        RuleClassifier(class_weight={0: -1, 1: 1}).fit(X, y)
    with pytest.raises(ValueError, match="abstain"):
        RuleClassifier(settings={"abstain": True}).fit(X, y)


@pytest.mark.parametrize("method", WEIGHTED_METHODS)
def test_integer_weights_equal_repeated_rows(method):
    X = generate_measurements(300)
    y = generate_noisy_labels(X)
    weights = np.random.default_rng(7).integers(0, 4, len(X))
    weighted = RuleClassifier(method).fit(X, y, sample_weight=weights)
    repeated = RuleClassifier(method).fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    assert weighted.theory_.clauses == repeated.theory_.clauses
    assert np.array_equal(weighted.predict_proba(X), repeated.predict_proba(X))


@pytest.mark.parametrize("method", [*WEIGHTED_METHODS, "rila"])
def test_zero_weights_equal_removed_rows(method):
    X = generate_measurements(300)
    is_kept = np.arange(len(X)) % 4 > 0
    y = np.where(is_kept, generate_noisy_labels(X), 2)
    weighted = RuleClassifier(method).fit(X, y, sample_weight=is_kept)
    assert str(weighted.theory_) == str(RuleClassifier(method).fit(X[is_kept], y[is_kept]).theory_)
    assert not weighted.predict_proba(X)[:, 2].any()


@pytest.mark.parametrize("scale", [1e-9, 1.1, 1e200])
@pytest.mark.parametrize("method", WEIGHTED_METHODS)
def test_fractional_weights_are_relative(method, scale):
    X = generate_measurements(400)
    expected = (X["depth"] > 0.5).to_numpy()
    is_reliable = np.arange(len(X)) % 2 == 0
    weights = np.where(is_reliable, 1, 0.02) * scale
    model = RuleClassifier(method).fit(X, expected == is_reliable, sample_weight=weights)
    assert model.score(X, expected) > 0.97
    assert model.predict_proba(X).max(axis=1).mean() > 0.9


@pytest.mark.parametrize("class_weight", ["balanced", {True: 10}])
@pytest.mark.parametrize("method", WEIGHTED_METHODS)
def test_class_weight_raises_the_recall_of_a_rare_class(method, class_weight):
    X = generate_measurements(2000)
    y = np.random.default_rng(8).random(len(X)) < np.where(X["depth"] > 0.8, 0.3, 0.01)
    assert recall_score(y, RuleClassifier(method).fit(X, y).predict(X)) < 0.5
    predictions = RuleClassifier(method, class_weight=class_weight).fit(X, y).predict(X)
    assert recall_score(y, predictions) > 0.7
    assert predictions.mean() < 0.3


def test_adaboost_combines_rules():
    X = generate_measurements(500)
    y = (X > 0.5).sum(axis=1) >= 2
    base = RuleClassifier(max_body=1, max_clauses=1)
    assert AdaBoostClassifier(base, n_estimators=10, random_state=0).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("model", [RuleClassifier("rila"), RuleClassifier(settings={"extras": False})])
def test_a_method_without_weights_refuses_them(model):
    X = generate_measurements(50)
    with pytest.raises(Error, match="sample_weight"):
        model.fit(X, X["depth"] > 0.5, sample_weight=X["width"])


def test_pickle_has_no_training_rows_without_a_self_join():
    X = pd.DataFrame({"gate": ["data#2", "data#3"] * 50, "note": [f"private-{row}" for row in range(100)]})
    model = RuleClassifier().fit(X, X["gate"] == "data#2")
    assert model.theory_.clauses
    assert b"private-" not in pickle.dumps(model)


def test_pickle_has_the_training_rows_that_a_self_join_reads():
    team_ids = np.arange(900) // 6
    related = {"teams": pd.DataFrame({"team_id": np.arange(150)})}
    X = pd.DataFrame({"player_id": np.arange(900), "team_id": team_ids})
    y = np.random.default_rng(9).integers(0, 2, 150)[team_ids]
    is_test = np.arange(900) % 6 == 0
    model = RuleClassifier(table="players", related=related).fit(X[~is_test], y[~is_test])
    assert Theory(str(model.theory_)).has_self_join
    assert pickle.loads(pickle.dumps(model)).score(X[is_test], y[is_test]) == 1
