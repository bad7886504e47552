"""Builds the module that a word stands for. Each letter is parsed once, and then cloned."""

import re
from functools import cache
from itertools import count, product
from pathlib import Path

import numpy as np
from xdsl.dialects import arith, cf, func, memref, scf
from xdsl.dialects.builtin import IndexType, ModuleOp, i1, i32
from xdsl.ir import Block, Region
from xdsl.parser import Parser

from programs.properties import context
from programs.words import Letter

TYPES = {
    "T": "tensor<4xi32>",
    "t": "tensor<2xi32>",
    "M": "memref<4xi32>",
    "D": "memref<1xi32>",
    "B": "memref<memref<4xi32>>",
}
_INDICES = {"zero": 0, "one": 1, "four": 4}


@cache
def _type(kind):
    return Parser(context(), TYPES[kind]).parse_type()


def _parsed(text):
    text = re.sub(r"\$(\w)", lambda match: TYPES[match[1]], text)
    return Parser(context(), text).parse_module().body.block


@cache
def _symbols():
    ops = _parsed(Path(__file__).with_name("symbols.mlir").read_text()).ops
    return {op.sym_name.data: op for op in ops}


@cache
def _forall():
    return _parsed("scf.forall (%i) in (2) {}").first_op


@cache
def _prototype(letter):
    """The letter's ops, the names of the values that they take, and its results."""
    types = {name: TYPES[kind] for name, kind in zip("ab", letter.takes)}
    scalars = {"v": "i32", "c": "i1", **dict.fromkeys(_INDICES, "index")}
    types |= {name: scalars[name] for name in scalars if re.search(rf"%{name}\b", letter.text)}
    arguments = ", ".join(f"%{name}: {kind}" for name, kind in types.items())
    text = f"func.func @letter({arguments}) {{\n{letter.text}\nfunc.return\n}}"
    block = _parsed(text).first_op.body.block
    ops = list(block.ops)[:-1]
    results = [result for op in ops for result in op.results if result.name_hint == "r"]
    return ops, dict(zip(block.args, types)), results


def spell(word, kind):
    """The module, and the arguments of `@main` for each path."""
    speller = _Speller(word, _type(kind))
    return speller.module(), [list(each) for each in product(*speller.settings.values())]


class _Function:
    def __init__(self):
        self.entry = Block()
        self.region = Region(self.entry)
        self.given = {}
        """The arguments that were added on demand, by name."""


class _Speller:
    def __init__(self, word, kind):
        self._steps, self._kind = iter(word), kind
        self._function = self._main = _Function()
        self._block = self._main.entry
        self._values, self._symbols, self._counters = [], {}, []
        self._numbers = count(1)
        self._known = {}
        self.settings = {}
        """The values that each argument of `@main` takes."""

    def module(self):
        self._finish(self._main, "main", self._run(), None)
        return ModuleOp(list(self._symbols.values()))

    def _finish(self, function, name, results, visibility):
        self._add(func.ReturnOp(*results))
        signature = function.entry.arg_types, [result.type for result in results]
        self._symbols[name] = func.FuncOp(name, signature, function.region, visibility)

    def _add(self, op):
        self._block.add_op(op)
        return op

    def _given(self, name, kind=None, *settings):
        """Scalars are arguments, which the passes cannot fold and the checker need not run."""
        function = self._function
        kind, settings = self._known.setdefault(name, (kind, settings))
        if name not in function.given:
            function.given[name] = function.entry.insert_arg(kind, len(function.entry.args))
            if function is self._main:
                self.settings[name] = settings
        return function.given[name]

    def _scalar(self, name):
        if name in _INDICES:
            return self._given(name, IndexType(), _INDICES[name])
        number = next(self._numbers)
        if name == "c":
            return self._given(f"c{number}", i1, True, False)
        value = self._given(f"v{number}", i32, 100 * number)
        # No two iterations write the same, or sharing a buffer between them would not show.
        for counter in self._counters:
            value = self._add(arith.AddiOp(value, counter)).result
        return value

    def _run(self):
        """Spells the steps up to the end of the region, and gives what it yields."""
        for what, positions in self._steps:
            operands = [self._values[position] for position in positions]
            if isinstance(what, str):
                return operands
            if isinstance(what, Letter):
                results = self._statement(what, operands)
            else:
                results = getattr(self, f"_{what.name.replace('.', '_')}")(operands)
            self._values += results

    def _inside(self, block, values=(), counter=None):
        """Spells a region from `block` on. Its terminator is still to be added."""
        self._block, outer = block, len(self._values)
        self._values += values
        counters = self._counters
        self._counters = counters if counter is None else [*counters, counter]
        yielded = self._run()
        del self._values[outer:]
        self._counters = counters
        return yielded

    def _region(self, block, values=(), counter=None, end=scf.YieldOp):
        home, region = self._block, Region(block)
        yielded = self._inside(block, values, counter)
        self._add(end.create(operands=yielded))
        self._block = home
        return region, [value.type for value in yielded]

    def _statement(self, letter, operands):
        if letter.role == "argument":
            number = next(self._numbers)
            cells = np.arange(4, dtype=np.int32) + 10 * number
            return [self._given(f"a{number}", _type(letter.gives), cells)]
        ops, names, results = _prototype(letter)
        given = dict(zip("ab", operands))
        mapped = {old: given.get(name) or self._scalar(name) for old, name in names.items()}
        for op in ops:
            self._add(op.clone(mapped))
        for name in re.findall(r"@(\w+)", letter.text):
            if name not in self._symbols:
                self._symbols[name] = _symbols()[name].clone()
        return [mapped[result] for result in results]

    def _bounds(self):
        """A loop runs twice or not at all, and a loop inside it counts in other steps."""
        step = 10 ** len(self._counters)
        stop = self._given(f"stop{next(self._numbers)}", i32, 3 * step, step)
        return self._given(f"step{step}", i32, step), stop

    def _scf_if(self, _):
        condition = self._scalar("c")
        (then, types), (otherwise, _) = self._region(Block()), self._region(Block())
        return self._add(scf.IfOp(condition, types, then, otherwise)).results

    def _scf_for(self, inits):
        step, stop = self._bounds()
        block = Block(arg_types=[i32, *(init.type for init in inits)])
        body, _ = self._region(block, block.args[1:], block.args[0])
        return self._add(scf.ForOp(step, stop, step, inits, body)).results

    def _scf_while(self, inits):
        step, stop = self._bounds()
        types = [i32, *(init.type for init in inits)]
        test, block, home = Block(arg_types=types), Block(arg_types=types), self._block
        goes_on = arith.CmpiOp(test.args[0], stop, "slt")
        test.add_ops([goes_on, scf.ConditionOp(goes_on, *test.args)])
        body = Region(block)
        yielded = self._inside(block, block.args[1:], block.args[0])
        self._add(scf.YieldOp(self._add(arith.AddiOp(block.args[0], step)), *yielded))
        self._block = home
        return self._add(scf.WhileOp([step, *inits], types, Region(test), body)).results[1:]

    def _scf_execute_region(self, _):
        region, types = self._region(Block())
        op = scf.ExecuteRegionOp.create(result_types=types, regions=[region])
        return self._add(op).results

    def _scf_forall(self, _):
        op, home = self._add(_forall().clone()), self._block
        block = self._block = op.regions[0].block
        last = block.detach_op(block.last_op)
        self._inside(block, (), self._add(arith.IndexCastOp(block.args[0], i32)).result)
        block.add_op(last)
        self._block = home
        return op.results

    def _memref_alloca_scope(self, _):
        region, types = self._region(Block(), end=memref.AllocaScopeReturnOp)
        return self._add(memref.AllocaScopeOp.create(result_types=types, regions=[region])).results

    def _new_block(self, types=()):
        self._block.parent.add_block(block := Block(arg_types=types))
        return block

    def _cf_condition(self, _):
        """An empty arm gets no block, which makes a critical edge."""
        condition, home, arms = self._scalar("c"), self._block, []
        for _ in range(2):
            yielded = self._inside(first := self._new_block())
            arms.append((first, self._block, yielded))
        join, edges = self._new_block([value.type for value in yielded]), []
        for first, last, yielded in arms:
            if first.is_empty:
                first.parent.erase_block(first)
                edges += [join, yielded]
            else:
                last.add_op(cf.BranchOp(join, *yielded))
                edges += [first, []]
        home.add_op(cf.ConditionalBranchOp(condition, *edges))
        self._block = join
        return join.args

    def _cf_loop(self, inits):
        step, stop = self._bounds()
        header = self._new_block([i32, *(init.type for init in inits)])
        self._add(cf.BranchOp(header, step, *inits))
        counter, *carried = header.args
        yielded = self._inside(body := self._new_block(), carried, counter)
        self._add(cf.BranchOp(header, self._add(arith.AddiOp(counter, step)), *yielded))
        self._block = self._new_block()
        goes_on = arith.CmpiOp(counter, stop, "slt")
        header.add_ops([goes_on, cf.ConditionalBranchOp(goes_on, body, [], self._block, [])])
        return carried

    def _func_call(self, operands):
        home = self._function, self._block, self._counters
        callee = self._function = _Function()
        passed = [*operands, *self._counters]
        inner = [callee.entry.insert_arg(value.type, n) for n, value in enumerate(passed)]
        self._counters = inner[len(operands) :]
        results = self._inside(callee.entry, inner[: len(operands)])
        name = f"callee{next(self._numbers)}"
        self._finish(callee, name, results, "private")
        self._function, self._block, self._counters = home
        passed += map(self._given, callee.given)
        return self._add(func.CallOp(name, passed, [result.type for result in results])).results
