"""The generated kernels and the checker together notice each way in which a plan can be wrong."""

from dataclasses import replace

import pytest
from programs.properties import Line, hold
from programs.scratchpads import scratchpad_program

from xdsl_bufopt.analysis.control.bounds import Bounds
from xdsl_bufopt.analysis.control.spans import Interval
from xdsl_bufopt.passes.static_memory import addresses, arenas

MOST_SEEDS = 100


def spoil_tenants(monkeypatch, change):
    right = arenas.Tenant
    monkeypatch.setattr(arenas, "Tenant", lambda *fields: change(right(*fields)))


def one_byte_short(monkeypatch):
    spoil_tenants(monkeypatch, lambda tenant: replace(tenant, size=max(0, tenant.size - 1)))


def ends_at_its_first_use(monkeypatch):
    spoil_tenants(
        monkeypatch, lambda t: replace(t, interval=Interval(t.interval.start, t.interval.start + 1))
    )


def half_aligned(monkeypatch):
    spoil_tenants(monkeypatch, lambda t: replace(t, alignment=max(1, t.alignment // 2)))


def bound_too_low(monkeypatch):
    right = Bounds.extents

    def extents(self, buffer):
        pairs = zip(right(self, buffer), buffer.type.get_shape())
        return [max(0, most - (declared < 0)) for most, declared in pairs]

    monkeypatch.setattr(Bounds, "extents", extents)


def callers_forgotten(monkeypatch):
    monkeypatch.setattr(addresses, "_live_at_calls", lambda *_: ())


@pytest.mark.parametrize(
    ("spoil", "arena", "fault"),
    [
        (one_byte_short, "none", "overlap"),
        (one_byte_short, "argument", "out of bounds"),
        (ends_at_its_first_use, "none", "overlap"),
        (ends_at_its_first_use, "heap", "%sum"),
        (half_aligned, "none", "misaligned"),
        (half_aligned, "global", "misaligned"),
        (bound_too_low, "none", "overlap"),
        (bound_too_low, "heap", "out of bounds"),
        (callers_forgotten, "none", "overlap"),
    ],
)
def test_a_wrong_plan_is_caught(monkeypatch, spoil, arena, fault):
    spoil(monkeypatch)
    line = Line(scratchpad_program, f"plan-static-memory{{arena={arena}}}")
    with pytest.raises(AssertionError, match=f"different\n.*{fault}"):
        for seed in range(MOST_SEEDS):
            hold(line, line.seeded(seed))
