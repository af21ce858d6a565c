"""`latchwork replay`."""

import sys

import click

import latchwork
from latchwork.cli.explore import reporting_errors, show
from latchwork.cli.targets import load_target


@click.command("replay")
@click.argument("target", metavar="FILE.py:FUNC")
@click.argument("token")
@click.option("--pdb", "debug", is_flag=True, help="Stop in the debugger at the failure.")
def command(target: str, token: str, debug: bool) -> None:
    """Run a function under the one schedule that a token stands for.

    Exits 1 if it fails again, 0 if it passes, and 2 if the token no longer fits the code.

    \b
    Example:
      latchwork replay test_counter.py:lost_update lw1.eNpL0jHQMU80 --pdb
    """
    function = load_target(target)
    with reporting_errors(target):
        result = latchwork.replay(function, token, check=False, debug=debug)
    show(result, target)
    sys.exit(0 if result.failure is None else 1)
