"""Learns a policy for Gymnasium's FrozenLake, in which two of three moves slip sideways.

pip install gymnasium
python kb/games/frozen_lake.py
"""

import statistics
from typing import Any

import gymnasium
import ilp

ACTIONS = ["left", "down", "right", "up"]


def list_facts(cell: int) -> list[tuple[str, int, int]]:
    return [("at", *divmod(cell, 4))]


def play_episode(agent: ilp.Agent, environment: Any, seed: int) -> float:
    cell, _ = environment.reset(seed=seed)
    terminated = truncated = False
    while not (terminated or truncated):
        action = agent.act(list_facts(cell), ACTIONS)
        cell, reward, terminated, truncated, _ = environment.step(ACTIONS.index(action))
        agent.reward(reward)
    agent.end_episode(list_facts(cell), truncated=not terminated)
    return float(reward)


def main() -> None:
    environment = gymnasium.make("FrozenLake-v1")
    agent = ilp.Agent()
    for seed in range(2000):
        play_episode(agent, environment, seed)
    print(agent.policy)

    player = ilp.Agent(policy=agent.policy, learning=False)
    returns = [play_episode(player, environment, seed) for seed in range(2000, 2500)]
    print(f"% mean return {statistics.fmean(returns):.2f}")


if __name__ == "__main__":
    main()
