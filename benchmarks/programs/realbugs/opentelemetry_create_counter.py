"""A meter marks an instrument as registered before it stores the instrument.

Source: https://github.com/open-telemetry/opentelemetry-python/issues/4892
Buggy: opentelemetry-sdk==1.39.1
Fixed: opentelemetry-sdk==1.40.0
Expected failure: AssertionError wrapping the KeyError that create_counter raises
in the second thread. Each of the two registries has its own lock.
"""

import threading

from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.resources import Resource


def scenario():
    provider = MeterProvider(resource=Resource({}), shutdown_on_exit=False)
    meter = provider.get_meter("shop")
    counters, errors = [], []

    def create():
        try:
            counters.append(meter.create_counter("orders"))
        except Exception as exc:
            errors.append(exc)

    threads = [threading.Thread(target=create) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not errors, errors
    assert counters[0] is counters[1]
