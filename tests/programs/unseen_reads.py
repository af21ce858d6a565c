"""What the interpreter reads by itself costs a proof only where that read races."""

import abc
import asyncio
import collections
import contextlib
from unittest import mock

from .common import Box, together


def _sized():
    class Sized:
        def __len__(self):
            return 1

    return Sized


def special_method_replaced_between_two_uses_sampled():
    cls = _sized()
    sized = cls()
    together(lambda: setattr(cls, "__len__", lambda _: 2), lambda: len(sized) + len(sized))


def special_method_replaced_under_a_lock_ok():
    cls, box = _sized(), Box()
    sized = cls()

    def replace():
        with box.lock:
            cls.__len__ = lambda _: 2

    def use():
        with box.lock:
            assert len(sized) == len(sized)

    together(replace, use)


def magic_mock_that_one_thread_uses_ok():
    box, double = Box(), mock.MagicMock()

    def use():
        with double:
            box.add_locked()

    together(use, box.add_locked)
    assert box.value == 2


def registering_before_the_threads_ok():
    class Shape(abc.ABC):  # noqa: B024
        pass

    def check():
        assert isinstance(Box(), Shape)

    together(lambda: Shape.register(Box))
    together(check, check)


def defaults_replaced_while_threads_run_sampled():
    def size(unit=1):
        return unit

    together(lambda: setattr(size, "__defaults__", (2,)), size)


OLD_MOCK = mock.MagicMock()


def magic_mock_older_than_the_search_ok():
    box = Box()
    together(box.add_locked, box.add_locked)
    with OLD_MOCK():
        OLD_MOCK.assert_called_once_with()


def functions_made_while_a_thread_runs_ok():
    def make():
        collections.namedtuple("Pair", "left right", defaults=[0])
        mock.create_autospec(lambda size=1, *, unit=2: None)

    together(make, Box().add_locked)


def one_exception_raised_in_many_threads_ok():
    error = ValueError()

    def raise_it():
        for _ in range(4):
            with contextlib.suppress(ValueError):
                raise error

    together(raise_it, raise_it, raise_it)


def last_cause_wins_bug():
    error = ValueError()

    def raise_from(cause):
        with contextlib.suppress(ValueError):
            raise error from cause

    together(lambda: raise_from(KeyError()), lambda: raise_from(None))
    assert error.__cause__ is None


def async_generator_driven_by_two_loops_bug():
    async def items():
        await asyncio.sleep(0)
        yield

    async def consume(source):
        async for _ in source:
            pass

    source = items()
    together(*[lambda: asyncio.run(consume(source))] * 2)


def shared_exception_is_raised_and_shown_ok():
    error = ValueError()

    def raise_and_show():
        for _ in range(3):
            try:
                raise error
            except ValueError as caught:
                repr(caught)

    together(raise_and_show, raise_and_show, raise_and_show)
