"""Ids back to text: tokenizer.json's `decoder`, for a whole row or for one id at a time."""

import codecs
import functools
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from subword.errors import InputError
from subword.pipeline.decoders import (
    BAD_BYTE,
    BYTE_TOKEN,
    CLOSED_UP,
    DECODERS,
    BPEDecoder,
    ByteFallback,
    ByteLevelDecoder,
    ByToken,
    Fuse,
    MetaspaceDecoder,
    ReplaceDecoder,
    Spaces,
    StripDecoder,
    byte_of,
)
from subword.pipeline.step import DecoderStep, check_steps, steps_from_json

_WHOLE_CHARACTERS = re.compile("[^\udc80-\udcff]+")  # among the bytes of "surrogateescape"
_Utf8Decoder = codecs.getincrementaldecoder("utf-8")


class Decoder:
    """Runs the steps. If there is one that works by token, its pieces are kept in a table."""

    def __init__(
        self, decoder: Mapping[str, Any] | None, tokens: list[str], added: Collection[str]
    ):
        steps = steps_from_json(decoder, "decoders", DECODERS, "decoder")
        check_steps(steps)
        self._steps = (Spaces(),) if decoder is None else steps
        self._tokens = tokens
        only = self._steps[0] if len(self._steps) == 1 else None
        self._by_token = only if isinstance(only, ByToken) else None
        # Added tokens are not spelt in bytes.
        self._literal = added if isinstance(only, ByteLevelDecoder) else ()

    def _piece(self, token: str, is_first: bool) -> bytes:
        assert self._by_token is not None
        return token.encode() if token in self._literal else self._by_token.piece(token, is_first)

    @functools.cached_property
    def _pieces(self) -> list[bytes]:
        return [self._piece(token, False) for token in self._tokens]

    def decode(self, ids: list[int]) -> str:
        if not ids or not self._by_token:
            return self.join(list(map(self._tokens.__getitem__, ids)))
        pieces = list(map(self._pieces.__getitem__, ids))
        pieces[0] = self._piece(self._tokens[ids[0]], True)
        return b"".join(pieces).decode(errors="replace")

    def join(self, tokens: list[str]) -> str:
        if self._by_token:
            pieces = (self._piece(token, number == 0) for number, token in enumerate(tokens))
            return b"".join(pieces).decode(errors="replace")
        for step in self._steps:
            tokens = step.apply(tokens)
        return "".join(tokens)

    def token_bytes(self, id_: int) -> bytes:
        """What a token adds in the middle of a text."""
        if self._by_token:
            return self._piece(self._tokens[id_], False)
        text = self._tokens[id_]
        is_fused = False
        for step in self._steps:
            if isinstance(step, ByteLevelDecoder):
                text = _inner_bytes(step, text)
            elif isinstance(step, ByteFallback) and BYTE_TOKEN.fullmatch(text):
                text = byte_of(text).decode(errors="surrogateescape")
            elif not (is_fused and isinstance(step, StripDecoder)):  # it takes the text's ends
                text = _WHOLE_CHARACTERS.sub(functools.partial(_inner_text, step, is_fused), text)
            is_fused |= isinstance(step, Fuse | ByteLevelDecoder)
        return text.encode(errors="surrogateescape")

    def stages(self) -> list["_Stage"]:
        """The steps, for one new stream."""
        if self._by_token:
            return [_FromBytes(self._piece)]
        stages: list[_Stage] = []
        for stage in map(_stage_for, self._steps):
            if stages and stage.needs_whole_tokens:
                stages.append(_WholeTokens())
            stages.append(stage)
        return stages


def _inner_bytes(step: ByteLevelDecoder, token: str) -> str:
    data = token.encode(errors="surrogateescape")
    if not BAD_BYTE.search(token):
        data = step.piece(token, False)
    return data.decode(errors="surrogateescape")


def _inner_text(step: DecoderStep, is_fused: bool, found: re.Match[str]) -> str:
    """What a step makes of a token between two others, or of a part of the one that is left."""
    if is_fused or isinstance(step, Fuse):
        return step.apply([found[0]])[0]
    return step.apply(["", found[0], ""])[1]


# Streams


class DecodeStream:
    """Turns ids into text as they come. It is made by `Tokenizer.decode_stream`.

    Its pieces, with that of `finish`, join to what `decode` gives for all the ids.
    """

    def __init__(
        self, decoder: Decoder, tokens_of: Callable[[Any], list[str]], cleans_up: bool
    ) -> None:
        self._tokens_of = tokens_of
        self._stages = decoder.stages()
        if cleans_up:
            self._stages += [_Fused(), *(_Replaced(*pair) for pair in CLOSED_UP)]
        self._is_finished = False

    def step(self, id: int) -> str:
        """The text that is certain once this id has come. It may be empty.

        Args:
            id: The next id.
        """
        if self._is_finished:
            raise InputError("This stream is finished. Make another with decode_stream().")
        parts = [(token, True) for token in self._tokens_of(id)]
        for stage in self._stages:
            parts = stage.take_all(parts)
        return "".join(text for text, _ in parts)

    def finish(self) -> str:
        """End the stream, and give the text that it has held back."""
        if self._is_finished:
            return ""
        self._is_finished = True
        parts: _Parts = []
        for stage in self._stages:
            parts = stage.take_all(parts) + stage.finish()
        return "".join(text for text, _ in parts)


# A step gets tokens and gives tokens. One that joins them gives a token which is not complete until
# later, so a stage gets and gives *parts*: some of a token's text, and whether that ends the token.
_Parts = list[tuple[str, bool]]


class _Stage:
    """A step in a stream. It holds back only what a later id could change."""

    needs_whole_tokens = False

    def take(self, text: str, ends: bool) -> _Parts:
        raise NotImplementedError

    def take_all(self, parts: _Parts) -> _Parts:
        given = []
        for text, ends in parts:
            given += self.take(text, ends)
        return given

    def finish(self) -> _Parts:
        return []


class _WholeTokens(_Stage):
    """Waits for the end of each token."""

    def __init__(self) -> None:
        self._texts: list[str] = []

    def take(self, text: str, ends: bool) -> _Parts:
        self._texts.append(text)
        if not ends:
            return []
        token = "".join(self._texts)
        self._texts.clear()
        return [(token, True)]


class _TokenByToken(_Stage):
    """Any step that makes one token of each, and asks at most whether it is the first."""

    def __init__(self, step: DecoderStep) -> None:
        self._step = step
        self._is_first = True
        # Metaspace's step changes single characters, so it need not wait for a token's end.
        self.needs_whole_tokens = not isinstance(step, MetaspaceDecoder)

    def take(self, text: str, ends: bool) -> _Parts:
        tokens = [text] if self._is_first else ["", text]
        if ends:
            self._is_first = False
        return [(self._step.apply(tokens)[-1], ends)]


class _FromBytes(_Stage):
    """Joins the tokens' bytes, and holds those of an unfinished character."""

    needs_whole_tokens = True

    def __init__(self, piece: Callable[[str, bool], bytes]) -> None:
        self._piece = piece
        self._is_first = True
        self._utf8 = _Utf8Decoder("replace")

    def take(self, text: str, ends: bool) -> _Parts:
        data = self._piece(text, self._is_first)
        self._is_first = False
        return [(self._utf8.decode(data), False)]

    def finish(self) -> _Parts:
        return [(self._utf8.decode(b"", final=True), True)]


class _ByteRuns(_Stage):
    """In a run of byte tokens, each bad byte becomes a token, and so does the text between them."""

    needs_whole_tokens = True

    def __init__(self) -> None:
        self._utf8 = _Utf8Decoder("surrogateescape")
        self._is_in_text = False

    def take(self, text: str, ends: bool) -> _Parts:
        if BYTE_TOKEN.fullmatch(text):
            return self._parts_of(self._utf8.decode(byte_of(text)))
        return [*self.finish(), (text, True)]

    def finish(self) -> _Parts:
        return self._parts_of(self._utf8.decode(b"", final=True)) + self._end_of_text()

    def _parts_of(self, characters: str) -> _Parts:
        parts = []
        for character in characters:
            if BAD_BYTE.match(character):
                parts += [*self._end_of_text(), ("\ufffd", True)]
            else:
                parts.append((character, False))
                self._is_in_text = True
        return parts

    def _end_of_text(self) -> _Parts:
        parts = [("", True)] if self._is_in_text else []
        self._is_in_text = False
        return parts


class _Suffixes(_Stage):
    """Holds a token from its suffix on, since that is a space only if another token follows."""

    needs_whole_tokens = True

    def __init__(self, suffix: str) -> None:
        self._suffix = suffix
        self._held: list[str] = []

    def take(self, text: str, ends: bool) -> _Parts:
        parts = [(held.replace(self._suffix, " "), True) for held in self._held]
        start = text.find(self._suffix)
        if start < 0:
            self._held = []
            return [*parts, (text, True)]
        self._held = [text[start:]]
        return [*parts, (text[:start], False)]

    def finish(self) -> _Parts:
        return [(held.replace(self._suffix, ""), True) for held in self._held]


class _Fused(_Stage):
    def take(self, text: str, ends: bool) -> _Parts:
        return [(text, False)]

    def finish(self) -> _Parts:
        return [("", True)]


class _Replaced(_Stage):
    """Replaces a string, and holds an end of the text that may be the start of one."""

    def __init__(self, old: str, new: str) -> None:
        self._old = old
        self._new = new
        self._held = ""

    def take(self, text: str, ends: bool) -> _Parts:
        between = (self._held + text).split(self._old)
        last = between[-1]
        size = 0 if ends else min(len(self._old) - 1, len(last))
        while not last.endswith(self._old[:size]):
            size -= 1
        self._held = self._old[:size]
        between[-1] = last.removesuffix(self._held)
        return [(self._new.join(between), ends)]


class _Stripped(_Stage):
    """Drops the first characters of a token, and holds those that may turn out to be its last."""

    def __init__(self, step: StripDecoder) -> None:
        self._step = step
        self._to_drop = step.start
        self._held = 0

    def take(self, text: str, ends: bool) -> _Parts:
        content = self._step.content
        dropped = min(self._to_drop, len(text) - len(text.lstrip(content)))
        text = text[dropped:]
        self._to_drop = 0 if text else self._to_drop - dropped
        body = text.rstrip(content)
        trailing = len(text) - len(body)
        if body:
            body = content * self._held + body
        else:
            trailing += self._held
        self._held = min(trailing, self._step.stop)
        body += content * (trailing - self._held)
        if ends:
            self._to_drop = self._step.start
            self._held = 0
        return [(body, ends)]


def _stage_for(step: DecoderStep) -> _Stage:
    match step:
        case ByteLevelDecoder():
            return _FromBytes(step.piece)
        case ByteFallback():
            return _ByteRuns()
        case BPEDecoder():
            return _Suffixes(step.suffix)
        case Fuse():
            return _Fused()
        case StripDecoder():
            return _Stripped(step)
        case ReplaceDecoder() if step.pattern.kind == "String" and step.pattern.source:
            return _Replaced(step.pattern.source, step.content)
    return _TokenByToken(step)
