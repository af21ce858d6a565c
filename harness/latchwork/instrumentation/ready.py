"""The code objects that may run as they are: rewritten ones, and those that need no rewriting."""

from types import CodeType

READY: set[int] = set()  # by address, which is the quickest test that a hook can make
_kept_alive: dict[int, CodeType] = {}
_rewritten: dict[tuple[CodeType, str], CodeType] = {}
_originals: dict[int, CodeType] = {}


def mark_ready(code: CodeType) -> CodeType:
    READY.add(id(code))
    _kept_alive[id(code)] = code
    return code


def rewritten(code: CodeType) -> CodeType:
    from latchwork.instrumentation import rewriter  # its hooks lead back to this module

    if id(code) in READY:
        return code
    if code.co_consts and code.co_consts[-1] is rewriter.MARK:
        return mark_ready(code)  # a copy of rewritten code, as `types.coroutine` makes
    key = code, code.co_filename
    if key not in _rewritten:
        _rewritten[key] = mark_ready(rewriter.rewrite(code, rewritten))
        _originals[id(_rewritten[key])] = code
    return _rewritten[key]


def original_of(code: CodeType) -> CodeType:
    return _originals.get(id(code), code)
