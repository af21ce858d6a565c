"""Live.stop() joins its refresh thread while holding the lock that thread needs.

Source: https://github.com/Textualize/rich/issues/927
Buggy: rich==9.8.1
Fixed: rich==9.8.2
Expected failure: deadlock between stop() and the refresh thread. The library starts
that thread, and the bug needs its timed Event.wait to expire during stop().
"""

import io
import threading

from rich.console import Console
from rich.live import Live


def scenario():
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, width=20, _environ={})

    def job():
        with Live(
            "busy",
            console=console,
            refresh_per_second=20,
            redirect_stdout=False,
            redirect_stderr=False,
        ):
            pass

    thread = threading.Thread(target=job)
    thread.start()
    thread.join()
    assert "busy" in screen.getvalue()
