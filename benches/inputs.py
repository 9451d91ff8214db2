"""Generates large inputs from a seed.

Each `generate_` function writes into `directory`, multiplies the input's size by `scale`, and returns its path.
"""

import csv
import itertools
import json
import random
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

InputGenerator = Callable[[Path, float, random.Random], Path]

# The probability that a label is flipped in the noisy inputs.
LABEL_NOISE = 0.05
WORDNET_PATH = Path(__file__).resolve().parent.parent / "data/wordnet.sqlite"
LEMMAS_QUERY = "SELECT DISTINCT lemma FROM sense"
ANIMAL_LEMMAS_QUERY = """
    WITH RECURSIVE hyponym(id) AS (
        SELECT synset FROM sense WHERE lemma = 'animal'
        UNION SELECT synset FROM hypernym, hyponym WHERE parent = id
    )
    SELECT lemma FROM sense WHERE synset IN hyponym
"""


@dataclass
class TrainTestSplit:
    train_path: Path
    test_path: Path


def write_program(path: Path, facts: list[str], rules: str = "") -> Path:
    path.write_text(rules + "".join(f"{fact}.\n" for fact in facts))
    return path


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> Path:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(itertools.chain([header], rows))
    return path


def split_train_test(csv_path: Path, directory: Path, rng: random.Random) -> TrainTestSplit:
    """Writes a random third of the rows of `csv_path` as the test set, and the rest as the training set."""
    with csv_path.open(newline="") as file:
        header, *rows = csv.reader(file)
    rng.shuffle(rows)
    test_count = len(rows) // 3
    return TrainTestSplit(
        train_path=write_csv(directory / "train.csv", header, rows[test_count:]),
        test_path=write_csv(directory / "test.csv", header, rows[:test_count]),
    )


def format_example(atom: str, is_positive: bool) -> str:
    return f"{'pos' if is_positive else 'neg'}({atom})"


def add_label_noise(label: bool, rng: random.Random) -> bool:
    return label != (rng.random() < LABEL_NOISE)


def sample_binary_facts(
    predicate: str, fact_count: int, constant_count: int, rng: random.Random
) -> list[str]:
    return [
        f"{predicate}(n{rng.randrange(constant_count)}, n{rng.randrange(constant_count)})"
        for _ in range(fact_count)
    ]


def generate_facts(directory: Path, scale: float, rng: random.Random) -> Path:
    fact_count = int(1_000_000 * scale)
    facts = list(dict.fromkeys(sample_binary_facts("answer", fact_count, fact_count // 5, rng)))
    return write_program(directory / "facts.pl", facts)


def generate_closure(directory: Path, scale: float, rng: random.Random) -> Path:
    node_count = int(2300 * scale**0.5)
    facts = sample_binary_facts("edge", 3 * node_count, node_count, rng)
    rules = "answer(X, Y) :- edge(X, Y).\nanswer(X, Z) :- answer(X, Y), edge(Y, Z).\n"
    return write_program(directory / "closure.pl", facts, rules)


def generate_same_generation(directory: Path, scale: float, rng: random.Random) -> Path:
    facts = [f"parent(n{node}, n{rng.randrange(node)})" for node in range(1, int(6800 * scale**0.5))]
    rules = (
        "answer(X, Y) :- parent(X, P), parent(Y, P).\n"
        "answer(X, Y) :- parent(X, P), answer(P, Q), parent(Y, Q).\n"
    )
    return write_program(directory / "generation.pl", facts, rules)


def generate_negation(directory: Path, scale: float, rng: random.Random) -> Path:
    fact_count = int(500_000 * scale)
    facts = sample_binary_facts("likes", fact_count, fact_count // 2, rng)
    facts += sample_binary_facts("owns", fact_count, fact_count // 2, rng)
    rules = "owner(X) :- owns(X, Y).\nanswer(X, Y) :- likes(X, Y), not owner(Y).\n"
    return write_program(directory / "negation.pl", facts, rules)


def sample_customer(key: int, rng: random.Random) -> list[object]:
    age = rng.randrange(18, 90)
    spent = round(rng.uniform(0, 5000), 2)
    plan = rng.choice(["basic", "gold", "trial"])
    town = f"town{rng.randrange(40)}"
    is_leaving = (plan == "trial" and spent < 800) or (age > 75 and plan != "gold") or town == "town7"
    return [key, age, spent, plan, town, "yes" if is_leaving else "no"]


def generate_customers(directory: Path, scale: float, rng: random.Random) -> Path:
    """Writes a SQLite table whose label, `leaves`, is defined by three rules."""
    path = directory / "customers.sqlite"
    with closing(sqlite3.connect(path)) as database, database:
        columns = "id INTEGER PRIMARY KEY, age INTEGER, spent REAL, plan TEXT, town TEXT, leaves TEXT"
        database.execute(f"CREATE TABLE customer ({columns})")
        rows = (sample_customer(key, rng) for key in range(int(1_000_000 * scale)))
        database.executemany("INSERT INTO customer VALUES (?, ?, ?, ?, ?, ?)", rows)
    return path


def generate_trains(directory: Path, scale: float, rng: random.Random) -> Path:
    """A train is positive if a short car is closed or a long car has a load of 80 or more, with label noise."""
    facts = []
    for train in range(int(10_000 * scale)):
        is_eastbound = False
        for car_index in range(rng.randint(1, 4)):
            car = f"c{train}_{car_index}"
            size = rng.choice(["short", "long"])
            roof = rng.choice(["closed", "open", "flat", "peaked"])
            load = rng.randrange(100)
            facts += [
                f"car(t{train}, {car})",
                f"{size}({car})",
                f"{roof}_roof({car})",
                f"load({car}, {load}.5)",
            ]
            is_eastbound |= roof == "closed" if size == "short" else load >= 80
        facts.append(format_example(f"east(t{train})", add_label_noise(is_eastbound, rng)))
    return write_program(directory / "trains.pl", facts)


def generate_many_predicates(directory: Path, scale: float, rng: random.Random) -> Path:
    facts = []
    for entity in range(2000):
        true_indices = {index for index in range(int(100 * scale)) if rng.random() < 0.3}
        facts += [f"p{index}(t{entity})" for index in true_indices]
        is_positive = {1, 2} <= true_indices or (3 in true_indices and 4 not in true_indices)
        facts.append(format_example(f"good(t{entity})", is_positive))
    return write_program(directory / "predicates.pl", facts)


def generate_chains(directory: Path, scale: float, rng: random.Random) -> Path:
    """Writes two path graphs. Every node is an example, and is positive if its path ends at the goal."""
    length = int(10_000 * scale)
    facts = [f"goal(a{length})"]
    for prefix in ("a", "b"):
        facts += [f"next({prefix}{node}, {prefix}{node + 1})" for node in range(length)]
        facts += [format_example(f"reach({prefix}{node})", prefix == "a") for node in range(length + 1)]
    rng.shuffle(facts)
    return write_program(directory / "chain.pl", facts)


def generate_nouns(directory: Path, scale: float, rng: random.Random) -> Path:
    """Samples WordNet's nouns as examples; the hyponyms of `animal` are positive."""
    with closing(sqlite3.connect(WORDNET_PATH)) as wordnet:
        lemmas = [lemma for (lemma,) in wordnet.execute(LEMMAS_QUERY) if lemma.isalpha()]
        animals = {lemma for (lemma,) in wordnet.execute(ANIMAL_LEMMAS_QUERY)}
    sample = rng.sample(lemmas, min(int(5000 * scale), len(lemmas)))
    examples = [format_example(f"alive('{lemma}')", lemma in animals) for lemma in sample]
    return write_program(directory / "nouns.pl", examples)


def generate_trace(directory: Path, scale: float, rng: random.Random) -> Path:
    """Writes a random policy's episodes of 20 steps. Putting an item in its container has reward 1."""
    items_by_container = {
        "fridge": ["apple", "pear", "milk", "cheese", "carrot"],
        "wardrobe": ["coat", "shirt", "skirt", "sweater"],
        "toolbox": ["hammer", "wrench", "saw"],
    }
    items = list(itertools.chain.from_iterable(items_by_container.values()))
    containers = list(items_by_container)
    path = directory / "trace.jsonl"
    with path.open("w") as file:
        for step_index in range(int(100_000 * scale)):
            item = rng.choice(items)
            container = rng.choice(containers)
            step = {
                "episode": step_index // 20,
                "facts": [["holding", item], ["in", "player", f"room{step_index % 7}"]],
                "admissible": [["put", item, candidate] for candidate in containers],
                "action": ["put", item, container],
                "reward": int(item in items_by_container[container]),
            }
            print(json.dumps(step), file=file)
    return path


def sample_mixed_row(column_count: int, rng: random.Random) -> list[object]:
    numbers = [round(rng.gauss(0, 1), 2) for _ in range(column_count // 2)]
    categories = rng.choices(["red", "green", "blue", "grey"], k=column_count // 2)
    is_positive = (numbers[0] > 0.5 and categories[0] != "red") or numbers[1] < -1.2
    return [*numbers, *categories, "yes" if add_label_noise(is_positive, rng) else "no"]


def write_mixed_table(path: Path, row_count: int, column_count: int, rng: random.Random) -> Path:
    """Writes numeric and categorical columns, and a noisy `label` that depends on three of them."""
    header = [*(f"x{index}" for index in range(column_count)), "label"]
    return write_csv(path, header, (sample_mixed_row(column_count, rng) for _ in range(row_count)))


def generate_many_rows(directory: Path, scale: float, rng: random.Random) -> Path:
    return write_mixed_table(directory / "rows.csv", int(50_000 * scale), 20, rng)


def generate_many_columns(directory: Path, scale: float, rng: random.Random) -> Path:
    return write_mixed_table(directory / "columns.csv", 5000, int(100 * scale), rng)


def generate_many_classes(directory: Path, scale: float, rng: random.Random) -> Path:
    rows = []
    for _ in range(30_000):
        group = rng.randrange(max(1, int(10 * scale)))
        size = rng.uniform(0, 3)
        rows.append([f"g{group}", round(size, 3), round(rng.random(), 3), f"class{group}_{int(size)}"])
    return write_csv(directory / "classes.csv", ["group", "size", "noise", "label"], rows)


def sample_text_row(rng: random.Random) -> list[object]:
    size = rng.randrange(100)
    return [size, f"a remark that no other row has, {rng.getrandbits(64):x}", size > 70]


def generate_distinct_texts(directory: Path, scale: float, rng: random.Random) -> Path:
    rows = (sample_text_row(rng) for _ in range(int(100_000 * scale)))
    return write_csv(directory / "text.csv", ["size", "remark", "label"], rows)


def generate_skewed_join(directory: Path, scale: float, rng: random.Random) -> Path:
    """Writes 2,000 customers and their orders, nearly all of which reference customer 0."""
    orders = [(rng.randrange(2000), rng.randrange(1000)) for _ in range(6000)]
    positive_keys = {customer for customer, amount in orders if amount > 900}
    orders += [(0, rng.randrange(900)) for _ in range(int(100_000 * scale))]
    customers = ((key, key in positive_keys) for key in range(2000))
    table_directory = directory / "skewed"
    write_csv(table_directory / "orders.csv", ["customer_id", "amount"], orders)
    write_csv(table_directory / "customer.csv", ["customer_id", "label"], customers)
    return table_directory
