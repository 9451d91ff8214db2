"""Learns short, readable logic rules from facts, tables and episodes, and applies them."""

from typing import TYPE_CHECKING

from ._ilp import Agent, Error, Theory, learn

if TYPE_CHECKING:
    from .sklearn import RuleClassifier as RuleClassifier

__all__ = ["Agent", "Error", "Theory", "learn"]


def __getattr__(name: str) -> object:
    """Only the classifier needs pandas and scikit-learn, so it is imported on first access."""
    if name != "RuleClassifier":
        raise AttributeError(f"module 'ilp' has no attribute {name!r}")
    from .sklearn import RuleClassifier

    return RuleClassifier
