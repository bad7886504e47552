"""Users' ops that start work, or that name more than a callee."""

import pytest
from programs.properties import Line, hold, parse, transform
from xdsl.context import Context
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, traits_def
from xdsl.parser import Parser

from xdsl_bufopt import BufoptError, BufoptPass, DestinationStyle, register

B, T = "memref<4xi32>", "tensor<4xi32>"


def after(passes, text):
    transform(Line(None, passes), module := parse(text))
    module.verify()
    return str(module)


def fetching(body):
    return f"""
    func.func @f(%in: {T}, %x: i32, %n: index) -> (i32, i32) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %empty = tensor.empty() : {T}
      %new, %token = "own.fetch"(%in, %empty) : ({T}, {T}) -> ({T}, i32)
      {body}
      %a = tensor.extract %last[%c1] : {T}
      %b = tensor.extract %new[%c1] : {T}
      return %a, %b : i32, i32
    }}"""


WAIT = '"own.await"(%token) : (i32) -> ()'
UPDATES = f"""
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%own = %new) -> ({T}) {{
      {WAIT}
      %updated = tensor.insert %x into %own[%i] : {T}
      scf.yield %updated : {T}
    }}"""


@pytest.mark.parametrize("passes", ["bufopt", "one-shot-bufferize"])
def test_a_tensor_is_not_copied_before_its_wait(passes):
    module = parse(fetching(f"{UPDATES}\n{WAIT}"))
    before = str(module)
    with pytest.raises(BufoptError, match="own.fetch in @f would be copied before the wait"):
        transform(Line(None, passes), module)
    assert str(module) == before


def test_a_tensor_may_be_copied_after_its_wait():
    output = after("bufopt", fetching(f"{WAIT}\n{UPDATES}"))
    assert output.index("own.await") < output.index("memref.copy")


def across_a_call(where, before):
    """The loop that copies the tensor is in a callee or a caller of the function that fetches."""
    whole = fetching(f"{before}\n{UPDATES}")
    fetch = f'"own.fetch"(%in, %empty) : ({T}, {T}) -> ({T}, i32)'
    if where == "caller":
        return f"""
        func.func private @start(%in: {T}, %empty: {T}) -> ({T}, i32) {{
          %new, %token = {fetch}
          return %new, %token : {T}, i32
        }}""" + whole.replace('"own.fetch"', "func.call @start")
    callee = whole.replace(f"%new, %token = {fetch}", "")
    return f"""
    func.func @main(%in: {T}, %x: i32, %n: index) -> (i32, i32) {{
      %empty = tensor.empty() : {T}
      %new, %token = {fetch}
      %a, %b = func.call @f(%new, %token, %x, %n) : ({T}, i32, i32, index) -> (i32, i32)
      return %a, %b : i32, i32
    }}""" + callee.replace(f"@f(%in: {T}", f"private @f(%new: {T}, %token: i32")


@pytest.mark.parametrize("where", ["caller", "callee"])
@pytest.mark.parametrize("before", ["", '"own.await"(%x) : (i32) -> ()'])
def test_a_tensor_is_not_copied_before_its_wait_in_another_function(where, before):
    with pytest.raises(BufoptError, match="would be copied before the wait"):
        after("bufopt", across_a_call(where, before))


@pytest.mark.parametrize("where", ["caller", "callee"])
def test_a_tensor_may_be_copied_after_its_wait_in_another_function(where):
    output = after("bufopt", across_a_call(where, WAIT))
    assert output.index("own.await") < output.index("memref.copy")


def test_a_tensor_may_be_copied_after_a_call_that_waits_for_it():
    helper = f"func.func private @finish(%token: i32) {{ {WAIT} return }}"
    call = "func.call @finish(%token) : (i32) -> ()"
    output = after("bufopt", helper + fetching(f"{call}\n{UPDATES}"))
    assert output.index("call @finish") < output.index("memref.copy")


def test_the_previous_tile_may_be_copied_while_the_next_is_fetched():
    loop = f"""
    %last, %open, %sum = scf.for %i = %c0 to %n step %c1
        iter_args(%tile = %new, %due = %token, %s = %x) -> ({T}, i32, i32) {{
      %room = tensor.empty() : {T}
      %next, %later = "own.fetch"(%in, %room) : ({T}, {T}) -> ({T}, i32)
      "own.await"(%due) : (i32) -> ()
      %updated = tensor.insert %s into %tile[%i] : {T}
      %y = func.call @use(%updated, %tile) : ({T}, {T}) -> i32
      scf.yield %next, %later, %y : {T}, i32, i32
    }}
    "own.await"(%open) : (i32) -> ()"""
    read = f'{T} {{bufferization.access = "read"}}'
    output = after("bufopt", f"func.func private @use({read}, {read}) -> i32 {fetching(loop)}")
    assert output.index("own.await") < output.index("memref.copy")


@pytest.mark.parametrize(("queue", "is_freed"), [("%c0", False), ("%c1", True)])
def test_unawaited_work_takes_the_wait_only_in_its_own_queue(queue, is_freed):
    text = f"""
    func.func @f(%x: i32, %out: {B}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      scf.parallel (%i) = (%c0) to (%c1) step (%c1) {{
        "own.signal"({queue}) : (index) -> ()
      }}
      %m = memref.alloc() : {B}
      linalg.fill ins(%x : i32) outs(%m : {B})
      "own.push"(%c0, %m, %out) : (index, {B}, {B}) -> ()
      "own.pop"(%c0) : (index) -> ()
      return
    }}"""
    assert ("memref.dealloc" in after("bufopt", text)) == is_freed


def queueing(*lines):
    body = "\n".join(lines)
    return f"""
    func.func @f(%x: i32, %c: i1, %n: index, %out: {B}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %m = memref.alloc() : {B}
      linalg.fill ins(%x : i32) outs(%m : {B})
      {body}
      return
    }}"""


POP, DRAIN = '"own.pop"(%c0) : (index) -> ()', '"own.drain"() : () -> ()'


@pytest.mark.parametrize(("queue", "waits"), [("%c0", 2), ("%c1", 1)])
def test_followed_work_lasts_until_the_wait_that_its_follower_gets(queue, waits):
    text = queueing(
        f'"own.signal"({queue}) : (index) -> ()',
        f'%token = "own.fetch"(%m, %out) : ({B}, {B}) -> i32',
        '"own.signal_after"(%c0, %token) : (index, i32) -> ()',
        POP,
        POP.replace("%c0", queue),
    )
    before_free, _ = after("bufopt", text).split("memref.dealloc")
    assert before_free.count("own.pop") == waits


def behind_a_signal(queue, *lines):
    """The fetch is awaited through a queue, whose first wait an earlier entry may take."""
    return fetching(
        "\n".join(
            [
                "%unknown = arith.subi %n, %c1 : index",
                f'"own.signal"({queue}) : (index) -> ()',
                '"own.signal_after"(%c0, %token) : (index, i32) -> ()',
                *lines,
            ]
        )
    )


def test_a_tensor_is_not_copied_after_a_wait_that_earlier_work_takes():
    with pytest.raises(BufoptError, match="would be copied before the wait"):
        after("bufopt", behind_a_signal("%c0", POP, UPDATES.replace(WAIT, POP)))


def test_a_tensor_is_not_copied_after_a_wait_that_the_work_of_a_callee_takes():
    signal = '"own.signal"(%c0) : (index) -> ()'
    text = behind_a_signal("%c0", POP, UPDATES.replace(WAIT, POP))
    text = text.replace(signal, "func.call @signal(%c0) : (index) -> ()")
    callee = f"func.func private @signal(%c0: index) {{ {signal}\n return }}"
    with pytest.raises(BufoptError, match="would be copied before the wait"):
        after("bufopt", callee + text)


@pytest.mark.parametrize(
    ("queue", "lines"),
    [
        ("%c0", (POP, POP, UPDATES)),
        ("%c1", (POP, UPDATES)),
        ("%unknown", (POP, f"%last = tensor.insert %x into %new[%c1] : {T}", DRAIN)),
    ],
)
def test_a_tensor_may_be_copied_once_its_counted_wait_is_sure(queue, lines):
    assert "memref.copy" in after("bufopt", behind_a_signal(queue, *lines))


def one_iteration_later(first, wait, *last):
    """Each iteration copies what the one before has fetched, in a loop that holds the wait."""
    updates = UPDATES.replace(WAIT, wait).replace("%new", "%tile").replace("%last", "%changed")
    return fetching(f"""
    {WAIT}
    %last, %open, %sum = scf.for %j = %c0 to %n step %c1
        iter_args(%tile = %new, %due = %token, %s = %x) -> ({T}, i32, i32) {{
      {first}
      {updates}
      %y = tensor.extract %changed[%c0] : {T}
      %z = tensor.extract %tile[%c0] : {T}
      %both = arith.addi %y, %z : i32
      %room = tensor.empty() : {T}
      %next, %later = "own.fetch"(%in, %room) : ({T}, {T}) -> ({T}, i32)
      {" ".join(last)}
      scf.yield %next, %later, %both : {T}, i32, i32
    }}""").replace(f"%a = tensor.extract %last[%c1] : {T}", "%a = arith.addi %sum, %x : i32")


@pytest.mark.parametrize("branches", [0, 3, 200])
def test_a_path_without_a_wait_does_not_hide_an_early_copy_on_another(branches):
    wait = WAIT.replace("%token", "%due")
    first = "%p = arith.cmpi eq, %j, %c1 : index\n" + f"scf.if %p {{ {wait} }}\n" * branches
    with pytest.raises(BufoptError, match="would be copied before the wait"):
        after("bufopt", one_iteration_later(first, wait))


@pytest.mark.parametrize("is_awaited", [False, True])
def test_a_pending_tensor_may_go_round_a_loop_through_a_select(is_awaited):
    wait = WAIT.replace("%token", "%due")
    choice = f"%p = arith.cmpi ne, %j, %c1 : index\n%chosen = arith.select %p, %next, %in : {T}"
    text = one_iteration_later(wait * is_awaited, wait, choice)
    text = text.replace("yield %next", "yield %chosen")
    passes = "one-shot-bufferize{allow-return-allocs-from-loops}"
    if is_awaited:
        assert "memref.copy" in after(passes, text)
    else:
        with pytest.raises(BufoptError, match="would be copied before the wait"):
            after(passes, text)


@pytest.mark.parametrize("first", ["", DRAIN, WAIT.replace("%token", "%due")])
def test_the_work_of_a_callee_may_take_the_wait_of_the_previous_iteration(first):
    callee = 'func.func private @signal(%q: index) { "own.signal"(%q) : (index) -> ()\n return }'
    text = callee + one_iteration_later(
        first,
        POP,
        "func.call @signal(%c0) : (index) -> ()",
        '"own.signal_after"(%c0, %later) : (index, i32) -> ()',
        POP,
    )
    if first:
        assert "memref.copy" in after("bufopt", text)
    else:
        with pytest.raises(BufoptError, match="would be copied before the wait"):
            after("bufopt", text)


@pytest.mark.parametrize("is_awaited", [False, True])
@pytest.mark.parametrize(
    ("passes", "marks", "is_pending"),
    [
        ("bufopt", ", llvm.returned", True),
        ("bufopt", ', llvm.returned, bufferization.access = "read"', False),
        ("bufopt", "", False),
        ("one-shot-bufferize{bufferize-function-boundaries}", "", True),
    ],
)
def test_a_tensor_is_not_copied_while_a_library_fills_it(passes, marks, is_pending, is_awaited):
    flush = "func.call @flush() : () -> ()"
    text = f"""
    func.func private @receive({T} {{bufopt.keeps{marks}}}) -> {T}
    func.func private @flush() attributes {{bufopt.waits}}
    """ + fetching(flush * is_awaited + UPDATES.replace(WAIT, flush)).replace(
        f', %token = "own.fetch"(%in, %empty) : ({T}, {T}) -> ({T}, i32)',
        f" = func.call @receive(%empty) : ({T}) -> {T}",
    )
    if is_pending and not is_awaited:
        with pytest.raises(BufoptError, match="would be copied before the wait"):
            after(passes, text)
    else:
        assert "memref.copy" in after(passes, text)


@pytest.mark.parametrize("is_inside", [False, True])
def test_a_call_may_wait_for_what_a_library_began_in_the_previous_iteration(is_inside):
    finish = "func.call @finish() : () -> ()"
    text = f"""
    func.func private @receive({T} {{bufopt.keeps, llvm.returned}}) -> {T}
    func.func private @flush() attributes {{bufopt.waits}}
    func.func private @finish() {{ func.call @flush() : () -> ()  return }}
    """ + one_iteration_later(finish * is_inside, finish).replace(WAIT, WAIT + finish).replace(
        f', %later = "own.fetch"(%in, %room) : ({T}, {T}) -> ({T}, i32)',
        f" = func.call @receive(%room) : ({T}) -> {T}\n%later = arith.constant 0 : i32",
    )
    if is_inside:
        assert "memref.copy" in after("bufopt", text)
    else:
        with pytest.raises(BufoptError, match="would be copied before the wait"):
            after("bufopt", text)


OTHER_POP = POP.replace("%c0", "%c1")
PUSH = f'"own.push"(%c0, %m, %out) : (index, {B}, {B}) -> ()'
BEHIND = '"own.signal_behind"(%c1, %c0) : (index, index) -> ()'
IN_TWO_QUEUES = [
    '"own.signal_both"(%c0, %c1) : (index, index) -> ()',
    f'"own.signal"(%c0) : (index) -> ()\n{BEHIND}',
]


@pytest.mark.parametrize("entry", IN_TWO_QUEUES)
@pytest.mark.parametrize("rest", [(OTHER_POP, PUSH, POP, POP), (PUSH, POP, OTHER_POP, POP)])
def test_a_counted_ticket_takes_a_wait_whatever_else_ends_its_work(entry, rest):
    before_free, _ = after("bufopt", queueing(entry, *rest)).split("memref.dealloc")
    assert before_free.count("own.pop") == 3


@pytest.mark.parametrize("entry", IN_TWO_QUEUES)
@pytest.mark.parametrize("is_collected", [False, True])
def test_a_callee_may_leave_the_ticket_of_work_that_has_ended(entry, is_collected):
    callee = queueing(entry, OTHER_POP, POP * is_collected).replace("@f", "@g")
    caller = queueing(f"func.call @g(%x, %c, %n, %out) : (i32, i1, index, {B}) -> ()", PUSH, POP)
    _, output = after("bufopt", callee + caller).split("func.func @f")
    assert ("memref.dealloc" in output) == is_collected


def test_a_ticket_that_is_given_twice_takes_two_waits():
    text = queueing('"own.signal_both"(%c0, %c0) : (index, index) -> ()', PUSH, POP, POP, POP)
    before_free, _ = after("bufopt", text).split("memref.dealloc")
    assert before_free.count("own.pop") == 3


def test_a_ticket_that_no_wait_names_holds_no_buffer():
    text = queueing("scf.for %i = %c0 to %n step %c1 {", PUSH, BEHIND, OTHER_POP, "}")
    assert "memref.dealloc" in after("bufopt", text)


def test_work_whose_key_is_out_of_scope_still_takes_a_wait():
    text = queueing(
        "scf.if %c {",
        "%q = arith.subi %n, %c1 : index",
        '"own.signal"(%q) : (index) -> ()',
        "}",
        f'"own.push"(%c0, %m, %out) : (index, {B}, {B}) -> ()',
        POP,
        DRAIN,
    )
    output = after("bufopt", text)
    assert output.index("own.drain") < output.index("memref.dealloc")


def test_a_wait_for_all_ends_any_number_of_pieces_whose_keys_are_out_of_scope():
    text = queueing(
        "scf.for %i = %c0 to %n step %c1 {",
        f'"own.push"(%i, %m, %out) : (index, {B}, {B}) -> ()',
        "}",
        DRAIN,
    )
    output = after("bufopt", text)
    assert output.index("own.drain") < output.index("memref.dealloc")


@pytest.mark.parametrize("waits", [False, True])
@pytest.mark.parametrize("comes_first", [False, True])
def test_an_indirect_callee_takes_only_later_waits_and_only_if_it_leaves_work(waits, comes_first):
    pop, call = '"own.pop"(%q) : (index) -> ()', "func.call_indirect %f(%q) : (index) -> ()"
    text = f"""
    func.func private @signal(%q: index) {{
      "own.signal"(%q) : (index) -> ()
      {pop * waits}
      return
    }}
    func.func @f(%q: index, %x: i32, %out: {B}) {{
      %f = func.constant @signal : (index) -> ()
      {call * comes_first}
      %m = memref.alloc() : {B}
      linalg.fill ins(%x : i32) outs(%m : {B})
      "own.push"(%q, %m, %out) : (index, {B}, {B}) -> ()
      {pop}
      {call}
      return
    }}"""
    assert ("memref.dealloc" in after("bufopt", text)) == (waits or not comes_first)


@pytest.mark.parametrize("arena", ["argument", "global", "none"])
def test_a_spawned_function_has_its_arena_on_the_heap_or_nowhere(arena):
    text = f"""
    func.func private @worker(%out: {B}) {{
      %t = memref.alloc() : {B}
      memref.copy %out, %t : {B} to {B}
      return
    }}
    func.func @main(%out: {B}) {{
      "own.spawn"(%out) <{{callee = @worker}}> : ({B}) -> ()
      return
    }}"""
    with pytest.raises(BufoptError, match=f"@worker cannot have arena={arena}"):
        after(f"plan-static-memory{{arena={arena}}}", text)


@pytest.mark.parametrize("waits", [False, True])
def test_a_result_is_cloned_only_if_an_indirect_callee_has_waited(waits):
    tag = "memref<1xi32>"
    type = f"({B}, {B}, {tag}) -> ()"
    text = f"""
    func.func private @start(%in: {B}, %m: {B}, %tag: {tag}) {{
      %c0 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      memref.dma_start %in[%c0], %m[%c0], %c4, %tag[%c0] : {B}, {B}, {tag}
      {f"memref.dma_wait %tag[%c0], %c4 : {tag}" * waits}
      return
    }}
    func.func @main(%in: {B}, %m: {B}, %tag: {tag}) -> {B} {{
      %f = func.constant @start : {type}
      func.call_indirect %f(%in, %m, %tag) : {type}
      return %m : {B}
    }}"""
    hold(Line(None, "bufopt"), text)
    assert ("bufferization.clone" in after("bufopt", text)) == waits


def test_a_new_symbol_avoids_the_name_of_an_unregistered_one():
    text = f"""
    "unknown.symbol"() {{sym_name = "__constant_4xi32"}} : () -> ()
    func.func @main(%i: index) -> i32 {{
      %k = arith.constant dense<[1, 2, 3, 4]> : {T}
      %y = tensor.extract %k[%i] : {T}
      return %y : i32
    }}"""
    assert "memref.get_global @__constant_4xi32_0" in after("bufopt", text)


@irdl_op_definition
class MislabelledOp(IRDLOperation):
    name = "link.send"
    data = operand_def()
    traits = traits_def(DestinationStyle())


def test_a_destination_without_a_result_is_refused_by_name():
    (ctx := register(Context())).load_op(MislabelledOp)
    text = f'func.func @f(%t: {T}) {{ "link.send"(%t) : ({T}) -> ()  return }}'
    with pytest.raises(BufoptError, match=r"(?s)link\.send.*Bufferizable"):
        BufoptPass().apply(ctx, Parser(ctx, text).parse_module())
