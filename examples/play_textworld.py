"""Trains an agent on directories of TextWorld games, then evaluates its frozen policy on other games.

python examples/play_textworld.py kb/games/tidying.pl --train games/train --test games/test
"""

import argparse
import statistics
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ilp
import textworld

MAX_STEPS = 50
PREPARATIONS = {"sliced", "diced", "chopped", "fried", "roasted", "grilled"}
# The unary predicates that are observable for a visible entity.
OBSERVABLE_STATES = {"open", "closed", "locked", "raw", "burned"} | PREPARATIONS

# A predicate's name, followed by its arguments.
Fact = tuple[str, ...]


@dataclass
class EpisodeResult:
    # The fraction of the game's maximum score.
    normalized_score: float
    # The duration of `Agent.act` in each step.
    decision_seconds: list[float]

    @property
    def step_count(self) -> int:
        return len(self.decision_seconds)


def filter_observable_facts(facts: list[Fact], admissible_commands: Iterable[str]) -> list[Fact]:
    """Returns the facts about the current room and the inventory, except the contents of closed containers."""
    room = next(fact[2] for fact in facts if fact[:2] == ("at", "P"))
    locations = [fact for fact in facts if fact[0] == "at" and fact[2] == room]
    closed_entities = {fact[1] for fact in facts if fact[0] in ("closed", "locked")}
    visible_holders = ({"I"} | {fact[1] for fact in locations}) - closed_entities
    locations += [fact for fact in facts if fact[0] in ("on", "in") and fact[2] in visible_holders]
    doors = {
        command.split(" ", 1)[1] for command in admissible_commands if command.startswith(("open ", "close "))
    }
    visible_entities = {fact[1] for fact in locations} | doors
    states = [fact for fact in facts if fact[0] in OBSERVABLE_STATES and fact[1] in visible_entities]
    return sorted(locations + states)


def extract_recipe(facts: list[Fact]) -> list[Fact]:
    """Returns the content of the cookbook as `ingredient` and `recipe` facts."""
    foods = {fact[2]: fact[1] for fact in facts if fact[0] == "base"}
    preparations = [
        ("recipe", foods[fact[1]], fact[0]) for fact in facts if fact[0] in PREPARATIONS and fact[1] in foods
    ]
    return sorted([("ingredient", food) for food in foods.values()] + preparations)


def play_episode(agent: ilp.Agent, game: Any) -> EpisodeResult:
    state = game.reset()
    score = 0
    is_done = False
    recipe_facts: list[Fact] = []
    decision_seconds: list[float] = []
    while len(decision_seconds) < MAX_STEPS and not is_done:
        facts = [(fact.name, *(argument.name for argument in fact.arguments)) for fact in state["facts"]]
        observation = filter_observable_facts(facts, state["admissible_commands"]) + recipe_facts
        start_time = time.perf_counter()
        command = agent.act(observation, state["admissible_commands"])
        decision_seconds.append(time.perf_counter() - start_time)
        state, new_score, is_done = game.step(command)
        agent.reward(-1 if state["lost"] else new_score - score)
        score = new_score
        if command == "examine cookbook":
            recipe_facts = extract_recipe(facts)
    agent.end_episode()
    return EpisodeResult(score / state["max_score"], decision_seconds)


def load_games(directory: Path) -> list[Any]:
    requested_infos = textworld.EnvInfos(admissible_commands=True, facts=True, max_score=True, lost=True)
    return [textworld.start(str(path), requested_infos) for path in sorted(directory.glob("*.json"))]


def train_agent(agent: ilp.Agent, games: list[Any], max_episode_count: int) -> None:
    """Plays `games` round-robin, and drops each game once the agent reaches its maximum score."""
    for _ in range(max_episode_count):
        games = [game for game in games if play_episode(agent, game).normalized_score < 1]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("background", type=Path, help="the agent's background knowledge")
    parser.add_argument(
        "--train",
        type=Path,
        nargs="*",
        default=[],
        help="directories of training games; without any, the policy is empty",
    )
    parser.add_argument(
        "--test", type=Path, nargs="+", required=True, help="directories of test games, scored separately"
    )
    parser.add_argument(
        "--episodes", type=int, default=20, help="maximum number of episodes per training game"
    )
    parser.add_argument("--generalize", choices=["gain", "exhaustive", "none"])
    parser.add_argument("--seeds", type=int, default=1, help="number of runs to average")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    training_games = [game for directory in args.train for game in load_games(directory)]
    test_games = {directory: load_games(directory) for directory in args.test}
    results: dict[Path, list[EpisodeResult]] = {directory: [] for directory in test_games}
    for seed in range(args.seeds):
        training_agent = ilp.Agent(args.background, generalize=args.generalize, seed=seed)
        train_agent(training_agent, training_games, args.episodes)
        frozen_agent = ilp.Agent(args.background, policy=training_agent.policy, learning=False, seed=seed)
        for directory, games in test_games.items():
            results[directory] += [play_episode(frozen_agent, game) for game in games]

    print(training_agent.policy)
    decision_seconds = []
    for directory, episodes in results.items():
        mean_step_count = statistics.fmean(episode.step_count for episode in episodes)
        mean_score = statistics.fmean(episode.normalized_score for episode in episodes)
        print(f"% {directory}: {mean_step_count:.1f} steps, score {mean_score:.2f}")
        decision_seconds += [seconds for episode in episodes for seconds in episode.decision_seconds]
    print(f"% median decision: {1000 * statistics.median(decision_seconds):.2f} ms")


if __name__ == "__main__":
    main()
