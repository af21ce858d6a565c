"""`latchwork run`: put subjects through scenarios, and write the evidence."""

import atexit
import gc
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path

import click
from hypothesis.configuration import set_hypothesis_home_dir

from latchwork.errors import WorkerError
from latchwork.evidence import Case, EvidenceError, Written, check_destination, write_run
from latchwork.kit.plan import Planned, plan_case, run_plan
from latchwork.kit.scripted import ChatScenario, scenarios_in
from latchwork.kit.subject import Subject, Unusable
from latchwork.parallel.ahead import ahead
from latchwork.report.text import printable
from latchwork_scenarios import (
    BUILT_IN,
    BUILT_IN_EXAMPLES,
    EXAMPLES,
    NAIVE,
    Effort,
    omitted_groups,
    plan_catalogue,
    plan_other_subjects,
    scenario_names,
)

from .run_output import print_results, with_progress
from .targets import UnusableInput, describe, load_file, load_target
from .workers import worker_options

# A policy may also be named by the built-in subject that has it.
_POLICIES = {name: subject for subject in BUILT_IN for name in (subject.policy, subject.name)}


@click.command("run", context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A new folder for the evidence.  [default: evidence/run-DATE-TIME]",
)
@click.option(
    "--subject",
    "targets",
    multiple=True,
    metavar="FILE.py:Class",
    help="Your own session, in place of the built-in ones; or module:Class. Can be repeated.",
)
@click.option(
    "--policy",
    type=click.Choice(list(_POLICIES), case_sensitive=False),
    metavar="NAME",
    help="What your session promises: latest-wins (the default), first-commit-wins or serial.",
)
@click.option("--strict", is_flag=True, help="Hold your session to the exact contract.")
@click.option(
    "--scenarios",
    "files",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE.py",
    help="Your own scenarios. Without --subject, only these are run. Can be repeated.",
)
@click.option(
    "--generate",
    type=click.IntRange(min=1),
    show_default=f"{BUILT_IN_EXAMPLES}, or {EXAMPLES} with --subject",
    metavar="N",
    help="How many sequences of calls to generate for each subject.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**53),
    default=0,
    show_default=True,
    metavar="S",
    help="The seed of every search.",
)
@click.option(
    "--deep", is_flag=True, help="Also search races of three calls, and the client in depth."
)
@worker_options
def command(
    out: Path | None,
    targets: Sequence[str],
    policy: str | None,
    strict: bool,
    files: Sequence[Path],
    generate: int | None,
    seed: int,
    deep: bool,
    workers: int,
    cluster: str | None,
) -> None:
    """Force and search the interleavings of chat sessions, and write the evidence.

    Exits 0 if every real subject passes and the controls are caught where they should be,
    1 if not, and 2 if the input is unusable.

    \b
    Examples:
      latchwork run --out evidence/my-run
      latchwork run --out evidence/mine --subject app/session.py:ChatSession
    """
    _spare_the_collector(click.get_current_context())
    out = out or Path("evidence", f"run-{datetime.now():%Y%m%d-%H%M%S}")
    if generate is None:
        generate = EXAMPLES if targets else BUILT_IN_EXAMPLES
    effort = Effort(generate, seed, deep)
    if policy and not (targets or files):
        raise UnusableInput("--policy needs --subject: each built-in subject has its own policy")
    try:
        check_destination(out)
        built_in = _POLICIES[policy or "latest-wins"]
        own = list(_own_subjects(targets, built_in.policy, strict))
        subjects = [NAIVE, *(own or ([built_in] if files else BUILT_IN))]
        plan: list[Planned] = []
        if own or not files:
            plan += plan_catalogue(subjects, effort)
        omitted: dict[str, str] = {}
        if not (own or files):
            plan += plan_other_subjects(effort)
            omitted = omitted_groups()
        plan += _plan_own_scenarios(files, subjects)
        cases = _run(plan, workers, cluster)
        written = _write(out, plan, cases, own, omitted)
    except (EvidenceError, WorkerError) as error:
        raise UnusableInput(printable(str(error))) from error
    except Unusable as error:
        cause = f": {describe(error.__cause__)}" if error.__cause__ else ""
        raise UnusableInput(printable(f"{error}{cause}")) from error
    except KeyboardInterrupt:
        click.echo("Interrupted, with no verdict.", err=True)
        sys.exit(130)
    print_results(plan, cases, written, omitted)
    sys.exit(0 if all(map(Planned.is_met_by, plan, cases)) else 1)


def _spare_the_collector(context: click.Context) -> None:
    """Full collections of all that a run imports would take a tenth of its time."""
    context.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def _own_subjects(targets: Sequence[str], policy: str, strict: bool) -> Iterator[Subject]:
    """Each is named after its class, or in full where that name is taken."""
    names = {target: target.strip().rpartition(":")[2] for target in targets}
    uses = Counter([*names.values(), *(subject.name for subject in (NAIVE, *BUILT_IN))])
    for target, name in names.items():
        yield Subject(name if uses[name] == 1 else target, load_target(target), policy, strict)


def _plan_own_scenarios(files: Sequence[Path], subjects: Sequence[Subject]) -> Iterator[Planned]:
    taken = dict.fromkeys(scenario_names(), "the catalogue")
    for file in dict.fromkeys(files):
        scenarios = scenarios_in(load_file(file))
        if not scenarios:
            raise Unusable(f"{file} has no scenario: mark a function with latchwork.kit.scenario")
        for scenario in scenarios:
            if scenario.name in taken:
                owner = taken[scenario.name]
                raise Unusable(f"{file}: {owner} already has a scenario named {scenario.name}")
            taken[scenario.name] = str(file)
            if isinstance(scenario, ChatScenario):
                for subject in subjects:
                    yield plan_case(scenario, subject, None if subject.control else "pass")
            else:
                yield Planned(scenario.name, file.name, partial(scenario.run, file.name))


def _run(plan: Sequence[Planned], workers: int, cluster: str | None) -> list[Case]:
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [partial(_run_case, planned.run, scratch) for planned in plan]
        with ahead(jobs, [planned.subject for planned in plan], workers, cluster) as runs:
            plan = [planned._replace(run=run) for planned, run in zip(plan, runs, strict=True)]
            with closing(with_progress(plan)) as shown:
                return list(run_plan(shown))


def _run_case(run: Callable[[], Case], scratch: str) -> Case:
    set_hypothesis_home_dir(scratch)  # or it would leave a cache in the user's working directory
    try:
        return run()
    finally:
        set_hypothesis_home_dir(None)


def _write(
    out: Path,
    plan: Sequence[Planned],
    cases: Sequence[Case],
    own: Sequence[Subject],
    omitted: dict[str, str],
) -> Written:
    groups: dict[str, list[str]] = {}
    for subject, group in dict.fromkeys((planned.subject, planned.group) for planned in plan):
        if group:
            groups.setdefault(subject, []).append(group)
    return write_run(
        out,
        cases,
        groups=groups,
        omitted=omitted,
        expected={(planned.scenario, planned.subject): planned.expect for planned in plan},
        installed={subject.factory.__module__.partition(".")[0] for subject in own}
        - sys.stdlib_module_names,
    )
