"""The `latchwork-fault-server` command."""

import threading
from contextlib import suppress

import click

from . import FAULTS, FaultServer

_FAULT_LIST = "\n".join(f"  {name:18}{fault.__doc__}" for name, fault in FAULTS.items())
_EXAMPLE = "latchwork-fault-server --port 8400 rate-limit cut"


@click.command(epilog=f"\b\nFaults:\n{_FAULT_LIST}\n\n\b\nExample:\n  {_EXAMPLE}")
@click.argument("script", nargs=-1, type=click.Choice(list(FAULTS)), metavar="[FAULT]...")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option(
    "--default",
    type=click.Choice(list(FAULTS)),
    default="ok",
    show_default=True,
    metavar="FAULT",
    help="The answer to every other request.",
)
@click.option(
    "--pace",
    type=click.FloatRange(0, 3600),
    default=0.1,
    show_default=True,
    help="Seconds between the words of an answer.",
)
def main(script: tuple[str, ...], port: int, default: str, pace: float) -> None:
    """Serve chat completions on 127.0.0.1, going wrong on request, until interrupted.

    Prints the base URL. The first requests get the given FAULTs in order. After that, a question
    can name its own fault, as in "!stall hello".
    """
    try:
        server = FaultServer(default, port=port, pace=pace)
    except OSError as error:
        raise click.BadParameter(f"{port}: {error.strerror}", param_hint="--port") from None
    server.script(*script)
    with server, suppress(KeyboardInterrupt):
        click.echo(server.url)
        threading.Event().wait()


if __name__ == "__main__":
    main()
