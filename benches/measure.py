"""Runs a command and measures the CPU time, wall time and peak memory of its whole process."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BENCHES_DIRECTORY = Path(__file__).resolve().parent
SINGLE_THREAD_ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# A command is not repeated once the wall time of its runs adds up to this.
REPETITION_BUDGET_SECONDS = 5
# clingo reports a satisfiable program with exit status 10 or 30.
SUCCESS_STATUSES = (0, 10, 30)

Argument = str | Path


class CommandError(Exception):
    """A measured command exited with an error status."""


@dataclass
class Measurement:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float
    stdout: str


@dataclass
class Comparison:
    """The measurements of `ilp` and of a peer on one job, as a row of a Markdown table."""

    job: str
    ilp: Measurement
    peer_name: str
    peer: Measurement
    validation: str

    HEADER = "| job | `ilp` s | MB | peer | s | MB | ratio | checked |\n" + "|---" * 8 + "|"

    def __str__(self) -> str:
        ilp_cells = f"{self.ilp.cpu_seconds:.3g} | {self.ilp.peak_megabytes:.0f}"
        peer_cells = f"{self.peer.cpu_seconds:.3g} | {self.peer.peak_megabytes:.0f}"
        ratio = self.peer.cpu_seconds / self.ilp.cpu_seconds
        return f"| {self.job} | {ilp_cells} | {self.peer_name} | {peer_cells} | {ratio:.1f} | {self.validation} |"


@dataclass
class Benchmark:
    ilp_path: Path
    work_directory: Path
    max_run_count: int
    scale: float
    seed: int

    def create_rng(self) -> random.Random:
        return random.Random(self.seed)

    def measure_once(
        self, command: Sequence[Argument], stdin_path: Path | None = None, timeout: float | None = None
    ) -> Measurement:
        """Runs `command` under GNU time, because a direct child would inherit this process's peak memory."""
        usage_path = self.work_directory / "usage"
        stdout_path = self.work_directory / "output"
        wrapper: list[Argument] = ["time", "-f", "%M", "-o", usage_path]
        if timeout:
            wrapper += ["timeout", "-s", "KILL", "--foreground", str(timeout)]
        cpu_start = get_children_cpu_seconds()
        wall_start = time.perf_counter()
        with open(stdin_path or os.devnull) as stdin, stdout_path.open("w") as stdout:
            process = subprocess.run(
                [*wrapper, *command],
                env=SINGLE_THREAD_ENVIRONMENT,
                stdin=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                check=False,
            )
        cpu_seconds = get_children_cpu_seconds() - cpu_start
        wall_seconds = time.perf_counter() - wall_start
        is_timed_out = bool(timeout) and process.returncode > signal.SIGKILL
        if process.returncode not in SUCCESS_STATUSES and not is_timed_out:
            raise CommandError(
                f"{' '.join(map(str, command))} exited with status {process.returncode}: "
                f"{process.stderr.decode()[-2000:]}"
            )
        peak_megabytes = int(usage_path.read_text().split()[-1]) / 1024
        return Measurement(cpu_seconds, wall_seconds, peak_megabytes, stdout_path.read_text(errors="replace"))

    def measure_command(
        self, *command: Argument, stdin_path: Path | None = None, timeout: float | None = None
    ) -> Measurement:
        """Returns the fastest of up to `max_run_count` runs.

        A run is killed after `timeout` seconds, and counts with its time and output so far.
        """
        runs: list[Measurement] = []
        while (
            len(runs) < self.max_run_count
            and sum(run.wall_seconds for run in runs) < REPETITION_BUDGET_SECONDS
        ):
            runs.append(self.measure_once(command, stdin_path, timeout))
        return select_fastest(*runs)

    def measure_ilp(
        self, *arguments: Argument, stdin_path: Path | None = None, thread_count: int = 1
    ) -> Measurement:
        return self.measure_command(
            self.ilp_path, *arguments, "--threads", str(thread_count), stdin_path=stdin_path
        )

    def run_ilp(self, *arguments: Argument) -> str:
        """Returns the standard output of an unmeasured run of `ilp`, which is empty if it fails."""
        return subprocess.run([self.ilp_path, *arguments], capture_output=True, text=True, check=False).stdout


def select_fastest(*runs: Measurement) -> Measurement:
    return min(runs, key=lambda run: run.wall_seconds)


def get_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def check_equal_counts(ilp_count: int, peer_count: int, unit: str) -> str:
    """Returns the count with its `unit`, or exits if the two counts differ."""
    if ilp_count != peer_count:
        sys.exit(f"the results differ: ilp has {ilp_count} {unit} and the peer has {peer_count}")
    return f"{ilp_count:,} {unit}"
