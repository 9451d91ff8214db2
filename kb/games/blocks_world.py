"""Learns from rewards to put one block on another among 3 to 5, and then does it among 50.

python kb/games/blocks_world.py
"""

import random

import ilp

Atom = tuple[str, ...]


class BlocksWorld:
    """The only reward is 1, when the two blocks of `goal` are stacked."""

    def __init__(self, block_count: int, rng: random.Random) -> None:
        blocks = [f"b{number}" for number in rng.sample(range(1000), block_count)]
        self.supports: dict[str, str] = {}
        for index, block in enumerate(blocks):
            self.supports[block] = blocks[index - 1] if index and rng.random() < 0.8 else "table"
        pairs = [
            (upper, lower)
            for upper in blocks
            for lower in blocks
            if lower not in (upper, self.supports[upper])
        ]
        self.goal = rng.choice(pairs)

    def list_facts(self) -> list[Atom]:
        return [("goal", *self.goal), *(("on", block, support) for block, support in self.supports.items())]

    def list_actions(self) -> list[Atom]:
        clear = [block for block in self.supports if block not in self.supports.values()]
        actions: list[Atom] = [("unstack", block) for block in clear if self.supports[block] != "table"]
        return actions + [("stack", upper, lower) for upper in clear for lower in clear if upper != lower]

    def apply_action(self, action: Atom) -> bool:
        """Returns whether the goal holds."""
        self.supports[action[1]] = action[2] if action[0] == "stack" else "table"
        return self.supports[self.goal[0]] == self.goal[1]


def play_episode(agent: ilp.Agent, world: BlocksWorld, max_step_count: int) -> int | None:
    """Returns the number of steps to the goal, or None if it is not reached."""
    for step_count in range(1, max_step_count + 1):
        is_solved = world.apply_action(agent.act(world.list_facts(), world.list_actions()))
        agent.reward(float(is_solved))
        if is_solved:
            agent.end_episode()
            return step_count
    agent.end_episode(world.list_facts(), truncated=True)
    return None


def main() -> None:
    rng = random.Random(0)
    agent = ilp.Agent()
    for _ in range(300):
        play_episode(agent, BlocksWorld(rng.randint(3, 5), rng), 30)
    print(agent.policy)

    player = ilp.Agent(policy=agent.policy, learning=False)
    step_counts = [play_episode(player, BlocksWorld(50, rng), 50) for _ in range(20)]
    solved = [count for count in step_counts if count is not None]
    print(f"% solved {len(solved)} of 20 problems with 50 blocks, in {sum(solved)} steps")


if __name__ == "__main__":
    main()
