"""The audit of trace files: production logs and Jepsen histories."""

from ..calls import InputError

MAX_LINE = 16 * 2**20


def too_long(number: int) -> InputError:
    return InputError(f"line {number}: longer than the limit of {MAX_LINE >> 20} MB")
