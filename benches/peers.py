"""`python peers.py PEER ARGUMENT...` trains a Python peer and prints its result as one line of JSON.

`training_seconds` is the CPU time after start-up and imports. With a test file, the result is the `accuracy`.
"""

import csv
import json
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

Result = dict[str, Any]


def run_lightgbm(target: str, train_path: str, test_path: str | None = None) -> Result:
    import pandas as pd
    from lightgbm import LGBMClassifier

    start_seconds = time.process_time()
    rows = pd.read_csv(train_path)
    labels = rows.pop(target)
    text_columns = rows.select_dtypes(exclude="number")
    types = {name: pd.CategoricalDtype(rows[name].dropna().unique()) for name in text_columns}
    model = LGBMClassifier(n_jobs=1, verbose=-1).fit(rows.astype(types), labels)
    if test_path is None:
        return {"training_seconds": time.process_time() - start_seconds}
    test_rows = pd.read_csv(test_path)
    test_labels = test_rows.pop(target)
    return {"accuracy": model.score(test_rows.astype(types), test_labels)}


def run_foldrpp(target: str, train_path: str, test_path: str | None = None) -> Result:
    from foldrpp import Foldrpp

    start_seconds = time.process_time()
    with open(train_path, newline="") as file:
        rows = list(csv.DictReader(file))
    columns = [name for name in rows[0] if name != target]
    numeric_columns = [name for name in columns if rows[0][name].replace(".", "", 1).isdigit()]
    categorical_columns = [name for name in columns if name not in numeric_columns]
    minority_class = Counter(row[target] for row in rows).most_common()[-1][0]
    model = Foldrpp(categorical_columns, numeric_columns, target, minority_class)
    model.fit(model.load_data(train_path))
    if test_path is None:
        return {"training_seconds": time.process_time() - start_seconds}
    test_rows = model.load_data(test_path)
    correct_count = sum(
        prediction == row["label"]
        for prediction, row in zip(model.predict(test_rows), test_rows, strict=True)
    )
    return {"accuracy": correct_count / len(test_rows)}


def get_total_cpu_seconds() -> float:
    """Sums over all visible processes: getML runs in its own PID namespace, with its server."""
    import psutil

    return float(sum(sum(process.cpu_times()[:4]) for process in psutil.process_iter()))


def read_key_columns(database: sqlite3.Connection, table: str) -> dict[str, str]:
    """Returns the primary and foreign key columns of `table`, by the table whose rows they identify."""
    foreign_keys = {row[2]: row[3] for row in database.execute(f'PRAGMA foreign_key_list("{table}")')}
    primary_key = dict(database.execute("SELECT ?1, name FROM pragma_table_info(?1) WHERE pk = 1", [table]))
    return foreign_keys | primary_key


def build_getml_frame(table: str, rows: Any, key_columns: dict[str, str]) -> Any:
    import getml

    join_columns = list(set(key_columns.values()))
    date_columns = [column for column in rows if column == "date"]
    attributes = rows.drop(columns=join_columns + date_columns)
    roles = {
        "join_key": join_columns,
        "time_stamp": date_columns,
        "numerical": list(attributes.select_dtypes("number")),
        "categorical": list(attributes.select_dtypes(exclude="number")),
    }
    return getml.DataFrame.from_pandas(rows.astype(dict.fromkeys(join_columns, str)), table, roles=roles)


def run_getml(spec_json: str, database_path: str) -> Result:
    """Trains LightGBM on FastProp's features of the tables that share a key with the target table."""
    import getml
    import numpy as np
    import pandas as pd
    from lightgbm import LGBMClassifier

    getml.engine.launch(home_directory=tempfile.mkdtemp(), launch_browser=False, in_memory=True)
    getml.engine.set_project("peer")
    start_seconds = get_total_cpu_seconds()
    spec = json.loads(spec_json)
    target_table = spec["table"]
    database = sqlite3.connect(database_path)
    tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    keys = {table: read_key_columns(database, table) for table in tables}
    target_rows = pd.read_sql(f'SELECT * FROM "{target_table}"', database)
    labels = target_rows.pop(spec["target"])

    population = build_getml_frame(target_table, target_rows, keys[target_table])
    population["goal"] = np.asarray(labels == labels.mode()[0], dtype=float)
    population.set_role("goal", getml.data.roles.target)
    star_schema = getml.data.StarSchema(train=population, alias="population")
    for table in set(tables) - {target_table}:
        if shared_keys := keys[table].keys() & keys[target_table].keys():
            shared_key = min(shared_keys)
            rows = pd.read_sql(f'SELECT * FROM "{table}"', database)
            options = {"time_stamps": "date"} if "date" in target_rows and "date" in rows else {}
            join_columns = (keys[target_table][shared_key], keys[table][shared_key])
            star_schema.join(build_getml_frame(table, rows, keys[table]), on=join_columns, **options)
    learner = getml.feature_learning.FastProp(loss_function="CrossEntropyLoss", num_threads=1)
    pipeline = getml.Pipeline(
        data_model=star_schema.data_model, feature_learners=[learner], include_categorical=True
    )
    features = pipeline.fit(star_schema.train, check=False).transform(star_schema.train)
    is_labelled = labels.notna().to_numpy()
    model = LGBMClassifier(n_jobs=1, verbose=-1).fit(
        features[is_labelled], labels[is_labelled].convert_dtypes().astype(str)
    )
    total_seconds = get_total_cpu_seconds()
    predictions = dict(zip(target_rows[spec["key"]].astype(str), model.predict(features), strict=True))
    return {
        "total_seconds": total_seconds,
        "training_seconds": total_seconds - start_seconds,
        "predictions": predictions,
    }


PEERS: dict[str, Callable[..., Result]] = {
    "lightgbm": run_lightgbm,
    "foldrpp": run_foldrpp,
    "getml": run_getml,
}

if __name__ == "__main__":
    print("\n" + json.dumps(PEERS[sys.argv[1]](*sys.argv[2:])))
