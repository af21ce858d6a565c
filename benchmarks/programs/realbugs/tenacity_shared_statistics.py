"""All calls of one @retry function share, and clear, one statistics dict.

Source: https://github.com/jd/tenacity/issues/701
Buggy: tenacity==9.2.1
Fixed: unfixed (9.2.1 is the newest release; it is a regression, and the older
tenacity==9.1.4 serves as the passing control)
Expected failure: AssertionError wrapping KeyError('idle_for'), raised in place of a
retry. The report describes the shared dict and mixed-up numbers; the crash is a
consequence found here.
"""

import threading

import tenacity


def scenario():
    @tenacity.retry(stop=tenacity.stop_after_attempt(3), sleep=lambda seconds: None)
    def fetch(faults):
        if faults:
            raise faults.pop()
        return "ok"

    outcomes = []

    def call():
        try:
            outcomes.append(fetch([OSError("first attempt fails")]))
        except Exception as exc:
            outcomes.append(exc)

    threads = [threading.Thread(target=call) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert outcomes == ["ok", "ok"], outcomes
