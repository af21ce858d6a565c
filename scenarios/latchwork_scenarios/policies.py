"""The orders in which the three policies differ."""

from latchwork.kit import Chat, scenario


@scenario
def policy_context_after_commit(chat: Chat) -> None:
    """Under every policy, B's context includes an answer committed before B began."""
    a = chat.begin("A")
    a.complete()
    b = chat.begin("B")
    b.context()
    b.complete()


@scenario
def policy_context_overlapping(chat: Chat) -> None:
    """Only under `serial` does B's context include A's answer."""
    a = chat.begin("A")
    a.context()
    b = chat.begin("B")
    a.complete()
    b.context()
    b.complete()


@scenario
def policy_late_arrival(chat: Chat) -> None:
    """A is refused, or B waits. The retry C takes fresh history."""
    a = chat.begin("A")
    b = chat.begin("B")
    b.complete()
    a.complete()
    b.fail()
    c = chat.begin("C")
    c.context()
    c.complete()


@scenario
def policy_new_fails(chat: Chat) -> None:
    """A stays revoked under `latest-wins`, and commits under the other two."""
    a = chat.begin("A")
    b = chat.begin("B")
    b.fail()
    a.context()
    a.complete()
