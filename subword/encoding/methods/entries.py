"""Looking tokens up in the vocabulary, and adding to it."""

from collections.abc import Iterable, Mapping
from typing import Any

from subword.encoding.added_token import count_changes, read_token, read_tokens
from subword.encoding.blueprint import Blueprint
from subword.encoding.calls.ids import checked_ids, listed
from subword.encoding.methods.settings import Settings
from subword.encoding.roles import ROLES
from subword.errors import InputTypeError, check_keywords, warn

_EXTRAS = ("extra_special_tokens", "additional_special_tokens")  # transformers 5's name, and 4's


class Entries(Settings):
    def __len__(self) -> int:
        """The number of ids, added tokens included."""
        return len(self._blueprint.vocabulary)

    @property
    def vocab_size(self) -> int:
        """As in transformers, this leaves out tokens that were added after training."""
        return len(self._blueprint.model.vocabulary)

    @property
    def vocab(self) -> Mapping[str, int]:
        """The id of each token, read-only."""
        return self._blueprint.frozen_ids

    def get_vocab(self) -> dict[str, int]:
        """The id of each token, in a new dict."""
        return dict(self._blueprint.vocabulary.ids)

    def get_added_vocab(self) -> dict[str, int]:
        """The id of each token that is found in a text before it is split, special ones too."""
        return {token.content: id_ for token, id_ in self._blueprint.added_by_id}

    def token_to_id(self, token: str) -> int | None:
        """A token's id, or None if the vocabulary lacks it.

        Args:
            token: The token, as the vocabulary spells it.
        """
        return self._blueprint.vocabulary.ids.get(token)

    def id_to_token(self, id: int) -> str:
        """The token with an id.

        Args:
            id: From 0 to `len(tokenizer) - 1`.
        """
        tokens = self._blueprint.vocabulary.tokens
        return tokens[checked_ids([id], len(tokens))[0]]

    def convert_tokens_to_ids(self, tokens: str | Iterable[str] | None) -> Any:
        """The id of a token, or a list of ids. An unknown token gives the unknown token's id.

        Args:
            tokens: One token or several.
        """
        blueprint = self._blueprint
        ids = blueprint.vocabulary.ids
        unknown = ids.get(blueprint.model.unk_token or blueprint.roles.get("unk_token"))  # type: ignore[arg-type]
        if tokens is None or isinstance(tokens, str):
            return None if tokens is None else ids.get(tokens, unknown)
        return [ids.get(token, unknown) for token in tokens]

    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        """The token with an id, or a list of tokens.

        Args:
            ids: One id, or a list, array or tensor of them.
            skip_special_tokens: Leave the special tokens out of a list.
        """
        if not isinstance(ids := listed(ids), list):
            if skip_special_tokens and not self._blueprint.readable_ids([ids], True):
                warn("skip_special_tokens has no effect on a single id. Pass a list.")
            return self.id_to_token(ids)
        blueprint = self._blueprint
        tokens = blueprint.vocabulary.tokens
        return [tokens[id_] for id_ in blueprint.readable_ids(ids, skip_special_tokens)]

    def add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
        """Add tokens that are found in a text before it is split, even inside words.

        A token that the vocabulary has keeps its id, and the others take the next ones.

        Args:
            new_tokens: A string or an `AddedToken`, or a list of those.
            special_tokens: Make them special, so that `skip_special_tokens` leaves them out.

        Returns:
            As in transformers, how many were not added tokens with these flags already. To resize
            a model's embeddings, use `len(tokenizer)`.
        """
        tokens = read_tokens(new_tokens, bool(special_tokens))
        old = self._change(lambda blueprint: blueprint.with_added(tokens))
        return count_changes(old.added, tokens)

    def add_special_tokens(
        self, special_tokens_dict: Mapping[str, Any], replace_extra_special_tokens: bool = True
    ) -> int:
        """Add special tokens, and give them their roles.

        Args:
            special_tokens_dict: A token for each role, as in `{"pad_token": "<pad>"}`. The key
                `extra_special_tokens`, or `additional_special_tokens`, takes a list.
            replace_extra_special_tokens: Whether that list replaces `extra_special_tokens` or
                lengthens it. The tokens that it replaces keep their ids, and stay special. As in
                transformers, an empty list replaces nothing.

        Returns:
            What `add_tokens` does.
        """
        if not isinstance(special_tokens_dict, Mapping):
            raise InputTypeError(
                "add_special_tokens takes a dict, such as {'pad_token': '<pad>'}. For a list, use "
                "add_tokens(tokens, special_tokens=True)."
            )
        start = self._blueprint
        check_keywords(special_tokens_dict, (*ROLES, *(start.named_tokens or ()), *_EXTRAS))
        kept = set() if replace_extra_special_tokens else set(start.extra_special_tokens)
        tokens, roles, extras = [], {}, []
        for key, value in special_tokens_dict.items():
            if key in _EXTRAS:
                more = [token for token in read_tokens(value, True) if token.content not in kept]
                extras += [token.content for token in more]
            else:
                more = [read_token(value, True)]
                roles[key] = more[0].content
            tokens += [token for token in more if token.content]

        def change(old: Blueprint) -> Blueprint:
            new = old.with_added(tokens)
            for role, token in roles.items():
                new = new.with_role(role, token)
            if not extras:
                return new
            earlier = [] if replace_extra_special_tokens else old.extra_special_tokens
            return new.with_settings(extra_tokens=tuple(dict.fromkeys([*earlier, *extras])))

        return count_changes(self._change(change).added, tokens)
