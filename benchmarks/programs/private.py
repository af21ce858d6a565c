"""Work that touches no shared state, to be run in two threads or in two tasks."""

import asyncio
import difflib
from collections import Counter, deque


def arithmetic(size):
    total = 0
    for number in range(20 * size):
        total = (total * 31 + number) % 1_000_003


class Point:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def moved(self, step):
        return Point(self.x + step.x, self.y + step.y)


def objects(size):
    point, step = Point(0, 0), Point(1, 2)
    for _ in range(4 * size):
        point = point.moved(step)


def containers(size):
    groups = {}
    for number in range(8 * size):
        groups.setdefault(number % 64, []).append(number)
    for members in groups.values():
        for at in range(1, len(members)):
            members[at] += members[at - 1]


def text(size):
    lines = [f"Line {number}: word{number % 50} and more" for number in range(size)]
    Counter(word.strip(":").lower() for line in lines for word in line.split())


def library(size):
    for number in range(size // 100):
        difflib.SequenceMatcher(None, f"the {number} quick foxes" * 3, "a quick ox" * 5).ratio()


def matrix(size):
    side = round((16 * size) ** (1 / 3))
    left = [[row + column for column in range(side)] for row in range(side)]
    product = [[0] * side for _ in range(side)]
    for row in range(side):
        for column in range(side):
            for at in range(side):
                product[row][column] += left[row][at] * left[at][column]


def graph(size):
    nodes = 3 * size
    edges = {node: ((node * 7 + 1) % nodes, (node + 1) % nodes) for node in range(nodes)}
    distance, waiting = {0: 0}, deque([0])
    while waiting:
        node = waiting.popleft()
        for neighbour in edges[node]:
            if neighbour not in distance:
                distance[neighbour] = distance[node] + 1
                waiting.append(neighbour)


class Node:
    def __init__(self, key):
        self.key, self.lower, self.higher = key, None, None


def inserted(node, key):
    if node is None:
        return Node(key)
    if key < node.key:
        node.lower = inserted(node.lower, key)
    else:
        node.higher = inserted(node.higher, key)
    return node


def tree(size):
    root = None
    for number in range(size):
        root = inserted(root, number * 7919 % 10_007)


def in_threads(kind, size):
    return lambda: size, [globals()[kind]] * 2


def in_tasks(kind, size):
    work = globals()[kind]

    async def task():
        for _ in range(4):
            work(size // 4)
            await asyncio.sleep(0)

    async def main():
        await asyncio.gather(task(), task())

    return main
