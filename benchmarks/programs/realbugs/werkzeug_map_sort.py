"""The first requests to a URL map sort its rule list in place with no lock.

Source: https://github.com/pallets/werkzeug/issues/546
Buggy: Werkzeug==0.9.6
Fixed: Werkzeug==0.10.4
Expected failure: AssertionError wrapping NotFound for a route that exists. A list
looks empty while list.sort() runs, and the switch happens inside the key function,
which is Python code called back from C.
"""

import threading

from werkzeug.routing import Map, Rule


def scenario():
    routes = Map([Rule("/users/<name>", endpoint="user"), Rule("/health", endpoint="health")])
    outcomes = []

    def request():
        try:
            outcomes.append(routes.bind("app.invalid").match("/health")[0])
        except Exception as exc:
            outcomes.append(exc)

    threads = [threading.Thread(target=request) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert outcomes == ["health", "health"], outcomes
