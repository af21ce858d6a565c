"""A chat completions server on loopback that goes wrong on request."""

from .exchange import Exchange, event
from .faults import FAULTS, Fault, http_error, raw_body
from .server import FaultServer

__all__ = ["FAULTS", "Exchange", "Fault", "FaultServer", "event", "http_error", "raw_body"]
