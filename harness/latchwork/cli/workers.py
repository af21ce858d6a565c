"""The options that spread a command's work over processes."""

from collections.abc import Callable
from typing import TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., None])


def worker_options(command: Command) -> Command:
    workers = click.option(
        "--workers",
        type=click.IntRange(1),
        default=1,
        show_default=True,
        metavar="N",
        help="How many processes share the work.",
    )
    cluster = click.option(
        "--cluster", metavar="ADDRESS", help="Share the work among this Dask scheduler's workers."
    )
    return workers(cluster(command))
