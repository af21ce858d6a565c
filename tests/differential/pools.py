"""What barriers, thread pools and futures do, as steps for the brute force."""

from concurrent.futures import CancelledError
from threading import BrokenBarrierError

from .interleavings import Step
from .primitives import Lock, Primitive

FILLING, DRAINING, RESETTING, BROKEN = range(4)


class Barrier(Primitive):
    """It has two parties."""

    def wait(self, timeout=None):
        def arrive(world):
            if world[self.name] == BROKEN:
                raise BrokenBarrierError
            if world["at the barrier"]:
                world[self.name] = DRAINING
                return 1
            world["at the barrier"] = 1
            return 0

        def leave(world):
            world["timer", self.me] = world["at the barrier"] = 0
            state = world[self.name]
            world[self.name] = FILLING if state in (DRAINING, RESETTING) else BROKEN
            if state != DRAINING:
                raise BrokenBarrierError
            return 0

        if (yield Step(arrive, lambda world: world[self.name] in (FILLING, BROKEN))):
            return 1
        yield from self.set_timer(timeout)
        return (yield Step(leave, lambda world: world[self.name], timeout is not None))

    def abort(self):
        return self.store(BROKEN)

    def reset(self):
        def take(world):
            if not world["at the barrier"]:
                world[self.name] = FILLING
            elif world[self.name] != DRAINING:
                world[self.name] = RESETTING

        yield Step(take)


PENDING, RUNNING, CANCELLED, FINISHED = range(4)


class Future(Primitive):
    """Its name is the expression that its job evaluates."""

    def _leave_pending(self, state):
        def take(world):
            world[self.name] = world[self.name] or state
            return world[self.name] == state

        return (yield Step(take))

    def begin(self):
        return self._leave_pending(RUNNING)

    def cancel(self):
        return self._leave_pending(CANCELLED)

    def finish(self, result):
        yield Step(lambda world: world.update({self.name: FINISHED, ("of", self.name): (result,)}))

    def running(self):
        return (yield from self.look()) == RUNNING

    def done(self):
        return (yield from self.look()) >= CANCELLED

    def result(self, timeout=None):
        if not (yield from self.when(lambda world: world[self.name] >= CANCELLED, None, timeout)):
            raise TimeoutError
        if not (result := (yield Step(lambda world: world["of", self.name]))):
            raise CancelledError
        return result[0]


class ThreadPoolExecutor(Primitive):
    """The world holds its queue of jobs. All of its workers exist from the start."""

    def submit(self, function):
        def take(world):
            if world["shut", self.name]:
                raise RuntimeError
            world[self.name] = (*(world[self.name] or ()), function.body)
            return function.body

        return (yield Step(take, lambda world: not world["shutting", self.name]))

    def _pop(self, world):
        job, *rest = world[self.name] or [None]
        world[self.name] = tuple(rest)
        return job

    def shutdown(self, wait=True, cancel_futures=False):
        lock = Lock(("shutting", self.name), self.me)
        yield from lock.acquire()
        yield Step(lambda world: world.update({("shut", self.name): True}))
        while cancel_futures and (job := (yield Step(self._pop))):
            yield from Future(job, self.me).cancel()
        yield from lock.release()
        if wait:
            yield from self.when(lambda world: not (world[self.name] or world["busy", self.name]))

    def serve(self, evaluate):
        def take(world):
            world["busy", self.name] += 1
            return self._pop(world)

        def rest(world):
            world["busy", self.name] -= 1

        while True:
            job = yield Step(take, lambda world: world[self.name], place=self.name)
            future = Future(job, self.me)
            if (yield from future.begin()):
                yield from future.finish((yield from evaluate(job)))
            yield Step(rest)
