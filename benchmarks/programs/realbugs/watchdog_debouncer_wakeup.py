"""EventDebouncer waits on its condition without first checking for work.

Source: https://github.com/gorakhargosh/watchdog/issues/999 (with pull request 998)
Buggy: watchdog==6.0.0
Fixed: watchdog==7.0.0
Expected failure: lost wake-up. An event that arrives before the debouncer thread
reaches wait() is never delivered, and the scenario hangs. The report names this
unconditional wait after a first batch; the scenario meets it at start-up.
"""

import queue
import threading

from watchdog.events import FileModifiedEvent
from watchdog.utils.event_debouncer import EventDebouncer


def scenario():
    batches = queue.Queue()
    debouncer = EventDebouncer(0, batches.put)
    debouncer.start()
    event = FileModifiedEvent("notes.txt")

    emitter = threading.Thread(target=debouncer.handle_event, args=(event,))
    emitter.start()
    emitter.join()

    batch = batches.get()
    debouncer.stop()
    debouncer.join()
    assert batch == [event]
