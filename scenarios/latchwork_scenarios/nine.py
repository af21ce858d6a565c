"""The nine named scenarios."""

from latchwork.kit import Chat, scenario


@scenario
def normal(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    a.complete()


@scenario
def cancel_then_late_complete(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    chat.cancel()
    a.complete()


@scenario
def clear_then_late_complete(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    chat.clear()
    a.complete()


@scenario
def supersede_old_first(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    b = chat.begin("B")
    b.preview()
    a.complete()
    b.complete()


@scenario
def supersede_new_first(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    b = chat.begin("B")
    b.preview()
    b.complete()
    a.complete()


@scenario
def late_preview(chat: Chat) -> None:
    a = chat.begin("A")
    b = chat.begin("B")
    b.preview()
    a.preview()
    a.complete()
    b.complete()


@scenario
def double_complete(chat: Chat) -> None:
    a = chat.begin("A")
    a.preview()
    a.complete()
    a.complete()


@scenario
def truncation(chat: Chat) -> None:
    """The stream ends early, and half an answer is not committed."""
    a = chat.begin("A")
    a.preview()
    a.fail()


@scenario
def late_error(chat: Chat) -> None:
    a = chat.begin("A")
    b = chat.begin("B")
    b.preview()
    a.fail()
    b.complete()
