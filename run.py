"""The same as `latchwork run`."""

from latchwork.cli.run import command

if __name__ == "__main__":
    command()
