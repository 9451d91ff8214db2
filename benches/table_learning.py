"""Compares learning from tables with FOLD-R++, LightGBM and getML."""

import csv
import importlib.util
import json
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import inputs
from measure import BENCHES_DIRECTORY, Benchmark, Comparison

PEERS_SCRIPT = BENCHES_DIRECTORY / "peers.py"
# getML starts a server and sends telemetry, so it runs in a network namespace that has only loopback.
ISOLATION_PREFIX = ["unshare", "-rnpf", "--mount-proc", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@dataclass
class SingleTablePeer:
    name: str
    package: str
    # The `--method` of `ilp` that the peer is compared with.
    ilp_method: str


SINGLE_TABLE_PEERS = [
    SingleTablePeer("FOLD-R++", "foldrpp", "crossmine"),
    SingleTablePeer("LightGBM", "lightgbm", "boost"),
]


@dataclass
class TableTask:
    """A directory with `NAME.csv` or `NAME.sqlite`, and a `task.json`.

    `task.json` names the `target` column, and for a database also its `table` and `key`.
    """

    directory: Path

    @staticmethod
    def is_task_directory(directory: Path) -> bool:
        return (directory / "task.json").exists()

    def read_spec(self) -> dict[str, str]:
        return dict(json.loads((self.directory / "task.json").read_text()))

    def is_database(self) -> bool:
        return "table" in self.read_spec()

    def get_data_path(self) -> Path:
        return self.directory / f"{self.directory.name}.{'sqlite' if self.is_database() else 'csv'}"

    def get_target(self) -> str:
        spec = self.read_spec()
        return ".".join(spec[key] for key in ("table", "target") if key in spec)

    def list_arguments(self) -> list[str]:
        return [str(self.get_data_path()), "--target", self.get_target()]


def compare_learners(benchmark: Benchmark, directories: list[Path]) -> Iterator[Comparison]:
    for task in map(TableTask, filter(TableTask.is_task_directory, directories)):
        if task.is_database():
            yield from compare_on_database(benchmark, task)
        else:
            yield from compare_on_table(benchmark, task)


def compare_on_table(benchmark: Benchmark, task: TableTask) -> Iterator[Comparison]:
    """Measures training time on all rows, and accuracy on a held-out third of them."""
    data_path = task.get_data_path()
    target = task.get_target()
    theory_path = benchmark.work_directory / "theory"
    split = inputs.split_train_test(data_path, benchmark.work_directory, benchmark.create_rng())
    for peer in SINGLE_TABLE_PEERS:
        if not importlib.util.find_spec(peer.package):
            continue
        flags = ["--target", target, "--method", peer.ilp_method]
        ilp_run = benchmark.measure_ilp("learn", data_path, *flags)
        benchmark.run_ilp("learn", split.train_path, *flags, "-o", theory_path)
        ilp_metrics = json.loads(benchmark.run_ilp("eval", theory_path, split.test_path, "--json"))
        command = [sys.executable, str(PEERS_SCRIPT), peer.package, target]
        peer_run = benchmark.measure_command(*command, data_path)
        peer_test_run = benchmark.measure_once([*command, split.train_path, split.test_path])
        peer_accuracy = parse_peer_result(peer_test_run.stdout)["accuracy"]
        training_seconds = parse_peer_result(peer_run.stdout)["training_seconds"]
        validation = (
            f"accuracy {ilp_metrics['accuracy']:.3f} / {peer_accuracy:.3f}; "
            f"{training_seconds:.2f} s after imports"
        )
        job = f"`{peer.ilp_method}` on {task.directory.name}"
        yield Comparison(job, ilp_run, peer.name, peer_run, validation)


def compare_on_database(benchmark: Benchmark, task: TableTask) -> Iterator[Comparison]:
    """Trains both learners with a third of the labels set to NULL, and measures accuracy on those rows."""
    if not all(map(importlib.util.find_spec, ("getml", "lightgbm"))):
        return
    spec = task.read_spec()
    theory_path = benchmark.work_directory / "theory"
    masked_path = shutil.copyfile(task.get_data_path(), benchmark.work_directory / "masked.sqlite")
    test_labels = mask_labels(benchmark, masked_path, spec)
    ilp_run = benchmark.measure_ilp("learn", masked_path, "--target", task.get_target(), "-o", theory_path)
    prediction_rows = csv.DictReader(benchmark.run_ilp("predict", theory_path, masked_path).splitlines())
    ilp_accuracy = compute_accuracy({row["key"]: row["prediction"] for row in prediction_rows}, test_labels)
    peer_run = benchmark.measure_command(
        *ISOLATION_PREFIX, sys.executable, PEERS_SCRIPT, "getml", json.dumps(spec), masked_path
    )
    peer_result = parse_peer_result(peer_run.stdout)
    peer_accuracy = compute_accuracy(peer_result["predictions"], test_labels)
    validation = (
        f"accuracy {ilp_accuracy:.3f} / {peer_accuracy:.3f}; "
        f"{peer_result['training_seconds']:.2f} s after start-up"
    )
    # getML's server is not a child of this process, so the peer reports the CPU time of all its processes.
    peer_run = replace(peer_run, cpu_seconds=peer_result["total_seconds"])
    yield Comparison(task.directory.name, ilp_run, "getML + LightGBM", peer_run, validation)


def mask_labels(benchmark: Benchmark, database_path: Path, spec: dict[str, str]) -> dict[str, str]:
    """Sets a random third of the labels to NULL, and returns their original values by key."""
    table = f'"{spec["table"]}"'
    key_column = f'"{spec["key"]}"'
    label_column = f'"{spec["target"]}"'
    with closing(sqlite3.connect(database_path)) as database, database:
        labelled_rows = database.execute(
            f"SELECT {key_column}, {label_column} FROM {table} WHERE {label_column} IS NOT NULL"
        ).fetchall()
        test_rows = benchmark.create_rng().sample(labelled_rows, len(labelled_rows) // 3)
        database.executemany(
            f"UPDATE {table} SET {label_column} = NULL WHERE {key_column} = ?",
            [(key,) for key, _ in test_rows],
        )
    return {str(key): str(label) for key, label in test_rows}


def compute_accuracy(predictions: dict[str, str], labels: dict[str, str]) -> float:
    return sum(predictions[key] == label for key, label in labels.items()) / len(labels)


def parse_peer_result(stdout: str) -> dict[str, Any]:
    """Parses the last line only, because the peer libraries also print to standard output."""
    return dict(json.loads(stdout.splitlines()[-1]))
