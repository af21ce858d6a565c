"""Server-sent event framing, by the WHATWG rules, over bytes cut at any boundary."""

from codecs import BOM_UTF8

MAX_EVENT_BYTES = 16 * 2**20

_CR, _LF = b"\r\n"


class EventFramer:
    """Cuts bytes into events. Nothing is decoded, so a split character needs no care."""

    def __init__(self) -> None:
        self.overflowed = False
        self._unfinished_line = bytearray()
        self._on_first_line = True
        self._after_cr = False
        self._name = b""
        self._data: list[bytes] = []
        self._size = 0
        self._between_events = False

    def feed(self, chunk: bytes) -> list[tuple[bytes, bytes]]:
        """The name and data of each event that `chunk` completes, up to any overflow."""
        # Servers mostly send one plain event at a time, which needs none of the state below.
        if self._between_events and chunk.startswith(b"data: ") and chunk.endswith(b"\n\n"):
            data = chunk[6:-2]
            if _LF not in data and _CR not in data and len(chunk) <= MAX_EVENT_BYTES:
                return [(b"", data)]
        events = []
        for line in self._whole_lines(chunk):
            if not line:
                if self._data:
                    events.append((self._name, b"\n".join(self._data)))
                self._name, self._data, self._size = b"", [], 0
            elif self._size + len(line) > MAX_EVENT_BYTES:
                self.overflowed = True
                return events
            else:
                field, _, value = line.partition(b":")
                if field == b"data":
                    self._data.append(value.removeprefix(b" "))
                    self._size += len(line)
                elif field == b"event":
                    self._name = value.removeprefix(b" ")
        if self._size + len(self._unfinished_line) > MAX_EVENT_BYTES:
            self.overflowed = True
        self._between_events = not (
            self._on_first_line
            or self._after_cr
            or self._unfinished_line
            or self._name
            or self._data
        )
        return events

    def _whole_lines(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return []
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        # Unlike str.splitlines, this splits at CR, LF and CRLF alone.
        lines = chunk.splitlines()
        rest = lines.pop() if lines and not chunk.endswith((b"\n", b"\r")) else b""
        if lines and self._unfinished_line:
            lines[0] = bytes(self._unfinished_line) + lines[0]
            self._unfinished_line.clear()
        if lines and self._on_first_line:
            lines[0] = lines[0].removeprefix(BOM_UTF8)
            self._on_first_line = False
        self._unfinished_line += rest
        return lines
