"""Compares learning from facts with FOIL 6.4, Popper and Aleph. `ilp eval` scores every learner's theory."""

import json
import os
import re
import shutil
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from measure import Benchmark, CommandError, Comparison, Measurement

TIMEOUT_SECONDS = 60
# A peer counts as equally accurate if it is within this distance of the most accurate peer.
ACCURACY_TOLERANCE = 0.01
# The balanced accuracy of random guessing, which is assigned to a theory that cannot be evaluated.
CHANCE_ACCURACY = 0.5

Arguments = list[str]


@dataclass
class Atom:
    name: str
    arguments: Arguments


@dataclass
class PeerResult:
    measurement: Measurement
    theory: str


@dataclass
class LogicTask:
    """A Popper directory or Aleph's files, with test examples in `test.pl` or in `test.f` and `test.n`."""

    directory: Path

    @staticmethod
    def is_task_directory(directory: Path) -> bool:
        return (directory / "exs.pl").exists() or (directory / "train.b").exists()

    def find_file(self, *names: str) -> Path | None:
        """Returns the first of `names` that exists in the task's directory."""
        return next((self.directory / name for name in names if (self.directory / name).exists()), None)

    def list_inputs(self) -> list[Path]:
        paths = [
            self.find_file("bk.pl", "train.b"),
            self.find_file("exs.pl"),
            self.find_file("bias.pl", "modes.pl"),
        ]
        return [path for path in paths if path]

    def read_background(self, *preferred_names: str) -> str:
        path = self.find_file(*preferred_names, "bk.pl", "train.b")
        return path.read_text(errors="replace") if path else ""

    def read_examples(self, popper_name: str, aleph_stem: str) -> dict[str, list[str]]:
        """Returns the text of the example atoms by label, `pos` or `neg`."""
        if path := self.find_file(popper_name):
            text = path.read_text()
            return {label: re.findall(rf"(?m)^{label}\((.*)\)\.", text) for label in ("pos", "neg")}
        paths = {"pos": self.directory / f"{aleph_stem}.f", "neg": self.directory / f"{aleph_stem}.n"}
        return {label: re.findall(r"(?m)^(\w.*)\.", path.read_text()) for label, path in paths.items()}

    def compute_test_accuracy(self, benchmark: Benchmark, theory: str) -> float:
        """Returns the balanced accuracy of `theory` on the test examples."""
        examples = self.read_examples("test.pl", "test")
        if path := self.find_file("test.pl"):
            example_text = path.read_text(errors="replace")
        else:
            example_text = "".join(
                f"{label}({atom}).\n" for label, atoms in examples.items() for atom in atoms
            )
        test_path = benchmark.work_directory / "tests.pl"
        test_path.write_text(self.read_background("test_bk.pl") + "\n" + example_text)
        target = parse_atom(examples["pos"][0])
        theory_path = benchmark.work_directory / "scored"
        theory_path.write_text(f":- target({target.name}/{len(target.arguments)}).\n{theory}")
        metrics = benchmark.run_ilp(
            "eval", theory_path, test_path, "--json", "--timeout", str(TIMEOUT_SECONDS)
        )
        return float(json.loads(metrics)["balanced_accuracy"]) if metrics else CHANCE_ACCURACY


def parse_atom(text: str) -> Atom:
    """Splits `text` at its top-level commas; an argument may contain nested brackets."""
    name, _, argument_text = text.partition("(")
    arguments = [""]
    depth = 0
    for character in argument_text[:-1].replace(" ", ""):
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            arguments.append("")
        else:
            arguments[-1] += character
    return Atom(name, arguments)


@dataclass
class FoilInput:
    """Builds FOIL's input file. Constants are encoded as `k<index>k`, which FOIL's syntax always accepts."""

    codes: dict[str, str] = field(default_factory=dict)
    values_by_type: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The types whose values may appear as constants in a clause.
    constant_types: set[str] = field(default_factory=set)
    relations: list[str] = field(default_factory=list)

    def add_relation(self, mode: Atom, tuple_sets: list[list[Arguments]], is_target: bool) -> None:
        """`tuple_sets` holds the positive tuples and, for the target, the negative tuples."""
        # A trailing underscore marks a continuous type.
        types = [re.sub(r"\W", "", slot) + ("_" if "<" in slot else "") for slot in mode.arguments]
        self.constant_types |= {name for name, slot in zip(types, mode.arguments, strict=True) if "#" in slot}
        blocks = ["".join(self.encode_tuple(types, values) for values in tuples) for tuples in tuple_sets]
        header = f"{'' if is_target else '*'}{mode.name}({','.join(types)})\n"
        self.relations.append(header + ";\n".join(blocks) + ".\n")

    def encode_tuple(self, types: list[str], values: Arguments) -> str:
        cells = []
        for type_name, value in zip(types, values, strict=True):
            cell = value if type_name.endswith("_") else self.codes.setdefault(value, f"k{len(self.codes)}k")
            self.values_by_type[type_name].add(cell)
            cells.append(cell)
        return ",".join(cells) + "\n"

    def format_type(self, type_name: str) -> str:
        if type_name.endswith("_"):
            return f"{type_name}: continuous.\n"
        prefix = "*" if type_name in self.constant_types else ""
        values = ",\n".join(prefix + value for value in sorted(self.values_by_type[type_name]))
        return f"#{type_name}: {values}.\n"

    def format_file(self) -> str:
        return "".join(map(self.format_type, self.values_by_type)) + "\n" + "".join(self.relations)

    def decode_constants(self, text: str) -> str:
        constants = {code: value for value, code in self.codes.items()}
        return re.sub(r"k\d+k", lambda match: constants[match[0]], text)


def query_tuples(benchmark: Benchmark, task: LogicTask, mode: Atom) -> list[Arguments]:
    variables = ", ".join(f"X{index}" for index in range(len(mode.arguments)))
    solutions = benchmark.run_ilp("query", *task.list_inputs(), "--goal", f"{mode.name}({variables})")
    return [parse_atom(f"({line})").arguments for line in re.sub(r"X\d+ = ", "", solutions).splitlines()]


def run_foil(benchmark: Benchmark, task: LogicTask) -> PeerResult | None:
    """Gives FOIL the tuples and types of the predicates in `ilp`'s bias. Building the input is not timed."""
    if not shutil.which("foil6"):
        return None
    schema = benchmark.run_ilp("schema", *task.list_inputs())
    head, *body_modes = map(parse_atom, re.findall(r"(?m)^  (\w+\(.*?\))(?:$| +\d+ facts?)", schema))
    examples = task.read_examples("exs.pl", "train")
    foil_input = FoilInput()
    example_tuples = [[parse_atom(atom).arguments for atom in atoms] for atoms in examples.values()]
    foil_input.add_relation(head, example_tuples, is_target=True)
    added_names = {head.name}
    for mode in body_modes:
        if mode.name not in added_names:
            added_names.add(mode.name)
            foil_input.add_relation(mode, [query_tuples(benchmark, task, mode)], is_target=False)
    input_path = benchmark.work_directory / "foil.d"
    input_path.write_text(foil_input.format_file())
    measurement = benchmark.measure_command(
        "stdbuf", "-oL", "foil6", "-v1", stdin_path=input_path, timeout=TIMEOUT_SECONDS
    )

    # A complete run ends with the whole definition. After a timeout, only the progress lines have clauses.
    clauses = re.findall(rf"(?m)^{head.name}\(.*\.$", measurement.stdout)
    if not clauses:
        clauses = re.findall(r"(?m)^Clause \d+: (.*)", measurement.stdout)
    theory = "\n".join(clauses).replace("<>", " \\= ").replace("<=", " =< ").replace(">", " > ")
    return PeerResult(measurement, foil_input.decode_constants(re.sub(r"\b_\d+", "_", theory)))


def run_popper(benchmark: Benchmark, task: LogicTask) -> PeerResult | None:
    """Passes `--noisy` if `ilp`'s theory misclassifies a training example."""
    if not shutil.which("popper-ilp") or not task.find_file("bias.pl"):
        return None
    flags = ["--timeout", str(TIMEOUT_SECONDS)]
    if "training accuracy 1.000" not in benchmark.run_ilp("learn", *task.list_inputs()):
        flags.append("--noisy")
    measurement = benchmark.measure_command("popper-ilp", task.directory, *flags, timeout=2 * TIMEOUT_SECONDS)
    solution = measurement.stdout.rpartition("SOLUTION")[2]
    return PeerResult(measurement, "\n".join(re.findall(r"(?m)^\w+\(.*:-.*\.$", solution)))


def run_aleph(benchmark: Benchmark, task: LogicTask) -> PeerResult | None:
    library_directory = os.environ.get("ALEPH")
    modes_path = task.find_file("modes.pl", "train.b")
    if not library_directory or not modes_path:
        return None
    # `modes.pl` loads Aleph and has no background; `train.b` has the background and does not load Aleph.
    if modes_path.name == "modes.pl":
        program = ""
        sections = {"bg": task.read_background()}
    else:
        program = ":- use_module(library(aleph)).\n:- aleph.\n"
        sections = {}
    for label, atoms in task.read_examples("exs.pl", "train").items():
        sections[f"in_{label}"] = "".join(f"{atom}.\n" for atom in atoms)
    program += modes_path.read_text(errors="replace")
    program += "".join(f"\n:- begin_{name}.\n{text}\n:- end_{name}.\n" for name, text in sections.items())
    program_path = benchmark.work_directory / "aleph_task.pl"
    program_path.write_text(program)
    goal = "induce(Theory), format('~nTHEORY~n'), maplist(portray_clause, Theory), halt(0)"
    measurement = benchmark.measure_command(
        "swipl", "-p", f"library={library_directory}", "-g", goal, program_path, timeout=TIMEOUT_SECONDS
    )
    return PeerResult(measurement, measurement.stdout.partition("\nTHEORY\n")[2])


# Each function returns `None` if its peer is not installed or the task has no declarations for it.
PEERS: dict[str, Callable[[Benchmark, LogicTask], PeerResult | None]] = {
    "FOIL 6.4": run_foil,
    "Popper": run_popper,
    "Aleph": run_aleph,
}


def compare_learners(benchmark: Benchmark, directories: list[Path]) -> Iterator[Comparison]:
    """Yields a comparison for each task and peer, and then each peer's geometric mean."""
    comparisons_by_peer: dict[str, list[Comparison]] = {peer_name: [] for peer_name in PEERS}
    fastest_accurate: list[Comparison] = []
    for task in map(LogicTask, filter(LogicTask.is_task_directory, directories)):
        ilp_run = benchmark.measure_ilp("learn", *task.list_inputs())
        ilp_accuracy = task.compute_test_accuracy(benchmark, ilp_run.stdout)
        accuracy_by_peer: dict[str, float] = {}
        for peer_name, run_peer in PEERS.items():
            try:
                result = run_peer(benchmark, task)
            except CommandError:
                print(
                    f"{peer_name} failed on {task.directory.name}; the task is excluded from its mean",
                    file=sys.stderr,
                )
                continue
            if result:
                accuracy_by_peer[peer_name] = task.compute_test_accuracy(benchmark, result.theory)
                validation = f"accuracy {ilp_accuracy:.3f} / {accuracy_by_peer[peer_name]:.3f}"
                comparison = Comparison(
                    task.directory.name, ilp_run, peer_name, result.measurement, validation
                )
                comparisons_by_peer[peer_name].append(comparison)
                yield comparison
        if accuracy_by_peer:
            min_accuracy = max(accuracy_by_peer.values()) - ACCURACY_TOLERANCE
            accurate = [
                comparisons_by_peer[peer_name][-1]
                for peer_name, accuracy in accuracy_by_peer.items()
                if accuracy >= min_accuracy
            ]
            fastest_accurate.append(min(accurate, key=lambda comparison: comparison.peer.cpu_seconds))
    groups = {**comparisons_by_peer, "the fastest within .01 of the best peer": fastest_accurate}
    for group_name, comparisons in groups.items():
        if comparisons:
            ilp_mean = compute_geometric_mean([comparison.ilp for comparison in comparisons])
            peer_mean = compute_geometric_mean([comparison.peer for comparison in comparisons])
            yield Comparison(
                "**geometric mean**", ilp_mean, group_name, peer_mean, f"{len(comparisons)} tasks"
            )


def compute_geometric_mean(runs: list[Measurement]) -> Measurement:
    return Measurement(
        cpu_seconds=statistics.geometric_mean(run.cpu_seconds for run in runs),
        wall_seconds=statistics.geometric_mean(run.wall_seconds for run in runs),
        peak_megabytes=statistics.geometric_mean(run.peak_megabytes for run in runs),
        stdout="",
    )
