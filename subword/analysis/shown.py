"""Results that say once what they show, and get it both in a terminal and in a notebook."""

from collections.abc import Iterable, Iterator

from rich.console import RenderableType

from subword.analysis.display import render
from subword.analysis.notebook import as_html


class Shown:
    def parts(self) -> Iterator[RenderableType]:
        """The headings, tables and sentences that it is printed as."""
        raise NotImplementedError

    def __str__(self) -> str:
        return render(self.parts())

    def _repr_html_(self) -> str:
        return as_html(self.parts())


def listed(tokens: Iterable[str]) -> str:
    """With spaces between, so a token's own are made visible."""
    return " ".join(token.replace(" ", "␣") for token in tokens)
