"""The specification's rules as a plain graph of events, and a generator of programs for interpreter.c.

The checker uses vector clocks and forgets what it can. This keeps every event, and asks only whether a path joins two.
Each flag is set once and the lock is taken in a fixed order, so a program's verdict is the same in every run.
"""

import itertools
import random
from typing import NamedTuple

PES, VARIABLES = 3, 4


class Step(NamedTuple):
    pe: int
    operation: str
    context: int = 0
    target: int = 0
    a: int = 0  # a variable
    b: int = 0  # a second variable, a flag, or the turn at the lock

    def __str__(self):
        return ",".join(map(str, self))


class Model:
    def __init__(self, program):
        self.before = []  # for each event, the set of all that precede it
        self.now = [self.event() for _ in range(PES)]
        self.accesses = []
        self.issued = []  # (step, its effect, whether a fence orders it)
        self.fenced = []  # (step, its effect)
        self.flags = {}
        self.unlocked = self.event()
        for steps in program:
            if steps[0].operation in ("barrier", "sync", "team_sync", "reduce"):
                self.collective(steps)
            else:
                for step in steps:
                    self.run(step)

    def event(self, *causes):
        self.before.append(set(causes).union(*(self.before[cause] for cause in causes)))
        return len(self.before) - 1

    def advance(self, pe, *causes):
        self.now[pe] = self.event(self.now[pe], *causes)
        return self.now[pe]

    def touch(self, event, pe, variable, kind):
        self.accesses.append((event, (pe, variable), kind))

    def deliver(self, step, *causes):
        """The effect of an update or an atomic at its target, which follows all that was fenced on the way there."""
        effect = self.event(self.advance(step.pe), *causes, *(
            effect for earlier, effect in self.fenced
            if (earlier.pe, earlier.context, earlier.target) == (step.pe, step.context, step.target)))
        self.issued.append((step, effect, True))
        return effect

    def quiet(self, pe, context, target=None):
        self.advance(pe, *(effect for step, effect, _ in self.issued
                           if (step.pe, step.context) == (pe, context) and target in (None, step.target)))

    def run(self, step):
        pe, operation, context, target, a, b = step
        if operation in ("load", "store"):
            self.touch(self.advance(pe), pe, a, "read" if operation == "load" else "write")
        elif operation in ("put", "add", "unsigned_add"):
            self.touch(self.deliver(step), target, a, "write" if operation == "put" else operation)
        elif operation == "wide_put":
            effect = self.deliver(step)
            for variable in (a // 2 * 2, a // 2 * 2 + 1):
                self.touch(effect, target, variable, "write")
        elif operation == "put_nbi":
            reading = self.event(self.advance(pe))
            self.touch(reading, pe, b, "read")
            self.touch(self.deliver(step, reading), target, a, "write")
        elif operation == "get":
            self.touch(self.advance(pe), target, a, "read")
        elif operation == "get_nbi":
            effect = self.event(self.advance(pe))
            self.issued.append((step, effect, False))
            self.touch(effect, target, a, "read")
            self.touch(effect, pe, b, "write")
        elif operation in ("set_flag", "put_flag"):
            self.flags[b] = self.deliver(step)
        elif operation == "put_signal":
            data = self.deliver(step)
            self.touch(data, target, a, "write")
            self.flags[b] = self.deliver(step, data)
        elif operation in ("wait", "poll", "wait_signal"):
            self.advance(pe, self.flags[b])
        elif operation == "fetch_flag":
            self.advance(pe, self.deliver(step, self.flags[b]))
        elif operation == "probe":
            self.advance(pe, self.deliver(step))
        elif operation == "fence":
            self.fenced += [(earlier, effect) for earlier, effect, is_ordered in self.issued
                            if is_ordered and (earlier.pe, earlier.context) == (pe, context)]
        elif operation in ("quiet", "pe_quiet"):
            self.quiet(pe, context, target if operation == "pe_quiet" else None)
        elif operation == "lock":
            self.advance(pe, self.unlocked)
        else:
            assert operation == "unlock"
            self.quiet(pe, 0)
            self.unlocked = self.now[pe]

    def collective(self, steps):
        for step in steps:
            if step.operation == "barrier":
                self.quiet(step.pe, 0)
            if step.operation == "reduce":
                self.touch(self.advance(step.pe), step.pe, step.b, "read")
        meeting = self.event(*(self.now[step.pe] for step in steps))
        for step in steps:
            leaving = self.advance(step.pe, meeting)
            if step.operation == "reduce":
                self.touch(leaving, step.pe, step.b, "read")
                self.touch(leaving, step.pe, step.a, "write")

    def has_race(self):
        return any(place == other_place and (kind != other_kind or kind == "write") and event != other
                   and event not in self.before[other] and other not in self.before[event]
                   for (event, place, kind), (other, other_place, other_kind)
                   in itertools.combinations(self.accesses, 2))


ACCESSES = ["load", "load", "store", "put", "put", "wide_put", "put_nbi", "get", "get_nbi", "add", "unsigned_add"]
ORDERINGS = ["fence", "fence", "quiet", "pe_quiet", "probe"]


def _random_steps(rng, serial, lock_turn):
    """Steps that stand or fall together, such as the two ends of a flag."""
    pe, other, third = rng.sample(range(PES), PES)
    context = int(rng.random() < 0.2)
    a, b = rng.randrange(VARIABLES), rng.randrange(VARIABLES)
    access = Step(pe, rng.choice(ACCESSES), context, other, a, b)
    choice = rng.random()
    if choice < 0.5:
        return [access._replace(target=pe) if choice < 0.03 and "nbi" not in access.operation else access]
    if choice < 0.7:
        return [Step(pe, rng.choice(ORDERINGS), context, other)]
    if choice < 0.9:
        setter, waiter = rng.choice([("set_flag", "wait"), ("put_flag", "wait"), ("put_flag", "poll"),
                                     ("put_signal", "wait_signal"), ("set_flag", "fetch_flag")])
        return [Step(pe, setter, context, other, a, serial),
                Step(third if waiter == "fetch_flag" else other, waiter, 0, other, a, serial)]
    if choice < 0.95 and lock_turn is not None:
        return [Step(pe, "lock", b=lock_turn), access, Step(pe, "unlock")]
    operation = rng.choice(["barrier", "sync", "team_sync", "reduce"])
    if operation == "team_sync":
        return [Step(member, operation, a=pe) for member in (other, third)]
    return [Step(member, operation, a=a, b=b) for member in range(PES)]


def generate(seed, with_locks):
    """A right program, and one that is racy by a small change to it."""
    rng = random.Random(seed)
    program, near_misses = [], []
    while len(program) < 50:
        turns = sum(steps[0].operation == "lock" for steps in program)
        longer = [*program, _random_steps(rng, len(program), turns if with_locks else None)]
        if Model(longer).has_race():
            near_misses.append(longer)
        else:
            program = longer
    for index in rng.sample(range(len(program)), len(program)):
        shorter = program[:index] + program[index + 1:]
        if seed % 2 == 0 and program[index][0].operation != "lock" and Model(shorter).has_race():
            return program, shorter
    return program, rng.choice(near_misses)
