"""Measures how time and memory scale with input size and thread count, and the agent's latency."""

import importlib.util
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import inputs
from logic_learning import LogicTask
from measure import BENCHES_DIRECTORY, Benchmark, Measurement, select_fastest
from table_learning import TableTask


@dataclass
class Workload:
    """A generated input and the commands to run on it.

    In a command, `IN` is the input's path and `THEORY` is the theory that the first command learns.
    The command `python` runs `PYTHON_SCRIPT`.
    """

    generate_input: inputs.InputGenerator
    commands: list[str]


LEARN_LABEL = "learn IN --target label"
LEARN_LABEL_BY_METHOD = [f"{LEARN_LABEL} --method {method}" for method in ("foil", "rila", "boost")]
INFERENCE_COMMANDS = ["eval THEORY IN", "predict THEORY IN"]
PYTHON_SCRIPT = (
    "import ilp, sys; print(len(ilp.learn(sys.argv[1], target='label', threads=1).predict(sys.argv[1])))"
)

WORKLOADS = {
    "50,000 rows": Workload(
        inputs.generate_many_rows,
        [
            LEARN_LABEL,
            *LEARN_LABEL_BY_METHOD,
            *INFERENCE_COMMANDS,
            "cv IN --target label --folds 3",
            "explain THEORY IN --example 7",
            "schema IN",
            "python",
            "report THEORY IN",
            "export THEORY IN --to sql",
            "export THEORY IN --to prolog",
            "export THEORY IN --to asp",
        ],
    ),
    "100 columns": Workload(
        inputs.generate_many_columns,
        [LEARN_LABEL, f"{LEARN_LABEL} --method boost", f"{LEARN_LABEL} --method rila"],
    ),
    "30 classes": Workload(
        inputs.generate_many_classes, [LEARN_LABEL, *LEARN_LABEL_BY_METHOD, *INFERENCE_COMMANDS]
    ),
    "100,000 distinct texts": Workload(
        inputs.generate_distinct_texts, [LEARN_LABEL, f"{LEARN_LABEL} --method rila", "schema IN"]
    ),
    "a key with 100,000 children": Workload(
        inputs.generate_skewed_join, [LEARN_LABEL, f"{LEARN_LABEL} --method rila", *INFERENCE_COMMANDS]
    ),
    "10,000 trains": Workload(
        inputs.generate_trains,
        [
            "learn IN",
            "learn IN --method boost",
            *INFERENCE_COMMANDS,
            "cv IN --folds 3",
            "schema IN",
            "explain THEORY IN --example east(t7)",
            "report THEORY IN",
            "export THEORY IN --to asp",
        ],
    ),
    "100 predicates": Workload(inputs.generate_many_predicates, ["learn IN", "schema IN"]),
    "a chain of 20,000": Workload(
        inputs.generate_chains, ["learn IN", *INFERENCE_COMMANDS, "explain THEORY IN --example reach(a7)"]
    ),
    "5,000 WordNet names": Workload(
        inputs.generate_nouns,
        [
            "learn IN --generalize gain",
            "learn IN --generalize exhaustive",
            *INFERENCE_COMMANDS,
            "export THEORY IN --to prolog",
        ],
    ),
    "a trace of 100,000 steps": Workload(
        inputs.generate_trace,
        ["learn IN", "learn IN --generalize none", "eval THEORY IN", "report THEORY IN", "act THEORY"],
    ),
}


def measure_workload(benchmark: Benchmark, workload: Workload, scale: float) -> dict[str, Measurement]:
    """Returns the measurements by command. `python` is skipped unless the `ilp` module is installed."""
    input_path = workload.generate_input(benchmark.work_directory, scale, benchmark.create_rng())
    theory_path = benchmark.work_directory / "theory"
    placeholders = {"IN": input_path, "THEORY": theory_path}
    runs = {}
    for command in workload.commands:
        if command != "python":
            arguments = [placeholders.get(token, token) for token in command.split()]
            stdin_path = input_path if command.startswith("act") else None
            runs[command] = benchmark.measure_ilp(*arguments, stdin_path=stdin_path)
        elif importlib.util.find_spec("ilp"):
            runs[command] = benchmark.measure_command(sys.executable, "-c", PYTHON_SCRIPT, input_path)
        if command == workload.commands[0]:
            theory_path.write_text(runs[command].stdout)
    return runs


def measure_input_scaling(benchmark: Benchmark) -> Iterator[str]:
    yield "| input | command | s | MB | at ten times the size: s | MB | growth |\n" + "|---" * 7 + "|"
    for name, workload in WORKLOADS.items():
        small_runs = measure_workload(benchmark, workload, benchmark.scale)
        large_runs = measure_workload(benchmark, workload, 10 * benchmark.scale)
        for command, small_run in small_runs.items():
            large_run = large_runs[command]
            short_command = " ".join(
                token for token in command.split() if token not in ("IN", "THEORY", "--target", "label")
            )
            cells = " | ".join(
                f"{run.cpu_seconds:.2f} | {run.peak_megabytes:.0f}" for run in (small_run, large_run)
            )
            ratio = large_run.cpu_seconds / small_run.cpu_seconds
            yield f"| {name} | `{short_command}` | {cells} | {ratio:.1f} |"


def collect_learning_jobs(benchmark: Benchmark, directories: list[Path]) -> dict[str, list[str]]:
    """Returns the arguments of `ilp learn` by job name, for the tasks in `directories` and for `WORKLOADS`."""
    jobs = {}
    for directory in filter(LogicTask.is_task_directory, directories):
        jobs[directory.name] = [str(path) for path in LogicTask(directory).list_inputs()]
    for directory in filter(TableTask.is_task_directory, directories):
        for method in ("crossmine", "foil", "rila", "boost"):
            jobs[f"{directory.name}, `{method}`"] = [
                *TableTask(directory).list_arguments(),
                "--method",
                method,
            ]
    for name, workload in WORKLOADS.items():
        input_path = workload.generate_input(
            benchmark.work_directory, 10 * benchmark.scale, benchmark.create_rng()
        )
        for command in workload.commands:
            if command.startswith("learn IN"):
                flags = command.removeprefix("learn IN").split()
                variant = f", `{flags[-1]}`" if flags and flags[-1] != "label" else ""
                jobs[f"ten times {name}{variant}"] = [str(input_path), *flags]
    return jobs


def measure_thread_speedup(benchmark: Benchmark, directories: list[Path]) -> Iterator[str]:
    """Compares wall times on one and two threads, for each job that takes over a second on one."""
    yield "| learning from | one thread s | two s | ratio |\n" + "|---" * 4 + "|"
    for name, arguments in collect_learning_jobs(benchmark, directories).items():
        serial = benchmark.measure_ilp("learn", *arguments)
        if serial.wall_seconds <= 1:
            continue
        # The runs are interleaved, so that changes in the machine's load affect both thread counts.
        parallel = benchmark.measure_ilp("learn", *arguments, thread_count=2)
        serial = select_fastest(serial, benchmark.measure_ilp("learn", *arguments))
        parallel = select_fastest(parallel, benchmark.measure_ilp("learn", *arguments, thread_count=2))
        if serial.stdout != parallel.stdout:
            sys.exit(f"{name}: the theory learned with --threads 2 differs from that with --threads 1")
        speedup = serial.wall_seconds / parallel.wall_seconds
        yield f"| {name} | {serial.wall_seconds:.2f} | {parallel.wall_seconds:.2f} | {speedup:.2f} |"


def measure_agent_latency(benchmark: Benchmark) -> Iterator[str]:
    """Measures the median time from sending a state to `act --learn` to reading its response."""
    theory_path = benchmark.work_directory / "policy"
    benchmark.run_ilp("learn", BENCHES_DIRECTORY.parent / "kb/policy.pl", "-o", theory_path)
    items = ["mango", "rotten plum", "wet sock", "hammer", "carrot", "old newspaper", "spoon", "lemon"]
    containers = ["fridge", "bin", "toolbox", "shelf", "sink", "basket", "drawer"]
    actions = [f"insert {item} into {container}" for item in items for container in containers]
    latencies = []
    command = [str(benchmark.ilp_path), "act", str(theory_path), "--learn"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as agent:
        assert agent.stdin and agent.stdout
        for step_index in range(1000):
            facts = [["at", item, f"room{step_index}"] for item in items]
            state = json.dumps({"facts": facts, "admissible": actions})
            start_time = time.perf_counter()
            print(state, file=agent.stdin)
            response = agent.stdout.readline()
            latencies.append(time.perf_counter() - start_time)
            assert json.loads(response)["action"] in actions
    median_milliseconds = 1000 * statistics.median(latencies)
    yield f"An agent's median decision among {len(actions)} actions takes {median_milliseconds:.2f} ms."
