"""What a reader gives, the overrides change, and a blueprint is then built from."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import Model
from subword.errors import InputError
from subword.pipeline.added import AddedEntry
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.spelling import Spelling


@dataclass
class Parts:
    """A tokenizer that is being loaded. The fields are plain values, as in `Blueprint`."""

    pre_tokenizer: PreTokenizer
    model: Model
    decoder_json: dict[str, Any] | None
    roles: dict[str, str]  # from a reader, they are what the file implies
    added: dict[str, AddedEntry] = field(default_factory=dict)  # by content
    post_processor: dict[str, Any] | None = None
    stretch_length: int | None = None
    named_tokens: dict[str, str] | None = None
    extra_tokens: tuple[str, ...] | None = None
    # What the file says in the words of a config. It ranks between the config and the class.
    settings: dict[str, Any] = field(default_factory=dict)
    is_whole: bool = False  # the file has its own pipeline and template, so no class supplies them

    @property
    def spelling(self) -> Spelling:
        return self.pre_tokenizer.spelling

    def add(self, tokens: Iterable[AddedEntry]) -> None:
        """A known token keeps its place, and so its id, and takes the new flags."""
        self.added.update((token.content, token) for token in tokens)

    def ids(self) -> Mapping[str, int]:
        """Of every token. As in Hugging Face, an added one that the model lacks takes the next."""
        own = self.model.vocabulary
        beyond = [content for content in self.added if content not in own.ids]
        if beyond and len(own) > len(own.ids):  # tokenizers would give them ids that are taken
            raise InputError(
                "added tokens beyond a vocabulary with gaps in its ids are not implemented"
            )
        return ChainMap(own.ids, {content: id_ for id_, content in enumerate(beyond, len(own))})

    def build(self, **settings: Any) -> Blueprint:
        """The blueprint, with those further fields that change no id."""
        ids = self.ids()
        blueprint = Blueprint(
            pre_tokenizer=self.pre_tokenizer,
            model=self.model,
            added={token: ids[content] for content, token in self.added.items()},
            post_processor=self.post_processor,
            decoder_json=self.decoder_json,
            roles=self.roles,
            named_tokens=self.named_tokens,
            extra_tokens=self.extra_tokens,
            stretch_length=self.stretch_length,
            **settings,
        )
        blueprint.template  # noqa: B018  (a fault in it is an error now, not at first use)
        return blueprint
