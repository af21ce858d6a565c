"""Says why a script could not be followed."""

from traceback import FrameSummary

from latchwork.errors import ScriptError
from latchwork.scheduler.execution import Execution, Fault
from latchwork.scheduler.strand import Strand
from latchwork.scheduler.supervisor import PATIENCE, Supervisor
from latchwork.scripts.latches import Latch
from latchwork.strategies.scripted import Party, Scripted


def unknown(party: Party, strategy: Scripted, execution: Execution) -> str:
    known = ", ".join(repr(name) for name in strategy.names(execution)) or "none"
    return f"no thread or task named {party.name!r} came to exist; there are: {known}"


def diagnose(
    supervisor: Supervisor, execution: Execution, strategy: Scripted, until: Latch | None
) -> ScriptError | None:
    fault, party = execution.fault, strategy.awaited
    hung = fault is not None and fault.exception is None
    held = [repr(p.name) for p in strategy.parties.values() if p.held and not p.ended]
    # A hang while the script neither waits nor holds anything is the program's own.
    if not (execution.cut or (hung and (party is not None or held))):
        return None
    latch = None if party is None or until is None else str(until)
    if party is not None and party.strand is None and party.task is None:
        return ScriptError(unknown(party, strategy, execution), party.name, latch)

    if fault is not None:
        strand = (party.strand if party else None) or execution.strands[0]
        stack = _where_stuck(fault, strand, party)
        message = "spins" if strand.streak else "is blocked"
    elif supervisor.blocked is not None:
        strand, stack = supervisor.blocked
        message = f"was still running or blocked after {PATIENCE:g} seconds"
    else:
        strand, stack = execution.running or execution.strands[0], []
        message = f"was stopped, as {execution.gap}"
    if party is not None:
        message = f"did not reach {f'the latch {latch!r}' if latch else 'its end'}: it {message}"
    if stack:
        message += f" at {stack[-1].filename}:{stack[-1].lineno}"
    if held:
        message += f", while the script holds {', '.join(held)}"
    name, timed_out = (party or strand).name, supervisor.blocked is not None
    return ScriptError(f"{name!r} {message}", name, latch, True, stack, timed_out)


def _where_stuck(fault: Fault, strand: Strand, party: Party | None) -> list[FrameSummary]:
    stack = next((where for stuck, where in fault.stuck if stuck is strand), [])
    if party is not None and party.task is not None and not stack:
        return next((where for name, _, where in fault.tasks if name == party.name), [])
    return stack
