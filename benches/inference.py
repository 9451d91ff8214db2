"""Compares loading, queries and prediction with SWI-Prolog, clingo, Ascent and SQLite."""

import csv
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import inputs
from measure import BENCHES_DIRECTORY, Benchmark, Comparison, Measurement, check_equal_counts

ASCENT_PATH = BENCHES_DIRECTORY / "ascent/target/release/peer"
# The keys are the query names that the Ascent program accepts.
QUERY_GENERATORS: dict[str, inputs.InputGenerator] = {
    "closure": inputs.generate_closure,
    "same_generation": inputs.generate_same_generation,
    "negation": inputs.generate_negation,
}


def measure_answer_count(benchmark: Benchmark, program_path: Path) -> Measurement:
    return benchmark.measure_ilp("query", program_path, "--goal", "answer(X, Y)", "--count")


def compare_loading(benchmark: Benchmark) -> Iterator[Comparison]:
    if not shutil.which("swipl"):
        return
    facts_path = inputs.generate_facts(benchmark.work_directory, benchmark.scale, benchmark.create_rng())
    goal = f"consult('{facts_path}'), predicate_property(answer(_, _), number_of_clauses(N)), print(N)"
    ilp_run = measure_answer_count(benchmark, facts_path)
    peer_run = benchmark.measure_command("swipl", "-g", goal, "-t", "halt")
    validation = check_equal_counts(int(ilp_run.stdout), int(peer_run.stdout), "facts")
    yield Comparison("load facts", ilp_run, "SWI-Prolog", peer_run, validation)


def compare_queries(benchmark: Benchmark) -> Iterator[Comparison]:
    show_nothing_path = benchmark.work_directory / "show_nothing.lp"
    show_nothing_path.write_text("#show.")
    show_count_path = benchmark.work_directory / "show_count.lp"
    show_count_path.write_text("#show. #show N : N = #count { X, Y : answer(X, Y) }.")
    for query_name, generate_input in QUERY_GENERATORS.items():
        program_path = generate_input(benchmark.work_directory, benchmark.scale, benchmark.create_rng())
        job = f"`query`: {query_name.replace('_', ' ')}"
        ilp_run = measure_answer_count(benchmark, program_path)
        if shutil.which("clingo"):
            # The count only validates the result, so it comes from a separate, unmeasured run.
            peer_run = benchmark.measure_command("clingo", "-V0", program_path, show_nothing_path)
            count_run = subprocess.run(
                ["clingo", "-V0", program_path, show_count_path], capture_output=True, check=False
            )
            validation = check_equal_counts(int(ilp_run.stdout), int(count_run.stdout.split()[0]), "tuples")
            yield Comparison(job, ilp_run, "clingo", peer_run, validation)
        if ASCENT_PATH.exists():
            peer_run = benchmark.measure_command(ASCENT_PATH, query_name, program_path)
            validation = check_equal_counts(int(ilp_run.stdout), int(peer_run.stdout), "tuples")
            yield Comparison(job, ilp_run, "Ascent", peer_run, validation)


def compare_prediction(benchmark: Benchmark) -> Iterator[Comparison]:
    if not shutil.which("sqlite3"):
        return
    database_path = inputs.generate_customers(
        benchmark.work_directory, benchmark.scale, benchmark.create_rng()
    )
    theory_path = benchmark.work_directory / "theory"
    benchmark.run_ilp("learn", database_path, "--target", "leaves", "-o", theory_path)
    query = benchmark.run_ilp("export", theory_path, "--to", "sql")
    ilp_run = benchmark.measure_ilp("predict", theory_path, database_path)
    peer_run = benchmark.measure_command("sqlite3", "-csv", database_path, query)
    ilp_rows = [row[:2] for row in csv.reader(ilp_run.stdout.splitlines()[1:])]
    peer_rows = csv.reader(peer_run.stdout.splitlines())
    equal_count = sum(ilp_row == peer_row for ilp_row, peer_row in zip(ilp_rows, peer_rows, strict=True))
    validation = check_equal_counts(len(ilp_rows), equal_count, "rows")
    yield Comparison("`predict`", ilp_run, "its SQL in SQLite", peer_run, validation)
