"""Random numbers and addresses, which must not steer a schedule."""

import random
import secrets
import threading
import time
import uuid

from .common import Box, together


def random_jitter_ok():
    box = Box()

    def work():
        time.sleep(random.uniform(0.01, 0.1))
        box.add_locked()

    together(work, work)
    assert box.value == 2


def random_jitter_bug():
    box = Box()

    def work():
        for _ in range(random.randint(1, 3)):
            time.sleep(random.random() / 100)
        box.add()

    together(work, work)
    assert box.value == 2


def unseeded_generator_bug():
    box, dice = Box(), random.Random()

    def work():
        for _ in range(dice.randint(1, 9)):
            with box.lock:
                pass
        box.add()

    together(work, work)
    assert box.value == 2


def seed_then_draw_bug():
    def draw():
        random.seed(1)
        assert random.random() == random.Random(1).random()

    together(draw, draw)


def uuid_keys_ok():
    sessions = {}

    def visit():
        key = uuid.uuid4().hex
        sessions[key] = 1
        assert sessions.pop(key) == 1

    together(visit, visit)


def uuid_keys_bug():
    sessions = {}

    def visit():
        if not sessions:
            sessions[str(uuid.uuid4())] = 1

    together(visit, visit)
    assert len(sessions) == 1


def id_keys_ok():
    table = {}

    def visit():
        token = Box()
        table[id(token)] = token
        del table[id(token)]

    together(visit, visit)


def thread_ident_keys_ok():
    table = {}

    def visit():
        table[threading.get_ident()] = 1
        del table[threading.get_ident()]

    together(visit, visit)


def set_of_objects_ok():
    boxes = {Box() for _ in range(3)}

    def add():
        for box in boxes:
            box.add_locked()

    together(add, add)
    assert all(box.value == 2 for box in boxes)


def set_of_objects_bug():
    first = Box()
    boxes = {first, *(Box() for _ in range(5))}

    def add():
        for box in boxes:
            box.add()

    together(add, first.add)
    assert first.value == 2


def locks_ordered_by_address_ok():
    def transfer(*boxes):
        first, second = sorted(boxes, key=id)
        with first.lock, second.lock:
            pass

    left, right = Box(), Box()
    together(lambda: transfer(left, right), lambda: transfer(right, left))


OLDER = Box()
OLDER_BOXES = {OLDER}


def older_object_keeps_its_hash_ok():
    assert Box() not in OLDER_BOXES
    assert OLDER in OLDER_BOXES


def retry_until_lucky_quiet():
    while secrets.randbelow(300):
        pass
