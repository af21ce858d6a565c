"""More orders of late callbacks, and ids that come back."""

from latchwork.kit import Chat, scenario


@scenario
def cancel_begin_late_preview(chat: Chat) -> None:
    a = chat.begin("A")
    chat.cancel()
    b = chat.begin("B")
    b.preview()
    a.preview()
    b.complete()


@scenario
def cancel_begin_late_complete(chat: Chat) -> None:
    a = chat.begin("A")
    chat.cancel()
    b = chat.begin("B")
    b.preview()
    a.complete()
    b.complete()


@scenario
def cancel_begin_late_error(chat: Chat) -> None:
    a = chat.begin("A")
    chat.cancel()
    b = chat.begin("B")
    b.preview()
    a.fail()
    b.complete()


@scenario
def preview_after_cancel(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    chat.cancel()
    a.preview("late-A")


@scenario
def preview_after_clear(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    chat.clear()
    a.preview("late-A")


@scenario
def preview_after_complete(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    a.complete()
    a.preview("late-A")


@scenario
def preview_after_error(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    a.fail()
    a.preview("late-A")


@scenario
def error_after_complete(chat: Chat) -> None:
    a = chat.begin("A")
    a.complete()
    a.fail()
    b = chat.begin("B")
    b.preview()
    a.fail()
    b.complete()


@scenario
def complete_after_error(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    a.fail()
    a.complete()


@scenario
def new_fails_old_succeeds(chat: Chat) -> None:
    a = chat.begin("A")
    b = chat.begin("B")
    b.fail()
    a.complete()


@scenario
def three_overlapping(chat: Chat) -> None:
    a = chat.begin("A")
    b = chat.begin("B")
    c = chat.begin("C")
    c.preview()
    a.preview()
    b.complete()
    a.fail()
    c.complete()


@scenario
def clear_empties_history(chat: Chat) -> None:
    a = chat.begin("A")
    a.complete()
    b = chat.begin("B")
    b.preview()
    chat.clear()
    c = chat.begin("C")
    c.complete()


@scenario
def retry_with_same_id(chat: Chat) -> None:
    """A session may refuse the retry. If it takes it, the first attempt stays stale."""
    a = chat.begin("A")
    chat.cancel()
    b = chat.begin("B", id="A")
    b.preview()
    a.preview()
    a.complete()
    b.complete()


@scenario
def reused_id(chat: Chat) -> None:
    """The id comes back after it has left a window of 8."""
    a = chat.begin("A")
    chat.cancel()
    chat.turns(8)
    b = chat.begin("B", id="A")
    b.preview()
    a.preview()
    a.complete()
    a.fail()
    b.complete()
