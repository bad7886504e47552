"""
The repairs that show in a cost or in a file, each with a question that only it answers with yes.

Imports nothing of the package. As a script, it prints those that plain xDSL answers with yes.
"""

import tracemalloc
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from repair_cases import holding, round_trip
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin, ModuleOp
from xdsl.dialects.cf import Cf
from xdsl.dialects.func import Func, FuncOp
from xdsl.ir import Dialect, RegionBlocks
from xdsl.parser import Parser
from xdsl.traits import SymbolOpInterface, SymbolTable
from xdsl.utils.exceptions import AlreadyRegisteredConstructException
from xdsl.xdsl_opt_main import xDSLOptMain

from xdsl_bufopt.compat.core.offers import Offer


def large_splats():
    text = "dense<1.500000e+00> : tensor<500000xf32>"
    round_trip(holding("dense<1.0> : tensor<f32>"))
    tracemalloc.start()
    try:
        return text in round_trip(holding(text)) and tracemalloc.get_traced_memory()[1] < 500_000
    finally:
        tracemalloc.stop()


def indexed_symbols():
    names = [f"f{k}" for k in range(50)]
    module = ModuleOp([FuncOp.external(name, [], []) for name in names])
    name_of = SymbolOpInterface.get_sym_attr_name
    with patch.object(
        SymbolOpInterface, "get_sym_attr_name", autospec=True, side_effect=name_of
    ) as asked:
        found = [SymbolTable.lookup_symbol(module, name) for name in names]
    return found == list(module.ops) and asked.call_count <= 2 * len(names)


def counted_blocks():
    branches = "".join(f"cf.br ^b{k}\n^b{k}:\n" for k in range(50))
    context = Context()
    for dialect in (Builtin, Cf, Func):
        context.load_dialect(dialect)
    module = Parser(context, f"func.func @f() {{\n{branches}func.return\n}}").parse_module()
    walk = RegionBlocks.__iter__
    with patch.object(RegionBlocks, "__iter__", autospec=True, side_effect=walk) as walked:
        module.verify()
    return walked.call_count < 20


def rewritten(name, data):
    with TemporaryDirectory() as folder:
        (file := Path(folder, name)).write_bytes(data)
        try:
            xDSLOptMain(args=[str(file), "-o", str(file)]).run()
        except Exception as error:
            return str(error)
        return file.read_text()


def whole_output():
    return "builtin.module @kept" in rewritten("f.mlir", b"module @kept {}")


def bytecode_files():
    return "bytecode" in rewritten("f.mlirbc", b"ML\xefR\x0d")


def shared_names():
    met = []

    class Recording(Offer):
        def __call__(self):
            return Dialect("d")

        def meet(self, ctx, other):
            met.append(other)

    ctx = Context()
    ctx.register_dialect("d", Recording())
    with suppress(AlreadyRegisteredConstructException):
        ctx.register_dialect("d", Dialect)
    return met == [Dialect]


CASES = {
    case.__name__: case
    for case in (
        large_splats,
        indexed_symbols,
        counted_blocks,
        whole_output,
        bytecode_files,
        shared_names,
    )
}

if __name__ == "__main__":
    print([name for name, case in CASES.items() if case()])
