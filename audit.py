"""The same as `latchwork audit`."""

from latchwork.cli.audit import command

if __name__ == "__main__":
    command()
