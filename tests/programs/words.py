"""
Numbers every program over an alphabet, without building any.

A program is a *word*: a sequence of steps, each a statement or the start, `else` or end of a
construct. Its size is the number of its statements and constructs. What may come next depends on a
small `State` alone, so the words of a size can be counted, and the nth found, in a moment.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

MOST_IN_SCOPE = 4
MOST_PATHS = 4
DEEPEST = 2


class Letter(NamedTuple):
    """A statement. A *kind* is one character that stands for a type."""

    name: str
    takes: str
    gives: str
    text: str
    """
    Its operands are `%a` and `%b`, and its result is `%r`. It may also use a number `%v` and a
    condition `%c` of its own, and the indices `%zero`, `%one` and `%four`.
    """
    role: str = ""
    """`argument`, `foreign` (not to be freed), `new`, `read`, `write` or `free`."""
    distinct: bool = False
    """Whether it is pointless or undefined with the same operand twice."""


class Construct(NamedTuple):
    name: str
    form: str
    """`condition`, `loop`, `region` or `call`."""
    widths: tuple[int, ...] = (0, 1)
    """How many results it may have. A loop carries as many."""
    operands: int = 1
    """Of a call."""
    alone: bool = False
    """Whether it has so many forms that it is not combined with other conditions and loops."""


class Step(NamedTuple):
    what: Letter | Construct | str
    """Or `else`, `end` or `return`."""
    operands: tuple[int, ...]
    """Positions among the values in scope."""


class Value(NamedTuple):
    kind: str
    role: str = ""
    used: bool = False
    freed: bool = False


class Frame(NamedTuple):
    construct: Construct
    outer: int
    """How many values were in scope before it."""
    width: int | None = None
    freed_by_then: tuple[int, ...] = ()
    freed_before: tuple[int, ...] = ()
    is_empty: bool = True


class State(NamedTuple):
    left: int
    rivals: frozenset[frozenset]
    """The other alphabets that could spell all of the word so far."""
    values: tuple[Value, ...] = ()
    frames: tuple[Frame, ...] = ()
    paths: int = 1
    last: Step | str | None = "start"
    """`start` while there are only arguments, and else the last step if it was a read or write."""


class Words:
    """The words of exactly `size` that no rival alphabet spells. Regions yield `kind`."""

    def __init__(self, alphabet, kind, size, rivals=()):
        self._letters = [each for each in alphabet if isinstance(each, Letter)]
        self._constructs = [each for each in alphabet if isinstance(each, Construct)]
        self._kind = kind
        self._start = State(size, frozenset(map(frozenset, rivals)))
        self._count = cache(self._count)
        self._ways = cache(self._ways)

    def __len__(self):
        return self._count(self._start)

    def __getitem__(self, number):
        if not 0 <= number < len(self):
            raise IndexError(number)
        word, state = [], self._start
        while state is not None:
            for step, after, count in self._ways(state):
                if number < count:
                    word.append(step)
                    state = after
                    break
                number -= count
        return word

    def _ways(self, state):
        return [(step, after, self._count(after)) for step, after in self._next(state)]

    def _count(self, state):
        if state is None:
            return 1
        # A statement uses at most two values, and so does each way out of a construct.
        unused = sum(not value.used for value in state.values)
        if unused > 2 * (state.left + len(state.frames) + 1):
            return 0
        return sum(self._count(after) for _, after in self._next(state))

    def _next(self, state):
        if state.left:
            for letter in self._letters:
                yield from self._statements(state, letter)
            for construct in self._constructs if len(state.frames) < DEEPEST else ():
                yield from self._starts(state, construct)
        if state.frames:
            yield from self._ends(state)
        elif not state.left and not state.rivals:
            yield from self._returns(state)

    def _statements(self, state, letter):
        paths = state.paths * (2 if "%c" in letter.text else 1)
        is_argument = letter.role == "argument"
        if paths > MOST_PATHS or is_argument and state.last != "start":
            return
        if letter.gives and len(_visible(state)) >= MOST_IN_SCOPE:
            return
        role = "foreign" if is_argument else letter.role
        made = tuple(
            Value(kind, role if role in ("foreign", "new") else "") for kind in letter.gives
        )
        for operands in _operands(state, letter.takes):
            step = Step(letter, operands)
            if letter.distinct and len(set(operands)) < len(operands) or _is_idle(state, step):
                continue
            values = _marked(state.values, operands, used=True)
            if letter.role == "free":
                if not _may_free(state, operands[0]):
                    continue
                values = _marked(values, operands[:1], freed=True)
            last = "start" if is_argument else step if letter.role in ("read", "write") else None
            yield step, _spent(state, letter, values + made, paths, last)

    def _starts(self, state, construct):
        form = construct.form
        paths = state.paths * (2 if form in ("condition", "loop") else 1)
        paths *= MOST_PATHS // 2 if construct.alone else 1
        if paths > MOST_PATHS or construct.name.startswith("cf.") and not _may_branch(state):
            return
        counts = {"loop": construct.widths, "call": (construct.operands,)}.get(form, (0,))
        freed = tuple(n for n, value in enumerate(state.values) if value.freed)
        for count in counts:
            width = count if form == "loop" else None
            frame = Frame(construct, len(state.values), width, freed_before=freed)
            for operands in _operands(state, self._kind * count):
                # A loop may ignore what it carries, since that is its result if it never runs.
                inner = (Value(self._kind, used=form == "loop"),) * count
                values = _marked(state.values, operands, used=True) + inner
                after = _spent(state, construct, values, paths, None)
                yield Step(construct, operands), after._replace(frames=(*after.frames, frame))

    def _ends(self, state):
        *around, frame = state.frames
        has_else = frame.construct.form == "condition" and frame.width is None
        for width in frame.construct.widths if frame.width is None else (frame.width,):
            for operands in _operands(state, self._kind * width):
                values = _marked(state.values, operands, used=True)
                if not all(value.used for value in values[frame.outer :]):
                    continue
                values = values[: frame.outer]
                if has_else:
                    freed = tuple(n for n, value in enumerate(values) if value.freed)
                    arm = frame._replace(width=width, freed_by_then=freed)
                    values = _marked(values, set(freed) - set(frame.freed_before), freed=False)
                    after = state._replace(values=values, frames=(*around, arm), last=None)
                    if width or not frame.is_empty:
                        yield Step("else", operands), after
                elif width or not frame.is_empty:
                    values = _marked(values, frame.freed_by_then, freed=True)
                    values += (Value(self._kind),) * width
                    after = state._replace(values=values, frames=tuple(around), last=None)
                    yield Step("end", operands), after

    def _returns(self, state):
        """It returns what nothing has used, or else nothing or any one value."""
        unused = tuple(n for n, value in enumerate(state.values) if not value.used)
        if not unused:
            for operands in [(), *_operands(state, self._kind)]:
                yield Step("return", operands), None
        elif len(unused) <= 2 and all(state.values[n].kind == self._kind for n in unused):
            if all(state.values[n].role == "" for n in unused):
                yield Step("return", unused), None


def _may_branch(state):
    """Whether the innermost region may have several blocks."""
    around = [f.construct.name for f in state.frames if not f.construct.name.startswith("cf.")]
    return not around or around[-1] in ("func.call", "scf.execute_region")


def _visible(state):
    first = max((f.outer for f in state.frames if f.construct.form == "call"), default=0)
    return [n for n in range(first, len(state.values)) if not state.values[n].freed]


def _operands(state, kinds):
    visible = _visible(state)
    return product(*([n for n in visible if state.values[n].kind == kind] for kind in kinds))


def _marked(values, positions, **marks):
    values = list(values)
    for n in positions:
        if any(getattr(values[n], name) != mark for name, mark in marks.items()):
            values[n] = values[n]._replace(**marks)
    return tuple(values)


def _spent(state, what, values, paths, last):
    rivals = frozenset(rival for rival in state.rivals if what in rival)
    frames = state.frames
    if frames and frames[-1].is_empty:
        frames = (*frames[:-1], frames[-1]._replace(is_empty=False))
    return State(state.left - 1, rivals, values, frames, paths, last)


def _is_idle(state, step):
    """Reads in a row come in one order only, and nothing is done twice in a row."""
    if not isinstance(last := state.last, Step):
        return False
    both_read = step.what.role == last.what.role == "read"
    return step == last or both_read and step.operands < last.operands


def _may_free(state, position):
    value = state.values[position]
    repeats = any(f.construct.form == "loop" and position < f.outer for f in state.frames)
    return not repeats and value.role != "foreign" and (value.used or value.role != "new")
