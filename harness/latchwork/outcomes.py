"""The exceptions by which test tools steer a test. None of them says that a schedule failed.

They go by name, so that none of the tools has to be loaded.
"""

_DISCARDS = {
    "builtins.Skipped",  # pytest's, which hides its module
    "unittest.case.SkipTest",
    "hypothesis.errors.UnsatisfiedAssumption",
}
_ENDS = {
    "_pytest.outcomes.XFailed",
    "_pytest.outcomes.Exit",
    "hypothesis.errors.StopTest",
    "hypothesis.errors.HypothesisException",
}


def _names(error: BaseException | None) -> set[str]:
    return {f"{cls.__module__}.{cls.__name__}" for cls in type(error).__mro__}


def discards(error: BaseException | None) -> bool:
    """Whether it means that this run of the test does not count."""
    return not _DISCARDS.isdisjoint(_names(error))


def steers(error: BaseException | None) -> bool:
    return discards(error) or not _ENDS.isdisjoint(_names(error))
