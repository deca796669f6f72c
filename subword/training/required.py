"""`required_tokens`: the words that they stand for. Each algorithm makes tokens of those words."""

from collections.abc import Iterable

from subword.errors import InputError
from subword.pipeline.chars import chars_of
from subword.pipeline.presets import WithBertOptions
from subword.pipeline.pretokenizer import PreTokenizer, word_finder_for
from subword.tokenizer import Tokenizer
from subword.training.plan import Plan


def required_words(tokens: Iterable[str], plan: Plan, given: PreTokenizer) -> tuple[str, ...]:
    """Each token as the model will get it: at the start of a text, and after a space.

    `given` is the pre-tokenizer as the user chose it.
    """
    finder = word_finder_for(plan.pre_tokenizer, plan.special_tokens)

    def words_of(text: str) -> list[str]:
        return finder.split(chars_of([text])).strings(finder.contents)

    required: list[str] = []
    for token in tokens:
        text = plan.pre_tokenizer.text_of_token(token)
        words = words_of(text)
        if not words:
            raise InputError(f"The required token {token!r} is lost in splitting: leave it out.")
        if len(words) > 1:
            remedy = "list it with the other special tokens (a --special-token for each)"
            if isinstance(given, WithBertOptions) and not plan.inherits_splitting:
                remedy = "give it to the pre-tokenizer as never_split (--never-split)"
            raise InputError(
                f"The required token {token!r} is split into {len(words)} words, and it must "
                f"be one. Require each word by itself, or {remedy}."
            )
        if words[0] in finder.contents:  # an added token is one token already
            continue
        after_space = words_of(plan.pre_tokenizer.text_of_token(" " + text))
        if len(after_space) == 1 and not token[0].isspace():
            words += after_space
        if token[0].isspace() and token[0] != " ":  # a line end, say, mostly has no space before it
            words.append(words[0].removeprefix(plan.pre_tokenizer.spelling.space) or words[0])
        length = max(map(len, words))
        if plan.max_token_length and length > plan.max_token_length:
            raise InputError(
                f"The required token {token!r} needs a max_token_length (--max-token-length) of "
                f"{length}: raise it, or leave the token out."
            )
        required += words
    return tuple(dict.fromkeys(required))


def check_required(tokens: Iterable[str], tokenizer: Tokenizer) -> None:
    """Some limits show only in the finished tokenizer, as WordPiece's on a word's length does."""
    unk_token = tokenizer.blueprint.model.unk_token
    for token in tokens:
        found = tokenizer.tokenize(tokenizer.pre_tokenizer.text_of_token(token))
        is_unknown = found == [unk_token] and token != unk_token
        if len(found) != 1 or is_unknown:
            raise InputError(
                f"This tokenizer's rules, such as its max_word_length, keep the required token "
                f"{token!r} from being one token: leave it out."
            )
