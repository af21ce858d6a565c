import latchwork


def run_to_the_end(function, *, schedules):
    """What `function` returned in each execution that ran to its end, with no stalls.

    A search may abandon executions, so one that does not fail need not have tested anything.
    """
    returned = []
    keep = latchwork.unobserved(lambda value: returned.append(value))
    result = latchwork.explore(lambda: keep(function()), None, schedules=schedules, stall=0)
    assert returned, f"no execution ran to its end: {result}"
    return returned
