"""Growing a vocabulary by merging pairs: driving the engine, and spelling what it learns."""

from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from subword.encoding.engine.model import NO_LIMIT
from subword.errors import warn
from subword.native.arrays import Array
from subword.stored.pickles import reduced
from subword.training.documents import documents_of
from subword.training.engine import Engine, build_engine, with_room
from subword.training.plan import Plan
from subword.training.tally import Counted
from subword.training.whole_characters import merge_rule
from subword.workers import Workers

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

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, self._asdict())


class Picker(Protocol):
    """A loop that chooses pairs. One serves one engine."""

    def run(self, engine: Engine, symbols: int) -> bool:
        """Merge for a while, until there are `symbols` at most. False if no pair is left."""


class Learned(NamedTuple):
    tokens: list[str]  # the new ones, in order
    names: list[str]  # of every symbol
    merges: Array

    def pairs(self) -> list[tuple[str, str]]:
        names = np.array(self.names, object)
        return list(zip(names[self.merges["left"]], names[self.merges["right"]], strict=True))

    def history(self) -> list[Merge]:
        counts = self.merges["count"].tolist()
        scores = self.merges["score"].tolist()
        return list(map(Merge, self.pairs(), counts, scores))


class Growth(NamedTuple):
    """How `extend` adds to a vocabulary of some kind. It always merges by frequency."""

    needs_every_merge: bool  # whether encoding reaches a token only through its parts
    longest_term: int = NO_LIMIT
    longest_token: int = NO_LIMIT  # of those that are learnt from a corpus
    surplus: float = 1.0  # it merges so many times the entries that are wanted
    prune: Callable[..., list[str]] | None = None  # picks that number; by default, the first
    whole_characters: bool = False  # whether merges obey the rule for byte-level entries


def grow(
    plan: Plan, words: Counted, picker: Picker, size: int, max_length: int, workers: Workers
) -> tuple[list[str], Learned]:
    """Choose the alphabet, and merge up to `size` tokens. Give the first tokens, and the rest.

    Where characters compete with merges, all of them take part in merging. That is as if the losers
    had been left out: a character is at least as frequent as any pair that holds it, so it wins a
    place before the pair does.
    """
    alphabet = plan.alphabet_of(words)
    rivals = plan.rival_characters(alphabet)
    first = plan.first_tokens(alphabet, without=rivals)
    engine = build_engine(
        workers.map(alphabet.spelt, words.batches()),
        words.counts,
        len(words.text),
        np.ones(len(alphabet.symbols), np.int32),
        plan.min_frequency,
        max_length,
        merge_rule(alphabet.symbols) if plan.keeps_characters_whole else None,
        documents_of(words, plan.min_documents),
    )
    wanted = max(size - len(first), 0)
    savings = sorted(rivals.values())
    learned = merge_until(
        engine, picker, alphabet.symbols, plan.prefix, set(first), wanted, workers, rivals=savings
    )
    losers = set(list(rivals)[wanted - len(learned.tokens) :])
    return plan.first_tokens(alphabet, len(learned.tokens), without=losers), learned


def merge_until(
    engine: Engine,
    picker: Picker,
    symbols: list[str],
    prefix: str,
    known: Container[str],
    wanted: int,
    workers: Workers,
    length_option: str | None = "max_token_length (--max-token-length)",
    rivals: Sequence[int] = (),
) -> Learned:
    """Merge until there are `wanted` tokens that are not `known`, or no pair is left.

    Two merges can spell the same string, or a special token. It then keeps its one id.
    `length_option` is the caller's way to keep tokens short, if it has one. `rivals` are the
    tokens that other entries would save, least first: each that is no worse than a merge takes one
    of the wanted places before it.
    """
    names = list(symbols)
    tokens: dict[str, None] = {}
    savings = np.array(rivals, np.int64)
    has_more = True
    with workers.track("Merging", wanted, "%") as advance:
        while has_more and len(tokens) < wanted:
            before = len(tokens)
            step = min(wanted - before, _MERGES_PER_CALL)
            engine = with_room(engine, step)
            has_more = picker.run(engine, len(names) + step)
            made = engine.merges[len(names) : engine.totals["symbols"][0]]
            ahead = len(savings) - savings.searchsorted(made["count"])
            rooms = (wanted - ahead).tolist()
            steps = zip(made["left"].tolist(), made["right"].tolist(), rooms, strict=True)
            for left, right, room in steps:
                if len(tokens) >= room:
                    has_more = False
                    break
                name = names[left] + names[right].removeprefix(prefix)
                names.append(name)
                if name not in known:
                    tokens[name] = None
            advance(len(tokens) - before)
            length = max(map(len, names[len(names) - len(made) :]), default=0)
            if length_option and length > _WORRYING_LENGTH:
                warn(
                    f"A token has grown to {length:,} characters, and such tokens take much time "
                    f"and memory. Limit them with {length_option}."
                )
                length_option = None  # once is enough
    return Learned(list(tokens), names, engine.merges[len(symbols) : len(names)].copy())
