import inspect
import pickle
import re
import subprocess
import sys
from pathlib import Path

import ilp
import pytest

GAMES = Path(__file__).parents[2] / "kb" / "games"


def run_example(name):
    return subprocess.run([sys.executable, GAMES / name], capture_output=True, text=True, check=True).stdout


def test_blocks_policy_transfers_to_ten_times_the_size():
    output = run_example("blocks_world.py")
    solved_count, step_count = map(int, re.search(r"solved (\d+) of 20 .* in (\d+) steps", output).groups())
    assert solved_count == 20
    assert step_count < 240, output
    assert int(re.search(r"(\d+) literals", output)[1]) <= 30, output


def test_frozen_lake_policy_is_nearly_optimal():
    output = run_example("frozen_lake.py")
    assert float(re.search(r"mean return (\S+)", output)[1]) >= 0.65, output


def pull_levers(agent, episode_count):
    choices = []
    for _ in range(episode_count):
        choices.append(agent.act([("ready",)], ["red", "green", "blue"]))
        agent.reward({"red": 1, "green": 5, "blue": 2}[choices[-1]])
        agent.end_episode()
    return choices


def test_saved_and_pickled_agents_keep_experience_background_and_comments(tmp_path):
    (tmp_path / "background.pl").write_text("avoid(blue).")
    agent = ilp.Agent(tmp_path / "background.pl", policy=ilp.Theory("% Mine.\n0.5 :: rest."))
    [first_choice] = pull_levers(agent, 1)
    agent.save(tmp_path / "agent")
    for restored in [ilp.Agent.load(tmp_path / "agent"), pickle.loads(pickle.dumps(agent))]:
        assert "blue" not in [first_choice, *pull_levers(restored, 20)]
        assert [clause.split(" :: ")[1] for clause in restored.policy.clauses] == ["green.", "rest."]
        assert "% Mine.\n0.5 :: rest." in str(restored.policy)
    with pytest.raises(ilp.Error, match="will not be overwritten"):
        agent.save(tmp_path / "background.pl")
    with pytest.raises(ilp.Error, match="is not a saved agent"):
        ilp.Agent.load(tmp_path / "background.pl")


def test_demonstrations_give_a_policy_that_explains_its_choice():
    agent = ilp.Agent()
    for number in range(6):
        cups = [f"cup{number}{index}" for index in range(3)]
        agent.demonstrate([("dirty", cups[0])], [("wash", cup) for cup in cups], ("wash", cups[0]))
        agent.end_episode()
    explanation = agent.explain([("dirty", "mug")], ["wash pan", "wash mug"])
    assert explanation.startswith("wash(mug) is preferred among 2 admissible actions")
    assert "dirty(mug)  [fact]" in explanation
    with pytest.raises(ilp.Error, match="is not admissible"):
        agent.demonstrate([], ["wait"], "run")


def test_empty_policy_reads_back():
    assert ilp.Theory(str(ilp.Agent().policy)).clauses == []
    assert list(inspect.signature(ilp.Agent().end_episode).parameters) == ["facts", "truncated"]
