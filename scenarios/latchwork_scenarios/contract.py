"""The seven checks of the exact contract, written for a history and an id window of 8."""

from latchwork.kit import Chat, scenario


@scenario
def contract_duplicate_id(chat: Chat) -> None:
    """An id among the last 8 is refused, with any question, also after `clear`."""
    a = chat.begin("A")
    chat.begin("B", id="A", question="question-A")
    chat.begin("C", id="A")
    a.complete()
    chat.clear()
    chat.begin("D", id="A")
    chat.turns(7)
    chat.begin("E", id="A")


@scenario
def contract_foreign_ticket(chat: Chat) -> None:
    """Another session's ticket is stale, even at the same epoch."""
    a = chat.begin("A")
    a.preview()
    x = chat.foreign("X", like="A")
    x.preview()
    x.complete()
    x.fail()
    a.complete()


@scenario
def contract_cancelled_ticket(chat: Chat) -> None:
    """A cancelled ticket is stale."""
    a = chat.begin("A")
    chat.cancel()
    a.preview()
    a.complete()
    a.fail()


@scenario
def contract_ten_requests(chat: Chat) -> None:
    """Ten requests in a row all commit."""
    chat.turns(10)


@scenario
def contract_history_limit(chat: Chat) -> None:
    """The history keeps the last 8 pairs, trimmed in whole pairs."""
    chat.turns(9)
    a = chat.begin("A")
    a.fail()
    b = chat.begin("B")
    b.complete()


@scenario
def contract_id_reuse(chat: Chat) -> None:
    """An id that has left the window can be used again, and its old ticket stays stale."""
    a = chat.begin("A")
    chat.cancel()
    chat.turns(8)
    b = chat.begin("B", id="A", question="question-A")
    a.preview()
    a.complete()
    a.fail()
    b.complete()


@scenario
def contract_empty_id(chat: Chat) -> None:
    """An empty id raises `ValueError`, and changes nothing."""
    a = chat.begin("A")
    a.preview()
    chat.begin("B", id="")
    a.complete()
