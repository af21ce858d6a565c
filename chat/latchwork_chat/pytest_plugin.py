"""The `fault_server` fixture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .fault_server import FaultServer


@pytest.fixture
def fault_server() -> Iterator["FaultServer"]:
    """A chat completions server on loopback that goes wrong on request."""
    from .fault_server import FaultServer  # Here, so that other suites do not pay for it.

    with FaultServer() as server:
        yield server
