"""The control-flow analyses against slow, obvious versions."""

from hypothesis import given, settings
from hypothesis import strategies as st
from xdsl.dialects import test
from xdsl.ir import Block, Region

from xdsl_bufopt.analysis.control.cfg import Cfg, successors
from xdsl_bufopt.support.graphs import TreeNode


@st.composite
def regions(draw):
    blocks = [Block() for _ in range(draw(st.integers(2, 10)))]
    for block in blocks:
        targets = draw(st.lists(st.sampled_from(blocks[1:]), max_size=3))
        block.add_op(test.TestTermOp(successors=targets))
    return Region(blocks)


def reached(starts, avoiding=None):
    found = [block for block in dict.fromkeys(starts) if block is not avoiding]
    for block in found:
        found += [s for s in set(successors(block)) if s not in found and s is not avoiding]
    return found


@settings(max_examples=400)
@given(regions())
def test_a_dominator_lies_on_every_path(region):
    cfg, entry = Cfg(region), region.first_block
    assert set(cfg.order) == set(reached([entry]))
    for above in cfg.order:
        around = reached([entry], avoiding=above)
        for below in cfg.order:
            assert cfg.dominates(above, below) == (below not in around)


@settings(max_examples=400)
@given(regions())
def test_cycles_are_the_blocks_that_reach_themselves(region):
    cfg = Cfg(region)
    for block in cfg.order:
        assert (block in cfg.header) == (block in reached(successors(block)))
        header = cfg.header.get(block)
        if header is None or header in cfg.tangled or header is block:
            continue
        assert cfg.dominates(header, block)
        assert header in reached([block], avoiding=cfg.outer_header.get(header))


@settings(max_examples=400)
@given(regions())
def test_the_order_goes_forward_and_keeps_each_cycle_together(region):
    cfg = Cfg(region)
    position = {block: n for n, block in enumerate(cfg.order)}
    cycles = {}
    for block in cfg.order:
        header = cfg.header.get(block)
        while header is not None:
            cycles.setdefault(header, []).append(block)
            header = cfg.outer_header.get(header)
        for target in successors(block):
            if position[target] <= position[block]:
                assert block in cycles.get(target, ()) or cfg.header[target] in cfg.tangled
    for header, blocks in cycles.items():
        assert cfg.order[position[header] :][: len(blocks)] == blocks


@given(st.lists(st.integers(0, 3), min_size=1, max_size=60), st.data())
def test_common_ancestor_is_the_first_shared_one(steps_back, data):
    nodes = [TreeNode(None)]
    for back in steps_back:
        nodes.append(TreeNode(nodes[max(len(nodes) - 1 - back, 0)]))

    def line(node):
        return [] if node is None else [node, *line(node.parent)]

    left, right = data.draw(st.sampled_from(nodes)), data.draw(st.sampled_from(nodes))
    assert left.common_ancestor(right) is next(n for n in line(left) if n in line(right))
    assert left.contains(right) == (left in line(right))
