"""What C code and the interpreter do to shared objects is a conflict, and is undone."""

import sys
import textwrap
import threading
import warnings
from types import ModuleType

import pytest
from tests.programs.common import together

from latchwork import explore, replay

PRELUDE = """
import abc, array, bisect, csv, dataclasses, decimal, heapq, inspect, io, itertools, json, operator
import functools, importlib, pickle, random, re, sqlite3, struct, sys, threading, warnings
import xml.etree.ElementTree as ET
from collections import defaultdict, deque, namedtuple
from operator import attrgetter, itemgetter, methodcaller
from types import MappingProxyType, SimpleNamespace as NS

class P:
    def __init__(self, v=1):
        self.v = v

@dataclasses.dataclass(slots=True)
class Slots:
    v: object

class AttrDict(dict):
    __getattr__ = dict.__getitem__
    __setattr__ = dict.__setitem__

class Database(sqlite3.Connection):
    __del__ = sqlite3.Connection.close

Pair = namedtuple("Pair", "a b")
"""
# What is shared, a writer, and a reader whose result tells which went first.
RACES = [
    (
        "x = [P(1), P(5)]; e = x[0]",
        "e.v = 9",
        "z = list(x); z.sort(key=attrgetter('v')); return z[0] is e",
    ),
    ("x = [P()]; e = x[0]", "e.v = 9", "return sum(map(attrgetter('v'), x))"),
    ("x = [P()]; e = x[0]", "e.v = 9", "return [v for v in map(attrgetter('v'), x)]"),
    ("x = [P()]; e = x[0]", "e.v = 9", "return list(map(attrgetter('v'), x))"),
    ("e = {'v': 1}; x = [e]", "e['v'] = 9", "return list(map(itemgetter('v'), x))"),
    ("e = {'v': 1}; x = [e]", "e['v'] = 9", "return list(map(methodcaller('get', 'v'), x))"),
    (
        "x = [P(1), P(5)]; e = x[0]",
        "e.v = 9",
        "return max((p for p in x), key=attrgetter('v')) is e",
    ),
    (
        "e = P()",
        "e.v = 9",
        "z = [e]; bisect.insort(z, P(5), key=attrgetter('v')); return z[0] is e",
    ),
    ("x = [1]", "methodcaller('clear')(x)", "return len(x)"),
    ("x = [1]", "list(itertools.accumulate([x, [2]], operator.iadd))", "return len(x)"),
    ("e = P(); x = P(e)", "e.v = 9", "return pickle.dumps(x)"),
    ("e = P(); x = P(e)", "e.v = 9", "return json.dumps(x, default=vars)"),
    ("e = P(); x = P(e)", "e.v = 9", "return attrgetter('v.v')(x)"),
    ("e = P(); x = P(e)", "e.v = 9", "return '{0.v.v}'.format(x)"),
    ("e = deque(); x = P(e)", "e.append(1)", "return pickle.dumps(x)"),
    ("e = []; x = Slots(e)", "e.append(1)", "return pickle.dumps(x)"),
    ("e = NS(v=1); x = NS(a=e)", "e.v = 9", "return repr(x)"),
    ("e = []; x = ValueError(e)", "e.append(1)", "return str(x)"),
    ("x = io.StringIO(); w = csv.writer(x)", "w.writerow([1])", "return x.getvalue()"),
    ("x = io.BytesIO(); w = pickle.Pickler(x)", "w.dump(1)", "return x.getvalue()"),
    (
        "x = io.BytesIO(); w = io.TextIOWrapper(x, write_through=True)",
        "w.write('a')",
        "return x.getvalue()",
    ),
    ("x = ['a']; r = csv.reader(x)", "x[0] = 'b'", "return next(r)"),
    ("x = ET.Element('a')", "x.attrib['k'] = '1'", "return x.get('k')"),
    ("x = []", "json.loads('{}', object_hook=x.append)", "return len(x)"),
    ("x = bytearray(1); s = struct.Struct('B')", "s.pack_into(x, 0, 9)", "return x[0]"),
    ("x = random.Random(1)", "x.seed(2)", "return x.random()"),
    ("random.seed(1)", "random.seed(2)", "return random.random()"),
    ("x = [1, 2]", "x[0] = 9", "return Pair._make(x)"),
    ("x = bytearray(1)", "x[0] = 9", "return io.BytesIO(x).getvalue()"),
    ("x = struct.iter_unpack('B', b'ab')", "next(x)", "return next(x)"),
    ("x = P()", "x.w = 1", "return 'w' in dir(x)"),
    ("x = ['a', 1]", "x[1] = 2", "z = {}; z |= [x]; return z"),
    ("x = decimal.Context(prec=5)", "x.prec = 2", "return x.divide(1, 3)"),
    ("x = (i for i in [1])", "x.close()", "return inspect.getgeneratorstate(x)"),
    ("x = io.StringIO()", "with x:\n    pass", "return x.closed"),
    (
        "x = Database(':memory:', check_same_thread=False)\n"
        "x.execute('create table t(a)'); x.execute('insert into t values(1)')",
        "with x:\n    pass",
        "return x.in_transaction",
    ),
    (
        "x = io.StringIO()",
        "try:\n    with x:\n        raise KeyError\nexcept KeyError:\n    pass",
        "return x.closed",
    ),
    ("class C:\n    pass", "C.v = 9", "return 'v' in C.__dict__"),
    ("class C:\n    v = 1", "C.v = 9", "return vars(C)['v']"),
    ("class C:\n    v = 1\nx = C()", "C.v = 9", "return ('{0.v}'.format(x), attrgetter('v')(x))"),
    ("class C:\n    v = 1\nx = C()", "C.v = 9", "match x:\n    case C(v=1):\n        return 1"),
    ("x = AttrDict(a=1)", "x.update(a=2)", "return x.a"),
    ("x = defaultdict(str)", "'{a}'.format_map(x)", "return len(x)"),
    ("x = defaultdict(str)", "'%(a)s' % x", "return len(x)"),
    ("x = defaultdict(str)", "MappingProxyType(x)['a']", "return len(x)"),
    ("x = defaultdict(str)", "itemgetter('a')(x)", "return len(x)"),
    ("x = [[i] for i in range(100)]; e = x[1]", "e[0] = 500", "heapq.heappop(x); return x[0] is e"),
    (
        "x = [[1] for i in range(100)]; e = x[1]",
        "e.clear()",
        "return len([r for r in filter(None, x)])",
    ),
    (
        "x = [{'v': 1} for i in range(100)]; e = x[1]",
        "e['v'] = 2",
        "return [v for v in map(itemgetter('v'), x)]",
    ),
    (
        "warnings.resetwarnings(); warnings.simplefilter('ignore')",
        "warnings.simplefilter('error')",
        "try:\n    warnings.warn('a')\nexcept UserWarning:\n    return 1",
    ),
    ("x = ValueError()", "x.add_note('n')", "return hasattr(x, '__notes__')"),
    ("x = P()", "x.__dict__ = {'v': 9}", "return x.v"),
    (
        "it = iter([1, 2])\nclass C:\n    def __iter__(s):\n        return it\no = C()",
        "next(it, 0)",
        "return list(o)",
    ),
    ("x = {}", "exec('a=1', {}, x)", "return len(x)"),
    *(
        (
            f"class C:\n    {method} = lambda *_: {old}\nx = C()",
            f"C.{method} = lambda *_: {new}",
            read,
        )
        for method, old, new, read in (
            ("__len__", 1, 2, "return len(x)"),
            ("__bool__", True, False, "return not x"),
            ("__call__", 1, 2, "return x()"),
            ("__add__", 1, 2, "return x + 1"),
            ("__getitem__", 1, 2, "return x[0]"),
            ("__getattr__", 1, 2, "return x.v"),
            ("__contains__", True, False, "return 1 in x"),
            ("__repr__", "'a'", "'b'", "return f'{[x]}'"),
            ("__iter__", "iter('a')", "iter('b')", "return [v for v in x]"),
        )
    ),
    (
        "csv.field_size_limit(1 << 20)",
        "csv.field_size_limit(1 << 17)",
        "return csv.field_size_limit()",
    ),
    ("class C(P): pass\nx = P()", "x.__class__ = C", "return isinstance(x, C)"),
    ("class C(P): pass\nx = P()", "x.__class__ = C", "return type(x) is C"),
    ("class C(P):\n    pass", "C.__init__ = lambda s: P.__init__(s, 9)", "return C().v"),
    (
        "class B:\n    pass\nclass C(B):\n    pass\nx = C()",
        "B.__len__ = lambda s: 0",
        "return not x",
    ),
    ("class C:\n    __len__ = lambda s: 0\nx = C()", "del C.__len__", "return not x"),
    ("class A(abc.ABC):\n    pass", "A.register(P)", "return isinstance(P(), A)"),
    ("def f(v=1):\n    return v", "f.__defaults__ = (9,)", "return f()"),
    ("def f(*, v=1):\n    return v", "f.__kwdefaults__['v'] = 9", "return f()"),
    ("def f():\n    return 1", "f.__code__ = (lambda: 9).__code__", "return f()"),
    ("f = functools.partial(P, v=1); k = f.keywords", "k['v'] = 9", "return f().v"),
    ("f = functools.partial(lambda v: v, v=1)", "f.keywords['v'] = 9", "return f()"),
    *(
        ("sys.modules['swapped'] = NS(v=1)", "sys.modules['swapped'] = NS(v=9)", read)
        for read in (
            "import swapped; return swapped.v",
            "return __import__('swapped').v",
            "return importlib.import_module('swapped').v",
        )
    ),
    (
        "x = ValueError()",
        "try:\n    raise x from KeyError()\nexcept ValueError:\n    pass",
        "return x.__cause__ is None",
    ),
    ("e = []\nclass C:\n    __len__ = e.__len__\nx = C()", "e.append(1)", "return len(x)"),
    ("e = []\nclass C:\n    __len__ = e.__len__\nx = C()", "e.append(1)", "return not x"),
    ("e = []\nclass C:\n    __call__ = e.append\nx = C()", "x(1)", "return len(e)"),
    ("e = []; x = NS(write=e.append)", "print(1, file=x)", "return len(e)"),
    ("e = []; x = P(); x.write = e.append", "print(1, file=x)", "return len(e)"),
    (
        "t = threading.Thread(); t.start(); t.join(); e = [1]; x = [(0, 0)] * 199\n"
        "push = lambda item: heapq.heappush(x, item)\n"
        "push((0, 0)); push((5, e)); x += [(9, 0)] * 200",
        "e[0] = 9",
        "push((5, [5])); return x[-1][1] is e",
    ),
    (
        "e = [1]",
        "e.clear()",
        "x = [1] * 200; n = 0\nfor _ in filter(None, x):\n    n += 1\n"
        "    if n == 9:\n        x[150] = e\nreturn n",
    ),
]
# What exists before the search, and code that is right if it starts from that.
CHANGES = [
    ("x = bytearray(1); s = struct.Struct('B')", "assert x[0] == 0; s.pack_into(x, 0, 9)"),
    ("x = AttrDict(n=0)", "x.n += 1; assert x.n == 1"),
    ("x = defaultdict(str)", "assert not x; '{a}'.format_map(x)"),
    ("x = ValueError()", "x.add_note('n'); assert len(x.__notes__) == 1"),
    ("x = bytearray(4); m = memoryview(x)", "x[0] = 1; assert m[0] == 1"),
    ("x = array.array('i', [0]); m = memoryview(x)", "x[0] = 1; assert m[0] == 1"),
    (
        "pass",
        "b = bytearray(b'a;b;')\nfor m in re.finditer(b';', b):\n    end = m.end()\ndel b[:end]",
    ),
    ("x = NS(a=1, b=2)", "assert list(vars(x)) == ['a', 'b']; del x.a"),
    (
        "class A(abc.ABC):\n    pass\nclass B(abc.ABC):\n    pass\nB.register(A); A.register(NS)",
        "assert issubclass(NS, B) and not issubclass(P, B); A.register(P); assert issubclass(P, B)",
    ),
]


@pytest.fixture
def build(monkeypatch):
    module = ModuleType("effects_of_c")
    monkeypatch.setitem(sys.modules, module.__name__, module)  # for pickle
    monkeypatch.setitem(sys.modules, "swapped", None)
    exec(PRELUDE, vars(module))

    def build(shared, *bodies):
        parts = [
            f"def part{number}():\n{textwrap.indent(body, ' ')}"
            for number, body in enumerate(bodies)
        ]
        names = "".join(f"part{number}," for number in range(len(bodies)))
        source = "\n".join([shared, *parts, f"return {names}"])
        exec(f"def make():\n{textwrap.indent(source, ' ')}", vars(module))
        return module.make

    with warnings.catch_warnings():
        yield build


@pytest.mark.parametrize("case", RACES, ids=lambda case: f"{case[1]} | {case[2]}")
def test_the_reader_is_tried_before_the_writer(build, case):
    make = build(*case)
    write, read = make()
    write()
    expected = read()
    write, read = make()
    assert read() != expected

    def program():
        (write, read), seen = make(), []
        together(write, lambda: seen.append(read()))
        assert seen == [expected]

    failure = explore(program, None, check=False, schedules=200).failure
    assert failure and type(failure.exception) is AssertionError
    assert type(replay(program, failure.token, check=False).failure.exception) is AssertionError


@pytest.mark.parametrize("case", CHANGES, ids=lambda case: case[1])
def test_each_execution_starts_from_the_same_state(build, case):
    (change,) = build(*case)()

    def program():
        log = []
        other = threading.Thread(target=log.append, args=(1,))
        other.start()
        log.append(2)
        other.join()
        change()

    result = explore(program, None, schedules=200)
    assert result.verdict == "proved" and result.schedules > 1
