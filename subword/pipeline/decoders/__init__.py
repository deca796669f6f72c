"""The steps that turn tokens back into text: tokenizer.json's decoders."""

from subword.pipeline.decoders.by_token import ByteLevelDecoder, MetaspaceDecoder, WordPieceDecoder
from subword.pipeline.decoders.on_lists import (
    BPEDecoder,
    ByteFallback,
    Fuse,
    ReplaceDecoder,
    StripDecoder,
)
from subword.pipeline.step import DecoderStep

DECODERS: tuple[type[DecoderStep], ...] = (
    WordPieceDecoder,
    ByteLevelDecoder,
    MetaspaceDecoder,
    BPEDecoder,
    ByteFallback,
    Fuse,
    ReplaceDecoder,
    StripDecoder,
)
