"""The worker's side: answer each task, and say which sources the answer came from."""

import hashlib
import importlib
import pickle
import sys
import traceback
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from latchwork.errors import WorkerError
from latchwork.scheduler import frames

Service = Callable[[Any], Any]
Sources = dict[str, tuple[str, str]]  # module -> its file, and that file's digest


def send(pipe: IO[bytes], message: bytes) -> None:
    with suppress(BrokenPipeError):  # the next `receive` tells
        pickle.dump(message, pipe)
        pipe.flush()


def receive(pipe: IO[bytes]) -> bytes | None:
    """None if the process at the other end is gone."""
    try:
        message: bytes = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        return None
    return message


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError, AttributeError):
            stream.flush()


def serve(service: Service, tasks: IO[bytes], replies: IO[bytes], trusted: Collection[str]) -> None:
    """The modules named in `trusted` need no comparing."""
    sources: Sources = {}
    while (task := receive(tasks)) is not None:
        answer = _answer(service, task)
        for name in sys.modules.keys() - trusted - sources.keys():
            if file := _source_file(name):
                sources[name] = file, _digest(file)
        flush_output()  # a worker is killed, not asked to exit
        send(replies, pickle.dumps((sources, answer)))


def _answer(service: Service, task: bytes) -> bytes:
    """An empty task only shows that the worker is fit for work."""
    try:
        return pickle.dumps((service(pickle.loads(task)) if task else None, None))
    except BaseException as error:
        try:
            pickle.loads(answer := pickle.dumps((None, error)))
        except Exception:
            text = "".join(traceback.format_exception(error))
            return pickle.dumps((None, WorkerError(f"a worker stopped with an error:\n{text}")))
        return answer


def check_source(name: str, file: str, digest: str) -> None:
    """Importing a worker's module here also lets evidence pin it, as if there were no worker."""
    with suppress(Exception):
        importlib.import_module(name)
    if _digest(_source_file(name) or file) != digest:
        raise WorkerError(
            f"a worker is refused, because its {name} ({file}) differs from the one here: "
            "give every worker the same sources"
        )


def _source_file(name: str) -> str | None:
    # Not getattr: that would wake lazy modules.
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    is_source = isinstance(file, str) and file.endswith(".py")
    return file if is_source and not frames.is_stdlib(str(file)) else None


def _digest(file: str) -> str:
    try:
        return hashlib.sha256(Path(file).read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    except OSError:
        return ""
