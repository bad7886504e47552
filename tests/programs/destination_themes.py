"""The exhaustive search's theme for values that are computed where a copy would put them."""

from programs.letters import Family
from programs.themes import MAP_PART, PAD, SUM_PART, TILE
from programs.words import Letter

JOIN = Letter("join", "tt", "T", "%r = tensor.concat dim(0) %a, %b : ($t, $t) -> $T")

THEMES = {
    "joined-parts": Family("T", 4, (TILE, MAP_PART, SUM_PART, JOIN, PAD), (("bufopt",),), False),
}
