"""The group `client`: the streaming client's own logic, explored on virtual time."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from latchwork.evidence import Case
from latchwork.kit.plan import Planned, hung_case
from latchwork.kit.subject import Role

ATTEMPTS = 2
PAUSE = 0.1
"""Seconds between the halves of an answer."""
ASYNC_CLIENT = Role("async-client", {"name": "client", "attempts": ATTEMPTS, "after_cancel": 0})
# Another thread's cancel may come just after the client has looked for one.
BLOCKING_CLIENT = Role("client", {"name": "client", "attempts": ATTEMPTS, "after_cancel": 1})
_EXTRA = ("httpcore2", "httpx2", "pydantic_settings", "yaml")
_QUICK = [(ASYNC_CLIENT, 12)]
"""Each client with its limit on schedules. These few reach both ends of each race."""
_DEEP = [(ASYNC_CLIENT, 5_000), (BLOCKING_CLIENT, 500)]


class Reply(NamedTuple):
    """The server's part in one attempt. A 200 sends half of the answer, and pauses."""

    status: int = 200
    breaks: bool = False
    """Whether the connection is then reset, in place of the rest."""


class ClientRace(NamedTuple):
    name: str
    replies: Mapping[str, Sequence[Reply]]
    """For each call, by attempt. The last one is repeated."""
    cancel: bool = False
    """Whether A is cancelled."""
    gap: float = 20

    def run(self, role: Role, schedules: int, seed: int) -> Case:
        from .client_calls import explore_calls  # It needs the chat extra.

        return explore_calls(self, role, schedules, seed)


RACES = [
    ClientRace("client-timeout-last-chunk", {"A": [Reply()]}, gap=1.5 * PAUSE),
    ClientRace("client-cancel-retry", {"A": [Reply(503)]}, cancel=True),
    ClientRace("client-cancel-completion", {"A": [Reply()]}, cancel=True),
    ClientRace("client-two-calls", {"A": [Reply(503), Reply()], "B": [Reply()]}),
    ClientRace("client-two-failures", {"A": [Reply(503)], "B": [Reply(breaks=True)]}),
]


def plan_client(seed: int, deep: bool) -> Iterator[Planned]:
    for role, schedules in _DEEP if deep else _QUICK:
        for race in RACES:
            run = partial(race.run, role, schedules, seed)
            give_up = partial(hung_case, role, race.name, "explored")
            yield Planned(race.name, role.name, run, "pass", "client", give_up)


def omitted_groups() -> dict[str, str]:
    """The groups that this installation cannot run, each with the reason."""
    if all(map(find_spec, _EXTRA)):
        return {}
    return {"client": "it needs the chat extra: pip install 'latchwork[chat]'"}
