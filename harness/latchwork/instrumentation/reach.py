"""How far each kind of operation in C looks into what it is given."""

# Depths: 0 is the container alone, 1 also the methods of its items.
SOURCES = 2  # also those items, as `chain` goes through them
ALL = 3  # all that is nested


class Reach:
    def __init__(
        self,
        depth: int,
        *,
        ordered: bool = True,  # it can tell in which order keys were inserted
        consumes: bool = True,  # it may advance iterators and change C objects
        looks_up: bool = False,  # it may subscript mappings, which fills a defaultdict
        unknown: bool = False,  # it may read any attribute and call any Python code
        follows: bool = False,  # and then do the same to the objects that it finds there
        writes: bool = False,  # it may change containers
        cheap: bool = False,  # so each step must not cost as much as the whole container
    ) -> None:
        self.depth = depth
        self.ordered = ordered
        self.consumes = consumes
        self.looks_up = looks_up
        self.unknown = unknown
        self.follows = follows
        self.writes = writes
        self.cheap = cheap

    def joined(self, other: "Reach") -> "Reach":
        both = {name: max(value, vars(other)[name]) for name, value in vars(self).items()}
        return self if both == vars(self) else Reach(**both)


SIZE = Reach(0, ordered=False, consumes=False)
SUBSCRIPT = Reach(0, ordered=False, consumes=False, looks_up=True)
TOP = Reach(0)
NEXT = Reach(0, cheap=True)
ITEMS = Reach(1)
MEMBERS = Reach(1, ordered=False)
NESTED = Reach(ALL)
ANY_ORDER = Reach(ALL, ordered=False)
COMPARISON = Reach(ALL, ordered=False, consumes=False)
TEXT = Reach(ALL, consumes=False)
LOOK_UP = Reach(ALL, looks_up=True)
LAZY = Reach(ALL, cheap=True)
GETTER = Reach(0, unknown=True)
FACTORY = Reach(0, ordered=False, unknown=True)
QUERY = Reach(ALL, consumes=False, unknown=True)
LIBRARY = Reach(ALL, unknown=True)
TEMPLATE = Reach(ALL, unknown=True, looks_up=True)
GRAPH = Reach(ALL, unknown=True, follows=True)
PATH = TEMPLATE.joined(GRAPH)
EXTENSION = Reach(ALL, unknown=True, writes=True)
