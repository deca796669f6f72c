"""`block_mask`: what a model of transformers needs to keep the documents of an example apart."""

from typing import Any, NamedTuple

import numpy as np

from subword.errors import InputError, InputTypeError, check_switch
from subword.tokenizer import Tokenizer

# These count positions from `pad_token_id + 1`.
_LIKE_ROBERTA = (
    "camembert",
    "data2vec-text",
    "esm",
    "ibert",
    "luke",
    "mpnet",
    "roberta",
    "roberta-prelayernorm",
    "xlm-roberta",
    "xlm-roberta-xl",
    "xmod",
)
_FULL, _SLIDING = "full_attention", "sliding_attention"
_FORBIDDEN = np.finfo(np.float32).min


class BlockMask(NamedTuple):
    """How a model wants its mask and positions."""

    is_causal: bool
    first_position: int = 0
    # Eager attention adds a mask to its scores, whatever its type, so booleans would mask nothing.
    in_booleans: bool = False
    window: int | None = None  # the greatest distance at which a sliding layer attends
    by_layer: bool = False  # whether it takes a mask for each kind of layer

    def apply(self, batch: dict[str, Any]) -> None:
        """Replace the attention mask. Each place of the padding attends only to itself."""
        positions = batch["position_ids"]
        documents = (positions == 0).cumsum(axis=1, dtype=np.int32)
        allowed = documents[:, None, :, None] == documents[:, None, None, :]
        width = positions.shape[1]
        if self.is_causal:
            allowed &= np.tri(width, dtype=bool)
        masks = {}
        if self.window is None or self.by_layer:
            masks[_FULL] = allowed
        if self.window is not None:
            is_near = np.tri(width, k=self.window, dtype=bool)
            masks[_SLIDING] = allowed & is_near & is_near.T
        if not self.in_booleans:
            masks = {kind: np.where(mask, 0, _FORBIDDEN) for kind, mask in masks.items()}
        batch["attention_mask"] = masks if self.by_layer else masks.popitem()[1]
        batch["position_ids"] = positions + self.first_position


def block_mask_for(option: Any, tokenizer: Tokenizer, is_causal: bool) -> BlockMask | None:
    """`option` is a switch, or a model's config."""
    if hasattr(option, "model_type"):
        return _from_config(option, is_causal)
    if hasattr(option, "config"):
        raise InputTypeError("block_mask takes the model's config: give model.config.")
    if not check_switch("block_mask", option):
        return None
    pad_id = tokenizer.pad_token_id
    roles = tokenizer.cls_token, tokenizer.sep_token, tokenizer.pad_token
    if roles == ("<s>", "</s>", "<pad>") and pad_id is not None and not is_causal:
        return BlockMask(is_causal, first_position=pad_id + 1)
    return BlockMask(is_causal)


def _from_config(config: Any, is_causal: bool) -> BlockMask:
    attention = getattr(config, "_attn_implementation", None)  # a model sets it when it is made
    if attention not in (None, "sdpa", "eager"):
        raise InputError(
            f"A block mask is for sdpa or eager attention, not {attention}. Make the model with "
            "one of those."
        )
    layers = set(getattr(config, "layer_types", None) or ())
    if others := layers - {_FULL, _SLIDING}:
        raise InputError(f"A block mask cannot keep documents apart in layers of {min(others)}.")
    window = getattr(config, "sliding_window", None) or None
    if layers == {_FULL}:
        window = None
    if window and is_causal:  # a decoder's window counts the token itself
        window -= 1
    return BlockMask(
        is_causal,
        first_position=config.pad_token_id + 1 if config.model_type in _LIKE_ROBERTA else 0,
        in_booleans=attention == "sdpa",
        window=window,
        by_layer=window is not None and _FULL in layers,
    )
