"""Driving the merge engine, and spelling what it learns."""

from collections.abc import Container
from typing import NamedTuple, Protocol

from subword.errors import warn
from subword.native.arrays import Array
from subword.progress import track
from subword.training.engine import Engine, with_room

_MERGES_PER_CALL = 2048
_WORRYING_LENGTH = 1000  # tokens that grow a character at a time cost the square of their length


class Merge(NamedTuple):
    """One step of training.

    Attributes:
        pair: The two tokens that were joined.
        count: How often the corpus had them side by side.
        score: What made the trainer choose them.
    """

    pair: tuple[str, str]
    count: int  # type: ignore[assignment]
    score: float


class Picker(Protocol):
    """A loop that chooses pairs. One serves one engine."""

    def run(self, engine: Engine, symbols: int) -> bool:
        """Merge for a while, until there are `symbols` at most. False if no pair is left."""


class Learned(NamedTuple):
    tokens: list[str]  # the new ones, in order
    names: list[str]  # of every symbol
    merges: Array

    def pairs(self) -> list[tuple[str, str]]:
        sides = (map(self.names.__getitem__, self.merges[s].tolist()) for s in ("left", "right"))
        return list(zip(*sides, strict=True))

    def history(self) -> list[Merge]:
        return list(
            map(Merge, self.pairs(), *(self.merges[k].tolist() for k in ("count", "score")))
        )


def learn(
    engine: Engine,
    picker: Picker,
    symbols: list[str],
    prefix: str,
    known: Container[str],
    wanted: int,
    progress: bool,
) -> Learned:
    """Merge until there are `wanted` tokens that are not `known`, or no pair is left.

    Two merges can spell the same string, or a special token. It then keeps its one id.
    """
    names, skip, has_more = list(symbols), len(prefix), True
    tokens: dict[str, None] = {}
    has_warned = False
    with track(progress, "Merging", wanted, "tokens") as advance:
        while has_more and len(tokens) < wanted:
            before, step = len(tokens), min(wanted - len(tokens), _MERGES_PER_CALL)
            engine = with_room(engine, step)
            has_more = picker.run(engine, len(names) + step)
            made = engine.merges[len(names) : engine.totals["symbols"][0]]
            for left, right in zip(made["left"].tolist(), made["right"].tolist(), strict=True):
                name = names[left] + names[right][skip:]
                names.append(name)
                if name not in known:
                    tokens[name] = None
            advance(len(tokens) - before)
            if not has_warned and (length := engine.symbols["length"].max()) > _WORRYING_LENGTH:
                has_warned = True
                warn(
                    f"A token has grown to {length:,} characters, and such tokens take much time "
                    "and memory. Limit them with max_token_length (--max-token-length)."
                )
    return Learned(list(tokens), names, engine.merges[len(symbols) : len(names)].copy())
