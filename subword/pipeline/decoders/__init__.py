"""The steps that turn tokens back into text, under their names in tokenizer.json."""

from subword.pipeline.decoders.by_token import ByteLevel, Metaspace, WordPiece
from subword.pipeline.decoders.on_lists import BPEDecoder, ByteFallback, Fuse, Replace, Strip
from subword.pipeline.step import DecoderStep

DECODERS: tuple[type[DecoderStep], ...] = (
    *(WordPiece, ByteLevel, Metaspace),
    *(BPEDecoder, ByteFallback, Fuse, Replace, Strip),
)
