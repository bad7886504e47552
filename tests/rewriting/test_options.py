from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import pytest
from xdsl.utils.arg_spec import parse_spec

from xdsl_bufopt import BufoptError
from xdsl_bufopt.rewriting.base import BufferPass


@dataclass(frozen=True)
class Demo(BufferPass):
    name = "demo"

    dry_run: bool = False
    fit: Literal["first-fit", "best-fit"] = "first-fit"
    limit: int | None = None
    ratio: float = 0.5
    names: tuple[str, ...] = ()
    on_move: Callable[[str], None] | None = field(default=None, metadata={"python_only": True})

    def run(self, module):
        pass


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("demo", Demo()),
        ("demo{dry-run}", Demo(dry_run=True)),
        ("demo{dry_run=1}", Demo(dry_run=True)),
        ("demo{dry-run=True}", Demo(dry_run=True)),
        ("demo{dry-run=FALSE}", Demo()),
        ("demo{dry-run=false limit}", Demo()),
        ("demo{fit=best-fit limit=0 ratio=2}", Demo(fit="best-fit", limit=0, ratio=2.0)),
        ("demo{names=f}", Demo(names=("f",))),
        ("demo{names=f,g}", Demo(names=("f", "g"))),
    ],
)
def test_options_are_read_and_printed(text, expected):
    assert Demo.from_spec(parse_spec(text)) == expected
    assert Demo.from_spec(parse_spec(str(expected))) == expected


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("dry_rn", "no option 'dry-rn'; its options are: dry-run, fit, limit, ratio, names$"),
        ("on-move=f", "no option 'on-move'"),
        ("dry-run=2", "'dry-run' of demo takes true or false, not '2'"),
        ("fit=worst", "takes one of first-fit, best-fit, not 'worst'"),
        ("fit", "but has no value"),
        ("limit=true", "takes an integer, not 'true'"),
        ("limit=1,2", "takes an integer, not '1,2'"),
        ("names=f,1", "takes a list, each item a string"),
    ],
)
def test_a_bad_option_is_named(option, message):
    with pytest.raises(BufoptError, match=message):
        Demo.from_spec(parse_spec(f"demo{{{option}}}"))


def test_a_missing_option_is_named():
    @dataclass(frozen=True, kw_only=True)
    class Needy(Demo):
        max_bytes: int

    with pytest.raises(BufoptError, match="needs the option 'max-bytes'"):
        Needy.from_spec(parse_spec("demo"))


def test_choices_are_checked_in_python_too():
    with pytest.raises(ValueError, match="one of first-fit, best-fit"):
        Demo(fit="worst")


def test_a_callback_is_left_out_of_the_text():
    assert str(Demo(limit=3, on_move=print)) == "demo{limit=3}"
