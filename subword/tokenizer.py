"""The tokenizer that users hold: a facade with transformers' names over a `Blueprint`."""

from collections.abc import Iterable, Mapping
from typing import Any

from subword import algorithms
from subword.encoding.blueprint import Blueprint
from subword.encoding.methods.bulk import Bulk
from subword.encoding.methods.calling import Calling
from subword.encoding.methods.decoding import Decoding
from subword.encoding.methods.entries import Entries
from subword.errors import InputTypeError, check_int
from subword.files.loading import load_blueprint
from subword.files.saving import save
from subword.output import PathLike


class Tokenizer(Calling, Bulk, Decoding, Entries):
    """Turns text into ids, and ids into text. It is made by a trainer or by `load`.

    Threads can share one, since options are given with each call, and a change replaces its state
    in one step. The roles of the special tokens, `model_max_length`, `padding_side`,
    `truncation_side`, `model_input_names` and `chat_template` can be assigned.
    """

    def __repr__(self) -> str:
        return f"<Tokenizer: {self.algorithm}, {len(self):,} entries, {self.pre_tokenizer!r}>"

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: PathLike, *, revision: str | None = None, **options: Any
    ) -> "Tokenizer":
        """`load`, under transformers' name.

        Args:
            pretrained_model_name_or_path: A folder, a file, or the name of a model on the Hub.
            revision: As for `load`.
            **options: As for `load`.
        """
        return cls(load_blueprint(pretrained_model_name_or_path, revision, options))

    def save_pretrained(self, save_directory: PathLike) -> tuple[str, ...]:
        """Write the files that `load` and transformers read, and return their paths.

        Args:
            save_directory: The folder, which is made if need be. Other files there are left alone.
        """
        return save(self._blueprint, save_directory)

    def train_new_from_iterator(
        self,
        text_iterator: Iterable[str] | Iterable[list[str]],
        vocab_size: int,
        length: int | None = None,
        new_special_tokens: Iterable[Any] | None = None,
        special_tokens_map: Mapping[str, str] | None = None,
        **options: Any,
    ) -> "Tokenizer":
        """Train a new tokenizer with this one's algorithm, pipeline, special tokens and template.

        Args:
            text_iterator: Texts, or lists of texts.
            vocab_size: The size of the new vocabulary.
            length: How many texts there are. transformers sizes its progress bar by it; here it is
                not needed, and all the texts are read in any case.
            new_special_tokens: More special tokens, as strings or `AddedToken`s.
            special_tokens_map: New spellings for special tokens, by their old ones.
            **options: Options of the algorithm's trainer, such as `min_frequency`.
        """
        if length is not None:
            check_int("length", length, 0, 2**63)
        return algorithms.train_like(
            self,
            text_iterator,
            vocab_size,
            new_special_tokens=new_special_tokens,
            special_tokens_map=special_tokens_map,
            **options,
        )


def load(source: PathLike, *, revision: str | None = None, **options: Any) -> Tokenizer:
    """Load a tokenizer from files, or from the Hugging Face Hub.

    Args:
        source: A folder, a tokenizer.json, vocab.txt, vocab.json or SentencePiece model, or the
            name of a model on the Hub.
        revision: The branch, tag or commit of a model on the Hub.
        **options: Settings that override the files, and the Hub's keywords.

            - Special tokens: the roles (`pad_token=...`), `extra_special_tokens`, `add_bos_token`
              and `add_eos_token`.
            - Calls: `model_max_length`, `padding_side`, `truncation_side`, `model_input_names`,
              `split_special_tokens`, `trim_offsets`, `clean_up_tokenization_spaces` and
              `chat_template`.
            - Splitting: `do_lower_case`, `strip_accents`, `tokenize_chinese_chars`,
              `add_prefix_space`, and a whole `pre_tokenizer` or `pattern`.
            - The Hub: `token`, `cache_dir`, `subfolder`, `local_files_only` and `force_download`.
              `use_fast` and `trust_remote_code` are accepted: there is one implementation, and no
              remote code ever runs.
    """
    return Tokenizer(load_blueprint(source, revision, options))


def check_tokenizer(tokenizer: Any) -> Blueprint:
    """The blueprint of a `Tokenizer`, or of the adapter for transformers."""
    blueprint = getattr(tokenizer, "blueprint", None)
    if not isinstance(blueprint, Blueprint):
        raise InputTypeError(
            f"Expected a subword Tokenizer, not {type(tokenizer).__name__}: load the same folder "
            "or name with subword.load."
        )
    return blueprint
