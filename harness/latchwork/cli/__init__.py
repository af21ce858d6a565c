"""The `latchwork` command. Each subcommand is the `command` of the module that has its name."""

import importlib

import click

COMMANDS = ("run", "audit", "explore", "replay", "report")


class LazyCommands(click.Group):
    """Imports only the subcommand that is called, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="latchwork")
def main() -> None:
    """Force, search and audit the interleavings of threads and tasks.

    Exit codes: 0 sound, 1 a finding, 2 unusable input, 3 undecided within the limits.

    \b
    Example:
      latchwork explore test_counter.py:lost_update
    """
