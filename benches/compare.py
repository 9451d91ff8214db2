"""Benchmarks `ilp` against the installed peers, validates the results, and prints Markdown tables.

Times are CPU seconds of a whole process on one thread. docs/performance.md says how each peer is located.
"""

import argparse
import itertools
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import inference
import logic_learning
import scaling
import table_learning
from measure import BENCHES_DIRECTORY, Benchmark, Comparison

# Each suite takes the task directories and yields the lines of its table.
SUITES: dict[str, Callable[[Benchmark, list[Path]], Iterable[object]]] = {
    "applying": lambda benchmark, _: itertools.chain(
        [Comparison.HEADER],
        inference.compare_loading(benchmark),
        inference.compare_queries(benchmark),
        inference.compare_prediction(benchmark),
    ),
    "tables": lambda benchmark, directories: itertools.chain(
        [Comparison.HEADER], table_learning.compare_learners(benchmark, directories)
    ),
    "logic": lambda benchmark, directories: itertools.chain(
        [Comparison.HEADER], logic_learning.compare_learners(benchmark, directories)
    ),
    "threads": scaling.measure_thread_speedup,
    "shapes": lambda benchmark, _: scaling.measure_input_scaling(benchmark),
    "agent": lambda benchmark, _: scaling.measure_agent_latency(benchmark),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", nargs="*", type=Path, metavar="DIRECTORY", help="a task, or a directory of tasks"
    )
    parser.add_argument("--only", action="append", choices=SUITES, help="run this suite; may be repeated")
    parser.add_argument("--ilp", type=Path, default=BENCHES_DIRECTORY.parent / "target/release/ilp")
    parser.add_argument(
        "--runs", type=int, default=3, help="maximum number of runs per command; the fastest is reported"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the generated inputs")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    task_directories = [
        path for directory in args.data for path in [directory, *sorted(directory.iterdir())] if path.is_dir()
    ]
    for suite in args.only or SUITES:
        with tempfile.TemporaryDirectory() as work_directory:
            benchmark = Benchmark(args.ilp, Path(work_directory), args.runs, args.scale, args.seed)
            for line in SUITES[suite](benchmark, task_directories):
                print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
