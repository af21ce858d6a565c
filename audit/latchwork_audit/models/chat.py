"""The three chat policies, judged on ownership: who may write, and what a write must show."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

from ..calls import ANY, BLOCKED, DIGEST, Call, FrozenDict, InputError, Raised, show
from ..model import Model
from .chat_history import History, Pairs

WORDS = {"preview": "ACCEPTED", "complete": "COMMITTED", "fail": "FAILED"}
"""The callbacks, each with the result that it has when its request may write."""
_WROTE = {"ACCEPTED": True, "COMMITTED": True, "FAILED": True, "STALE": False, "QUEUED": False}
_NO_HISTORY = History()


class State(NamedTuple):
    live: tuple[tuple[Any, Any], ...] = ()
    """The ticket and the question of each live request, oldest first."""
    preview: Any = None
    loading: bool | None = None
    """Like the preview, None while it may be anything."""
    history: History = _NO_HISTORY
    ended: Any = ()
    """Recent tickets, each with the call that spent or revoked it. For explanations alone."""


_NEW = State()
_state: Callable[[tuple[Any, ...]], State] = partial(tuple.__new__, State)  # twice as fast


class Chat(Model):
    operations: ClassVar = {
        **dict.fromkeys(["begin", "preview", "complete"], (2,)),
        **dict.fromkeys(["fail", "context", "is_live", "load"], (1,)),
        **dict.fromkeys(["cancel", "clear", "snapshot"], (0,)),
    }
    implied: ClassVar = {"begin": "STARTED"}
    begin_revokes = False
    commit_revokes = False
    queues = False
    remembered = 4
    """How many ended requests to keep, so that a long trace needs no more memory."""

    def init(self) -> Any:
        return _NEW

    def step(self, state: State, call: Call) -> tuple[Any, Any]:
        op = call.op
        if op in WORDS:
            live, _, _, history, ended = state
            ticket = call.args[0]
            place = 0 if live and live[0][0] == ticket else self.place_of(state, ticket)
            word = WORDS[op]
            if place is None:
                word = "STALE"
            elif place and self.queues and op != "fail":
                word = "QUEUED"
            elif op == "preview":
                state = _state((live, call.args[1], None, history, ended))
            else:
                state = self._spend(state, place, call)
            return state, word if call.result == word else self.expect(word, call)
        if op == "begin":
            return self._begin(state, call)
        if op == "snapshot":
            return self._snapshot(state, call)
        if op == "context":
            return state, self._context(state, call)
        if op == "is_live":
            return state, self.place_of(state, call.args[0]) is not None
        history = _NO_HISTORY if op == "clear" else state.history
        if op == "load":
            history = History.seen(_pairs(call.args[0], call))
        return State((), None, None, history, self._end(state, state.live, call)), ANY

    def place_of(self, state: State, ticket: Any) -> int | None:
        for place, request in enumerate(state.live):
            if request[0] == ticket:
                return place
        return None

    def ticket_of(self, begin: Call) -> Any:
        """The ticket that a `begin` gave, or None if it refused."""
        result = begin.result
        word = result.upper() if type(result) is str else result
        if word == "STARTED" or word is True:
            return begin.args[0]
        return None if word == "DUPLICATE" or word is False or type(word) is Raised else result

    def expect(self, word: str, call: Call) -> Any:
        """A logged result need only agree with the table's word on whether the callback wrote."""
        if type(call.result) is Raised:
            return word if _WROTE[word] else call.result
        return word if _wrote(call) is (not _WROTE[word]) else call.result

    def _begin(self, state: State, call: Call) -> tuple[State, Any]:
        ticket = self.ticket_of(call)
        if ticket is None:
            return state, call.result
        live, ended = state.live, state.ended
        if live and self.begin_revokes:
            live, ended = (), self._end(state, live, call)
        elif live:
            live = tuple(request for request in live if request[0] != ticket)
        live = (*live, (ticket, call.args[1]))
        return _state((live, None, None, state.history.maybe_trimmed(), ended)), call.result

    def _spend(self, state: State, place: int, call: Call) -> State:
        live, history = state.live, state.history
        leaving, staying = live[place : place + 1], live[:place] + live[place + 1 :]
        if call.op == "complete":
            history = history.plus((live[place][1], call.args[1]))
            if self.commit_revokes:
                leaving, staying = live, ()
        return _state((staying, None, None, history, self._end(state, leaving, call)))

    def _end(self, state: State, requests: Any, call: Call) -> Any:
        ended = state.ended
        for ticket, _ in requests:
            ended = (*ended[1 - self.remembered :], (ticket, call))
        return ended

    def _context(self, state: State, call: Call) -> Any:
        place = self.place_of(state, call.args[0])
        if place is None:
            return None
        if place and self.queues:
            return BLOCKED
        shown = call.result
        fits = type(shown) is tuple and state.history.could_be(shown, trimmable=True)
        return shown if fits else state.history.pairs

    def _snapshot(self, state: State, call: Call) -> tuple[State, Any]:
        """What was shown becomes the state, so that a replay can go on past a wrong one."""
        shown = call.result
        if shown is ANY or type(shown) is Raised:
            return state, ANY
        try:
            preview, loading, pairs = shown["preview"], shown["loading"], shown["history"]
        except (KeyError, TypeError):
            raise InputError(
                f"{call.place}: a snapshot's result must have preview, loading and history"
            ) from None
        history = state.history
        if history.trimmable or pairs != history.pairs:
            history = History.seen(_pairs(pairs, call))
        after = State(state.live, preview, loading, history, state.ended)
        wrong = self.differences(state, call)
        return after, FrozenDict({**shown, **wrong}) if wrong else shown

    def differences(self, state: State, snapshot: Call) -> dict[str, Any]:
        """The fields that a snapshot has wrong, each with the value that it should have."""
        shown, wrong = snapshot.result, {}
        if state.preview is not None and shown["preview"] != state.preview:
            wrong["preview"] = state.preview
        if state.loading is not None and shown["loading"] != state.loading:
            wrong["loading"] = state.loading
        if not state.history.could_be(shown["history"]):
            wrong["history"] = state.history.pairs
        return wrong

    def read_only(self, call: Call) -> bool:
        return call.op in ("context", "is_live")

    def observes(self, call: Call) -> bool:
        return call.op == "snapshot" or (call.op in WORDS and _wrote(call) is not None)

    def describe(self, state: State) -> Any:
        return {"live": [ticket for ticket, _ in state.live], "history": state.history.pairs[-2:]}

    def ended_by(self, state: State, ticket: Any) -> Call | None:
        return dict(state.ended).get(ticket)

    def explain(
        self, state: State, call: Call, previous: Call | None
    ) -> tuple[str, Sequence[Call]]:
        if type(call.result) is Raised:
            return "", ()
        if call.op in WORDS:
            live = f"request {show(call.args[0])} is live, and its {call.op} has the wrong result"
            return self._stale_write(state, call) or (live, ())
        if call.op != "snapshot":
            return "", ()
        wrong = "; ".join(
            f"{field} is {show(call.result[field])} and should be {show(value)}"
            for field, value in self.differences(state, call).items()
        )
        if previous and previous.op in WORDS and (stale := self._stale_write(state, previous)):
            return f"{stale[0]}; {wrong}", [*stale[1], previous]
        return wrong, ()

    def _stale_write(self, state: State, callback: Call) -> tuple[str, list[Call]] | None:
        ticket = callback.args[0]
        cause = self.ended_by(state, ticket)
        if cause is callback or self.place_of(state, ticket) is not None:
            return None
        if cause is None:
            return f"stale write: request {show(ticket)} ended long ago or never began here", []
        return f"stale write: request {show(ticket)} ended at {cause.place} ({cause.op})", [cause]


class LatestWins(Chat):
    begin_revokes = True


class FirstCommitWins(Chat):
    commit_revokes = True


class Serial(Chat):
    queues = True


def _wrote(callback: Call) -> bool | None:
    """Whether a callback's result says that it wrote. None if it does not say."""
    result = callback.result
    if type(result) is not str or result.startswith(DIGEST):
        return result if type(result) is bool else None
    if result.upper() not in _WROTE:
        raise InputError(
            f"{callback.place}: unknown result {show(result)}; use {', '.join(_WROTE)}, "
            "true, false or null"
        )
    return _WROTE[result.upper()]


def _pairs(history: Any, call: Call) -> Pairs:
    if type(history) is not tuple or any(type(p) is not tuple or len(p) != 2 for p in history):
        raise InputError(f"{call.place}: a history must be a list of [question, answer] pairs")
    return history
