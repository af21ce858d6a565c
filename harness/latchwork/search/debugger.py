"""Opens pdb on a failed execution, before anything in it is unwound or undone."""

import pdb

from latchwork.scheduler import frames
from latchwork.scheduler.execution import Execution


def debug(execution: Execution) -> None:
    fault = execution.fault
    assert fault is not None
    if fault.exception is not None:
        pdb.post_mortem(fault.exception.__traceback__)
        return
    # A thread that waits for a lock or spins says more than the one that joins it.
    strands = sorted(execution.live, key=lambda strand: strand.pending.action == "join")
    stopped = [frames.user_frame(execution.frame_of(strand)) for strand in strands]
    for loop in execution.loops:
        stopped[:0] = [task.get_coro().cr_frame for task in loop.unfinished_tasks()]
    frame = next((frame for frame in stopped if frame is not None), None)
    if frame is not None:
        debugger = pdb.Pdb()
        debugger.reset()
        debugger.interaction(frame, None)
