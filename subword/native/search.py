"""Many binary searches in one array, which take their steps together: none waits for another."""

from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import helper


@helper
def find_last_up_to(edges: Array, count: int, values: Array, out: Array) -> None:
    """For each value, write the place of the last of `count` rising edges that is no greater.

    It is 0 if there is none.
    """
    for place in range(len(values)):
        out[place] = 0
    left = count
    while left > 1:
        half = left >> 1
        for place in range(len(values)):
            out[place] += half * (edges[index(out[place] + half)] <= values[place])
        left -= half
