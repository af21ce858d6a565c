import ast
import asyncio
import queue
import threading

import pytest
from hypothesis import strategies as st

from latchwork import check_linearizable
from latchwork_audit import BLOCKED, InputError

AMOUNT = st.sampled_from([1, 2, 3])
BANKING = {"deposit": [AMOUNT], "withdraw": [AMOUNT], "balance": []}
QUICK = {"examples": 10, "schedules": 30, "budget": None}


class AccountModel:
    def init(self):
        return 0

    def step(self, balance, call):
        match call.op, call.args:
            case "deposit", [amount]:
                return balance + amount, None
            case "withdraw", [amount]:
                return (balance - amount, True) if amount <= balance else (balance, False)
            case "balance", []:
                return balance, balance


class Account:
    def __init__(self):
        self.lock = threading.RLock()
        self.money = 0

    def deposit(self, amount):
        with self.lock:
            self.money += amount

    def withdraw(self, amount):
        with self.lock:
            return self.take(amount)

    def take(self, amount):
        if self.balance() < amount:
            return False
        self.deposit(-amount)
        return True

    def balance(self):
        with self.lock:
            return self.money


class Overdrawn(Account):
    withdraw = Account.take


class AsyncAccount(Account):
    def __init__(self):
        super().__init__()
        self.turn = asyncio.Lock()

    async def withdraw(self, amount):
        async with self.turn:
            return await self.take(amount)

    async def take(self, amount):
        if self.money < amount:
            return False
        await asyncio.sleep(0)
        self.money -= amount
        return True


class AsyncOverdrawn(AsyncAccount):
    withdraw = AsyncAccount.take


def printed_scenario(result):
    return ast.literal_eval(str(result).rpartition("scenario=")[2].removesuffix(")"))


@pytest.mark.parametrize(
    ("broken", "fixed"), [(Overdrawn, Account), (AsyncOverdrawn, AsyncAccount)]
)
def test_a_violation_is_shrunk_and_its_printed_scenario_tells_bug_from_fix(broken, fixed):
    operations = {"deposit": [st.just(1)], "withdraw": [st.just(1)]}
    result = check_linearizable(
        broken, AccountModel, operations, schedules=30, budget=None, check=False
    )
    assert result.failure.kind == "violation"
    assert result.failure.message.count("-> true") == 2
    scenario = printed_scenario(result)
    calls = [call for lane in [scenario.get("before", []), *scenario["racing"]] for call in lane]
    assert sorted(call[0] for call in calls) == ["deposit", "withdraw", "withdraw"]
    assert "after" not in scenario
    with pytest.raises(AssertionError, match="not linearizable"):
        check_linearizable(broken, AccountModel, scenario=scenario)
    assert check_linearizable(fixed, AccountModel, scenario=scenario).verdict == "proved"


@pytest.mark.parametrize("sound", [Account, AsyncAccount])
def test_drawn_scenarios_are_a_sample_that_the_seed_fixes(sound):
    first, second = (check_linearizable(sound, AccountModel, BANKING, **QUICK) for _ in range(2))
    assert first == second
    assert first.verdict == "sampled"
    assert first.schedules > QUICK["examples"]


def test_a_stale_read_is_found_although_the_threads_share_no_memory():
    class PerThread(threading.local):
        value = None

        def read(self):
            return self.value

        def write(self, value):
            self.value = value

    race = {"racing": [[("read",)], [("write", 1)]]}
    result = check_linearizable(PerThread, "cas-register", scenario=race, check=False)
    assert "> racer-1: read() -> null" in result.failure.message


@pytest.mark.parametrize("kind", [queue.Queue, asyncio.Queue])
def test_a_get_may_wait_on_an_empty_queue(kind):
    operations = {"put": [AMOUNT], "get": [], "get_nowait": []}
    assert check_linearizable(kind, "queue", operations, **QUICK).verdict == "sampled"


def test_a_stack_is_not_a_queue():
    with pytest.raises(AssertionError, match="not linearizable"):
        check_linearizable(queue.LifoQueue, "queue", {"put": [AMOUNT], "get_nowait": []})


def test_special_methods_go_by_their_bare_names():
    key = st.sampled_from("ab")
    operations = {"setitem": [key, AMOUNT], "getitem": [key], "delitem": [key]}
    assert check_linearizable(dict, "kv", operations, **QUICK).verdict == "sampled"


class GateModel:
    def init(self):
        return False

    def step(self, is_open, call):
        return (True, None) if call.op == "open" else (is_open, None if is_open else BLOCKED)


class Gate:
    def __init__(self):
        self.changed = threading.Condition()
        self.is_open = False

    def open(self):
        with self.changed:
            self.is_open = True
            self.changed.notify_all()

    def enter(self):
        with self.changed:
            self.changed.wait_for(lambda: self.is_open)


class LosesWakeUp(Gate):
    def enter(self):
        if not self.is_open:
            with self.changed:
                self.changed.wait()


def test_a_call_may_wait_only_where_the_model_does():
    operations = {"open": [], "enter": []}
    assert check_linearizable(Gate, GateModel, operations, **QUICK).verdict == "sampled"
    result = check_linearizable(LosesWakeUp, GateModel, operations, check=False)
    assert result.failure.kind == "deadlock"
    assert sorted(printed_scenario(result)["racing"]) == [[("enter",)], [("open",)]]


def test_an_unexpected_exception_is_a_violation():
    class Fragile(Account):
        def balance(self):
            return 1 // self.money

    with pytest.raises(AssertionError, match="raises ZeroDivisionError"):
        check_linearizable(Fragile, AccountModel, {"balance": []})


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((Account(), AccountModel, BANKING), {}, TypeError, "makes the object"),
        ((Account, AccountModel), {}, TypeError, "either operations"),
        ((Account, AccountModel, {"steal": []}), {}, TypeError, "no method 'steal'"),
        ((Account, AccountModel, {"take": [AMOUNT]}), {}, InputError, "unknown operation"),
        ((Account, "bank", BANKING), {}, InputError, "no model is named"),
        ((Account, AccountModel, {"deposit": AMOUNT}), {}, ValueError, "must be a list"),
        ((Account, AccountModel, BANKING), {"threads": 1}, ValueError, "threads must"),
        ((Account, AccountModel, BANKING), {"budget": -1}, ValueError, "budget must"),
        ((Account, AccountModel), {"scenario": {"racing": ["balance"]}}, ValueError, "looks like"),
    ],
)
def test_a_mistake_in_the_call_is_an_error_and_no_verdict(arguments, options, error, message):
    with pytest.raises(error, match=message):
        check_linearizable(*arguments, **options)
