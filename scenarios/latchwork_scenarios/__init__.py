"""The scenario catalogue, the built-in subjects, and the plan that puts them together."""

from .catalogue import (
    BUILT_IN,
    BUILT_IN_EXAMPLES,
    EXAMPLES,
    NAIVE,
    Effort,
    plan_catalogue,
    plan_other_subjects,
    scenario_names,
)
from .client import omitted_groups
from .naive import NaiveSession

__all__ = [
    "BUILT_IN",
    "BUILT_IN_EXAMPLES",
    "EXAMPLES",
    "NAIVE",
    "Effort",
    "NaiveSession",
    "omitted_groups",
    "plan_catalogue",
    "plan_other_subjects",
    "scenario_names",
]
