"""What locks, conditions, queues and threads do, as steps for the brute force."""

import queue

from .interleavings import UNIT, Step


class Primitive:
    """One thread's view of one object. Its state is in the world, where all begins as zero."""

    depth = 0  # how many times this thread holds it

    def __init__(self, name, me):
        self.name, self.me = name, me

    def set_timer(self, timeout):
        """A timeout runs from the call, and not from when the caller finds that it must wait."""
        if timeout:
            length = round(timeout / UNIT)
            yield Step(
                lambda world: world.update({("timer", self.me): world["now"] + length}),
                sets_timer=length,
            )

    def when(self, ready, effect=None, timeout=None):
        """Wait until `ready`, and have the effect in the same step. False if time runs out."""

        def take(world):
            world["timer", self.me] = 0
            succeeded = bool(ready(world))
            if succeeded and effect:
                effect(world)
            return succeeded

        if timeout == 0:
            return (yield Step(take))
        yield from self.set_timer(timeout)
        return (yield Step(take, ready, timeout is not None))

    def look(self):
        return (yield Step(lambda world: world[self.name]))

    def store(self, value):
        yield Step(lambda world: world.update({self.name: value}))


class Time(Primitive):
    def sleep(self, length):
        yield from self.when(lambda world: False, timeout=length)

    def tenths(self):
        return (yield Step(lambda world: world["now"]))


class Lock(Primitive):
    locked = Primitive.look

    def acquire(self, blocking=True, timeout=None):
        return self.when(
            lambda world: not world[self.name],
            lambda world: world.update({self.name: True}),
            timeout if blocking else 0,
        )

    def release(self):
        def take(world):
            if not world.pop(self.name, False):
                raise RuntimeError

        yield Step(take)


class RLock(Lock):
    def acquire(self, blocking=True, timeout=None):
        acquired = self.depth > 0 or (yield from super().acquire(blocking, timeout))
        self.depth += acquired
        return acquired

    def check_owned(self):
        if not self.depth:
            raise RuntimeError

    def release(self):
        self.check_owned()
        self.depth -= 1
        if not self.depth:
            yield from super().release()


class Line:
    """Threads that are woken in the order in which they came."""

    def __init__(self, name, me):
        self.key, self.me = ("line", name), me

    def join(self, world):
        world[self.key] = (*(world[self.key] or ()), self.me)

    def leave(self, world):
        world[self.key] = tuple(other for other in world[self.key] or () if other != self.me)

    def wake(self, world, count=1):
        world[self.key] = (world[self.key] or ())[count:]

    def woken(self, world):
        return self.me not in (world[self.key] or ())


EVERYONE = 99


class Condition(RLock):
    def wait(self, timeout=None):
        self.check_owned()
        line = Line(self.name, self.me)
        yield Step(line.join)
        yield from Lock.release(self)
        woken = yield from self.when(line.woken, timeout=timeout)
        # Until it has the lock again, a waiter that has timed out can still use up a notification.
        yield from Lock.acquire(self)
        yield Step(line.leave)
        return woken

    def notify(self, count=1):
        self.check_owned()
        yield Step(lambda world: Line(self.name, self.me).wake(world, count))

    def notify_all(self):
        return self.notify(EVERYONE)


class Event(Primitive):
    is_set = Primitive.look

    def set(self):
        def take(world):
            world[self.name] = True
            Line(self.name, self.me).wake(world, EVERYONE)

        yield Step(take)

    def clear(self):
        return self.store(False)

    def wait(self, timeout=None):
        line = Line(self.name, self.me)
        if (yield Step(lambda world: world[self.name] or line.join(world))):
            return True
        if not (woken := (yield from self.when(line.woken, timeout=timeout))):
            yield Step(line.leave)
        return woken


class Monitor(Primitive):
    """A primitive whose waiters queue up, and look again when they are woken."""

    def attempt(self, line, succeed, timeout):
        """`succeed` gives a result in a tuple, or None if the caller has to wait."""
        timed = timeout is not None

        def take(world):
            line.leave(world)
            result = succeed(world)
            if result or (timed and world["timer", self.me] <= world["now"]):
                world["timer", self.me] = 0
                return result or ()
            return line.join(world)

        yield from self.set_timer(timeout)
        result = yield Step(take)
        while result is None:
            result = yield Step(take, line.woken, timed)
        return result


class Semaphore(Monitor):
    """It starts at one, so the world holds how many have been taken."""

    def acquire(self, blocking=True, timeout=None):
        def succeed(world):
            if world[self.name] < 1:
                world[self.name] += 1
                return (True,)
            return None

        line = Line(self.name, self.me)
        return bool((yield from self.attempt(line, succeed, timeout if blocking else 0)))

    def release(self):
        def take(world):
            world[self.name] -= 1
            Line(self.name, self.me).wake(world)

        yield Step(take)


class Queue(Monitor):
    capacity = 1

    def __init__(self, name, me):
        super().__init__(name, me)
        self.getters, self.putters = Line((name, "get"), me), Line((name, "put"), me)

    def put(self, item, timeout=None):
        def succeed(world):
            items = world[self.name] or ()
            if len(items) == self.capacity:
                return None
            world[self.name] = (*items, item)
            self.getters.wake(world)
            return (None,)

        if not (yield from self.attempt(self.putters, succeed, timeout)):
            raise queue.Full

    def get(self, timeout=None):
        def succeed(world):
            if not (items := world[self.name]):
                return None
            world[self.name] = items[1:]
            self.putters.wake(world)
            return items[:1]

        if not (result := (yield from self.attempt(self.getters, succeed, timeout))):
            raise queue.Empty
        return result[0]

    def put_nowait(self, item):
        return self.put(item, 0)

    def get_nowait(self):
        return self.get(0)

    def qsize(self):
        return len((yield from self.look()) or ())


class SimpleQueue(Queue):
    """It has no bound, and makes no promise about which waiter is served."""

    capacity = None

    def get(self, timeout=None):
        def take(world):
            world["timer", self.me] = 0
            if not (items := world[self.name]):
                raise queue.Empty
            world[self.name] = items[1:]
            return items[0]

        yield from self.set_timer(timeout)
        return (yield Step(take, lambda world: world[self.name], timeout is not None))


NEW, ALIVE, ENDED = range(3)


class Thread(Primitive):
    def start(self):
        return self.store(ALIVE)

    def is_alive(self):
        return (yield from self.look()) == ALIVE

    def join(self, timeout=None):
        if (yield from self.look()) == NEW:
            raise RuntimeError
        yield from self.when(lambda world: world[self.name] == ENDED, timeout=timeout)
