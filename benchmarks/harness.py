"""
Writes the MLIR that calls a function on made-up inputs and times the call.

For each byte on standard input, `@benchmark_main` fills the arguments again, since the function may
overwrite them, and makes one call. It prints the call's nanoseconds and a hash of its results.
"""

import re
import time
from collections.abc import Callable
from itertools import count

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, MemRefType, TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from xdsl_bufopt import BufoptError
from xdsl_bufopt.reading import new_context, read_module

ENTRY = "benchmark_main"
DYNAMIC_SIZE = 4

_FRAME = """
llvm.func @getchar() -> i32
llvm.func @fflush(!llvm.ptr) -> i32
llvm.func @clock_gettime(i32, !llvm.ptr) -> i32
llvm.func @pthread_create(!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> i32
llvm.func @pthread_join(i64, !llvm.ptr) -> i32
llvm.func @printI64(i64)
llvm.func @printNewline()
func.func private @benchmark_now() -> i64 {{
  %one = arith.constant 1 : i64
  %billion = arith.constant 1000000000 : i64
  %clock = arith.constant {clock} : i32
  %cell = llvm.alloca %one x !llvm.struct<(i64, i64)> : (i64) -> !llvm.ptr
  %code = llvm.call @clock_gettime(%clock, %cell) : (i32, !llvm.ptr) -> i32
  %time = llvm.load %cell : !llvm.ptr -> !llvm.struct<(i64, i64)>
  %seconds = llvm.extractvalue %time[0] : !llvm.struct<(i64, i64)>
  %rest = llvm.extractvalue %time[1] : !llvm.struct<(i64, i64)>
  %whole = arith.muli %seconds, %billion : i64
  %now = arith.addi %whole, %rest : i64
  return %now : i64
}}
func.func private @benchmark_print(%number: i64) {{
  %all = llvm.mlir.zero : !llvm.ptr
  llvm.call @printI64(%number) : (i64) -> ()
  llvm.call @printNewline() : () -> ()
  %code = llvm.call @fflush(%all) : (!llvm.ptr) -> i32
  return
}}
func.func private @benchmark_mix(%state: memref<i64>, %number: i64) -> i64 {{
  %factor = arith.constant 6364136223846793005 : i64
  %shift = arith.constant 40 : i64
  %old = memref.load %state[] : memref<i64>
  %sum = arith.addi %old, %number : i64
  %new = arith.muli %sum, %factor : i64
  memref.store %new, %state[] : memref<i64>
  %high = arith.shrui %new, %shift : i64
  return %high : i64
}}
// A new thread gets a fresh heap. The compiler has left holes in this one, at random.
llvm.func @{entry}() {{
  %null = llvm.mlir.zero : !llvm.ptr
  %one = arith.constant 1 : i64
  %cell = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  %body = llvm.mlir.addressof @benchmark_thread : !llvm.ptr
  %started = llvm.call @pthread_create(%cell, %null, %body, %null)
    : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> i32
  %thread = llvm.load %cell : !llvm.ptr -> i64
  %joined = llvm.call @pthread_join(%thread, %null) : (i64, !llvm.ptr) -> i32
  llvm.return
}}
llvm.func @benchmark_thread(%null: !llvm.ptr) -> !llvm.ptr {{
  func.call @benchmark_serve() : () -> ()
  llvm.return %null : !llvm.ptr
}}
func.func private @benchmark_serve() {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.constant {size} : index
  %one = arith.constant 1 : i64
  %end = arith.constant -1 : i32
  %state = memref.alloca() : memref<i64>
  {setup}
  scf.while : () -> () {{
    %byte = llvm.call @getchar() : () -> i32
    %more = arith.cmpi ne, %byte, %end : i32
    scf.condition(%more)
  }} do {{
    memref.store %one, %state[] : memref<i64>
    {call}
    scf.yield
  }}
  return
}}
"""
# Inlined into every loop, it would only slow the compiler.
_MIX = "func.call @benchmark_mix(%state, {}) {{no_inline}} : (memref<i64>, i64) -> i64"
_NOW = "func.call @benchmark_now() : () -> i64"


def _on_buffers(type: Attribute) -> Attribute:
    return MemRefType(type.element_type, type.shape) if isinstance(type, TensorType) else type


class _Writer:
    def __init__(self) -> None:
        self.setup: list[str] = []
        self.lines: list[str] = []
        self._names = (f"%v{n}" for n in count())

    def let(self, op: str) -> str:
        name = next(self._names)
        self.lines.append(f"{name} = {op}")
        return name

    def _each_cell(self, buffer: str, type: MemRefType, visit: Callable[[str], None]) -> None:
        indices = [next(self._names) for _ in type.get_shape()]
        for axis, index in enumerate(indices):
            number = self.let(f"arith.constant {axis} : index")
            size = self.let(f"memref.dim {buffer}, {number} : {type}")
            self.lines.append(f"scf.for {index} = %c0 to {size} step %c1 {{")
        visit(f"{buffer}[{', '.join(indices)}] : {type}")
        self.lines.append("}" * len(indices))

    def _scalar(self, type: Attribute) -> str:
        """Integers are 0 or 1, to serve as indices. Floats are positive, to serve as variances."""
        bits = self.let(_MIX.format("%one"))
        if isinstance(type, IndexType | IntegerType):
            return self._cast(self.let(f"arith.andi {bits}, %one : i64"), "i64", type, "trunci")
        if not isinstance(type, AnyFloat):
            raise BufoptError(f"cannot make up a value of type {type}")
        # Small weights keep a deep network's values finite.
        scale = self.let(f"arith.constant {2.0**-28:.17e} : f64")
        real = self.let(f"arith.uitofp {bits} : i64 to f64")
        return self._cast(self.let(f"arith.mulf {real}, {scale} : f64"), "f64", type, "truncf")

    def _cast(self, value: str, source: object, target: object, op: str) -> str:
        if str(source) == str(target):
            return value
        op = "index_cast" if "index" in (str(source), str(target)) else op
        return self.let(f"arith.{op} {value} : {source} to {target}")

    def argument(self, type: Attribute) -> str:
        if not isinstance(type, MemRefType):
            return self._scalar(type)
        buffer, sizes = next(self._names), ["%size" for n in type.get_shape() if n < 0]
        self.setup.append(
            f"{buffer} = memref.alloc({', '.join(sizes)}) {{alignment = 64}} : {type}"
        )

        def fill(cell: str) -> None:
            self.lines.append(f"memref.store {self._scalar(type.element_type)}, {cell}")

        self._each_cell(buffer, type, fill)
        return buffer

    def hash(self, value: str, type: Attribute) -> None:
        if isinstance(type, MemRefType):
            element = type.element_type
            self._each_cell(
                value, type, lambda at: self.hash(self.let(f"memref.load {at}"), element)
            )
            self.lines.append(f"memref.dealloc {value} : {type}")
        elif isinstance(type, IndexType | IntegerType):
            self.let(_MIX.format(self._cast(value, type, "i64", "extui")))
        elif isinstance(type, AnyFloat):
            wide = self._cast(value, type, "f64", "extf")
            self.let(_MIX.format(self._cast(wide, "f64", "i64", "bitcast")))
        else:
            raise BufoptError(f"cannot compare results of type {type}")


def harness_for(original: str, name: str) -> str:
    """For the first public function of the program, once that is on buffers."""
    module = read_module(new_context(), original, name)
    functions = (op for op in module.ops if isinstance(op, FuncOp) and not op.is_declaration)
    public = (op for op in functions if not op.sym_visibility or op.sym_visibility.data == "public")
    if (function := next(public, None)) is None:
        raise BufoptError(f"{name} has no public function")
    inputs = [_on_buffers(type) for type in function.function_type.inputs]
    results = [_on_buffers(type) for type in function.function_type.outputs]
    writer = _Writer()
    arguments = ", ".join([writer.argument(type) for type in inputs])
    signature = f"({', '.join(map(str, inputs))}) -> ({', '.join(map(str, results))})"
    bind = f"%result:{len(results)} = " if results else ""
    # Inlined, the function would be optimised for these very arguments.
    call = f'{bind}func.call @"{function.sym_name.data}"({arguments}) {{no_inline}} : {signature}'
    writer.lines += [f"%start = {_NOW}", call, f"%stop = {_NOW}"]
    for position, type in enumerate(results):
        writer.hash(f"%result#{position}", type)
    for figure in ("arith.subi %stop, %start : i64", "memref.load %state[] : memref<i64>"):
        writer.lines.append(f"func.call @benchmark_print({writer.let(figure)}) : (i64) -> ()")
    return _FRAME.format(
        entry=ENTRY,
        clock=time.CLOCK_THREAD_CPUTIME_ID,
        size=DYNAMIC_SIZE,
        setup="\n".join(writer.setup),
        call="\n".join(writer.lines),
    )


def with_harness(output: str, harness: str) -> str:
    opening = re.compile(r"^(builtin\.)?module\b.*\{$", re.MULTILINE)
    return opening.sub(lambda line: line[0] + harness, output, count=1)
