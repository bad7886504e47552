"""A repair to the count of a region's blocks, which xDSL's verifier asks for in every block."""

from xdsl.ir import Region, RegionBlocks

from xdsl_bufopt.compat import journal


def counted_blocks() -> None:
    """Counts once for each region that is verified, since verifying adds and removes no block."""
    verify_blocks, count = Region.verify, RegionBlocks.__len__
    known: dict[Region, int] = {}

    def verify(region: Region) -> None:
        known[region] = count(region.blocks)
        try:
            verify_blocks(region)
        finally:
            known.pop(region, None)

    def length(blocks: RegionBlocks) -> int:
        return known.get(blocks._region) or count(blocks)

    journal.replace(Region, "verify", verify)
    journal.replace(RegionBlocks, "__len__", length)
