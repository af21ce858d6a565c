"""The scenario catalogue, the built-in subjects, and the plan that puts them together."""

from .catalogue import BUILT_IN, EXAMPLES, NAIVE, Effort, plan_catalogue, scenario_names
from .naive import NaiveSession

__all__ = [
    "BUILT_IN",
    "EXAMPLES",
    "NAIVE",
    "Effort",
    "NaiveSession",
    "plan_catalogue",
    "scenario_names",
]
