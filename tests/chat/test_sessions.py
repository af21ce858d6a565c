import copy
import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from latchwork_chat import Result, SerialSession, Ticket, TicketedSession, VersionedSession


@pytest.fixture(params=[TicketedSession, VersionedSession, SerialSession])
def policy(request):
    return request.param


def state(preview="", loading=False, history=()):
    return {"preview": preview, "loading": loading, "history": [list(pair) for pair in history]}


def assert_stale(session, ticket):
    before = session.snapshot()
    assert session.preview(ticket, "late") == "STALE"
    assert session.complete(ticket, "late") == "STALE"
    assert session.fail(ticket) == "STALE"
    assert session.context(ticket) is None
    assert not session.is_live(ticket)
    assert session.snapshot() == before


def commit(session, name):
    ticket = session.begin(name, f"q{name}")
    assert session.complete(ticket, f"a{name}") == "COMMITTED"
    return ticket


def test_a_request_previews_then_commits(policy):
    session = policy()
    ticket = session.begin("A", "qA")
    assert session.snapshot() == state(loading=True)
    assert session.context(ticket) == []
    assert session.preview(ticket, "a") == "ACCEPTED"
    assert session.snapshot() == state("a", True)
    assert session.complete(ticket, "aA") == "COMMITTED"
    assert session.snapshot() == state(history=[("qA", "aA")])
    assert_stale(session, ticket)


@pytest.mark.parametrize(
    ("end", "word", "history"),
    [
        (lambda session, ticket: session.fail(ticket), "FAILED", [("q0", "a0")]),
        (lambda session, ticket: session.cancel(), "INVALIDATED", [("q0", "a0")]),
        (lambda session, ticket: session.clear(), "INVALIDATED", []),
    ],
)
def test_an_ended_request_is_stale(policy, end, word, history):
    session = policy()
    commit(session, "0")
    ticket = session.begin("A", "qA")
    session.preview(ticket, "a")
    assert str(end(session, ticket)) == word
    assert session.snapshot() == state(history=history)
    assert_stale(session, ticket)


def test_only_the_very_ticket_counts(policy):
    session = policy()
    ticket = session.begin("A", "qA")
    for impostor in (policy().begin("A", "qA"), copy.copy(ticket), None, "A"):
        assert_stale(session, impostor)
    with pytest.raises(TypeError, match="only a session"):
        Ticket(session, ticket.epoch, "A", "qA")
    with pytest.raises(dataclasses.FrozenInstanceError):
        ticket.question = "another"
    assert session.is_live(ticket)


def test_an_id_is_refused_until_it_leaves_the_window(policy):
    session = policy()
    old = commit(session, "A")
    for number in range(7):
        commit(session, str(number))
    session.clear()
    assert Result.of_begin(session.begin("A", "another")) == "DUPLICATE"
    assert session.snapshot() == state()
    commit(session, "7")
    assert Result.of_begin(session.begin("A", "qA")) == "STARTED"
    assert_stale(session, old)


@pytest.mark.parametrize(
    ("settings", "kept"), [({}, 8), ({"history_limit": 2}, 2), ({"history_limit": 0}, 0)]
)
def test_history_keeps_the_last_pairs(policy, settings, kept):
    session = policy(**settings)
    for number in range(10):
        commit(session, str(number))
    assert session.snapshot() == state(history=[(f"q{n}", f"a{n}") for n in range(10 - kept, 10)])


def test_bad_arguments_are_named(policy):
    with pytest.raises(ValueError, match="request_id"):
        policy().begin("", "q")
    with pytest.raises(ValueError, match="id_window"):
        policy(id_window=-1)


def test_a_snapshot_is_a_copy(policy):
    session = policy()
    commit(session, "A")
    session.snapshot()["history"][0][1] = "changed"
    assert session.snapshot() == state(history=[("qA", "aA")])


def test_latest_wins_keeps_a_revoked_even_if_b_fails():
    session = TicketedSession()
    a = session.begin("A", "qA")
    session.preview(a, "a")
    b = session.begin("B", "qB")
    assert session.snapshot() == state(loading=True)
    assert_stale(session, a)
    session.fail(b)
    assert_stale(session, a)


def test_first_commit_wins_and_a_retry_takes_fresh_history():
    session = VersionedSession()
    a, b = session.begin("A", "qA"), session.begin("B", "qB")
    assert session.complete(b, "aB") == "COMMITTED"
    assert_stale(session, a)
    assert session.context(session.begin("A2", "qA")) == [["qB", "aB"]]


def test_first_commit_wins_empties_only_the_failed_requests_preview():
    session = VersionedSession()
    a, b, c = (session.begin(name, f"q{name}") for name in "ABC")
    session.preview(b, "b")
    session.fail(c)
    assert session.snapshot() == state("b", True)
    session.fail(b)
    assert session.snapshot() == state("", True)
    assert session.complete(a, "aA") == "COMMITTED"


def test_serial_lets_only_the_first_in_the_queue_write():
    session = SerialSession()
    a = session.begin("A", "qA")
    session.preview(a, "a")
    b, c = session.begin("B", "qB"), session.begin("C", "qC")
    assert (session.preview(b, "b"), session.complete(b, "aB")) == ("QUEUED", "QUEUED")
    assert session.fail(b) == "FAILED"
    assert session.snapshot() == state("a", True)
    session.complete(a, "aA")
    assert session.snapshot() == state("", True, [("qA", "aA")])
    assert session.complete(c, "aC") == "COMMITTED"


@pytest.mark.parametrize(
    ("release", "context"),
    [
        (lambda session, a, b: session.complete(a, "aA"), [["qA", "aA"]]),
        (lambda session, a, b: session.fail(a), []),
        (lambda session, a, b: session.fail(b), None),
        (lambda session, a, b: session.cancel(), None),
        (lambda session, a, b: session.clear(), None),
    ],
)
def test_serial_context_waits_for_its_turn(release, context):
    session = SerialSession()
    a, b = session.begin("A", "qA"), session.begin("B", "qB")
    waiting, wait = threading.Event(), session._queue_moved.wait
    session._queue_moved.wait = lambda: (waiting.set(), wait(10) or pytest.fail("never woken"))
    with ThreadPoolExecutor() as pool:
        result = pool.submit(session.context, b)
        assert waiting.wait(10)
        release(session, a, b)
        assert result.result() == context
