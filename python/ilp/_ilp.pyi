from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypeVar

_Input: TypeAlias = str | PathLike[str] | dict[str, Any]
_Atom: TypeAlias = Sequence[str | float]
_Action = TypeVar("_Action", bound=str | _Atom)

class Error(Exception):
    """Invalid input, or a failed operation."""

def learn(*inputs: _Input, **settings: object) -> Theory:
    """Learns from paths and URLs, or one dict of data frames. `settings` are the flags of `ilp learn`."""

def learn_weighted(
    frames: dict[str, Any], sample_weights: list[float], class_weights: list[float], /, **settings: object
) -> Theory:
    """Internal to `RuleClassifier`. The first frame is the target table, with two positive weights per row."""

class Theory:
    """A theory. `str` gives its text, which is the whole model."""

    def __init__(self, text: str) -> None: ...
    @property
    def clauses(self) -> list[str]: ...
    @property
    def classes(self) -> list[str]: ...
    @property
    def has_self_join(self) -> bool:
        """Whether a rule reads other rows of the target table than the one that it classifies."""
    def predict(self, *inputs: _Input) -> list[tuple[str, str | None, float, int | None]]:
        """For each row or example: its key, class and confidence, and the deciding clause's index."""
    def probabilities(self, *inputs: _Input) -> list[list[float]]:
        """For each row, the probability of each of `classes`."""
    def evaluate(self, *inputs: _Input) -> dict[str, Any]:
        """The metrics of `ilp eval --json`."""
    def explain(self, example: str | int, *inputs: _Input) -> str:
        """Why an atom holds or not, or why the row with this key has its class."""
    def export(self, to: Literal["prolog", "asp", "sql", "json"], *inputs: _Input) -> str:
        """Translates the theory for another tool."""
    def report(self, *inputs: _Input) -> str:
        """The HTML page of `ilp report`."""
    def rank(
        self, facts: Iterable[_Atom], admissible: Sequence[str | _Atom], *inputs: _Input
    ) -> list[dict[str, Any]]:
        """The ranking of `ilp act`."""

class Agent:
    """Follows its policy, explores, and learns from rewards and demonstrations between episodes."""

    def __init__(
        self, *inputs: _Input, policy: Theory | None = None, learning: bool = True, **settings: object
    ) -> None: ...
    def act(self, facts: Iterable[_Atom], admissible: Sequence[_Action]) -> _Action: ...
    def reward(self, reward: float) -> None: ...
    def demonstrate(self, facts: Iterable[_Atom], admissible: Sequence[_Action], action: _Action) -> None:
        """Records that a teacher took `action`. Other admissible actions may be as good."""
    def end_episode(self, facts: Iterable[_Atom] | None = None, truncated: bool = False) -> bool:
        """`truncated` says that a step limit ended it, in the state `facts`. Returns whether the policy changed."""
    @property
    def policy(self) -> Theory:
        """The policy for all finished episodes. It is relearned if there are new ones."""
    def explain(self, facts: Iterable[_Atom], admissible: Sequence[str | _Atom]) -> str:
        """Why the policy prefers an action in this state."""
    def save(self, path: str | PathLike[str]) -> None:
        """Writes the policy, the experience, the settings and the paths of the inputs."""
    @staticmethod
    def load(path: str | PathLike[str]) -> Agent:
        """Restores an agent that `save` wrote."""
