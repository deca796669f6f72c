"""`trim`, on every family."""

import json
import pickle
import random
import re
from dataclasses import replace

import pytest
import tokenizers

from bpe.model import BPEModel
from subword import Corpus, SubwordError, SubwordWarning, Tokenizer, count_words, load
from subword.encoding.vocabulary import Vocabulary
from subword.training.trimming import trim
from tests.families import XLMR
from tests.kinds import trained
from tests.samples import BERTS, CORPORA, ENGLISH, awkward_texts, lines_of, quietly
from tests.small import SMALL, small
from unigram import UnigramTrainer
from unigram.model import UnigramModel
from wordpiece.model import WordPieceModel

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REAL = [line[:200] for path in CORPORA for line in lines_of(path)[20:50]]
TEXTS = [*REAL, *awkward_texts(5, 20), "## ##a #b"]


def texts(rows):
    return Corpus.from_texts(rows)


def assert_same_splits(old, new, old_ids, rows):
    assert new.convert_ids_to_tokens(range(len(new))) == old.convert_ids_to_tokens(old_ids)
    found = [[old_ids[id_] for id_ in row] for row in new.encode_batch(rows).tolist()]
    assert found == old.encode_batch(rows).tolist()


def decoded(tokenizer, rows):
    """With neither a prefix nor a mark for spaces, decoding puts one between any two tokens."""
    text = "".join(tokenizer.batch_decode(tokenizer.encode_batch(rows)))
    return text if tokenizer.blueprint.decoder_json else text.replace(" ", "")


def unknowns(tokenizer, rows):
    ids = tokenizer.encode_batch(rows).ids.tolist()
    return ids.count(tokenizer.token_to_id(tokenizer.blueprint.model.unk_token))


def least_known_size(tokenizer, rows, size=1):
    """Found by following the advice of the messages."""
    try:
        trim(tokenizer, texts(rows), size)
    except SubwordWarning as warning:
        return int(re.search(r"vocab_size=(\d+)", str(warning))[1])
    except SubwordError as error:
        least = re.search(r"too small.* are ([\d,]+)", str(error))[1]
        return least_known_size(tokenizer, rows, int(least.replace(",", "")))
    return size


@pytest.fixture(scope="module", params=SMALL)
def old(request, hub):
    return small(request.param, hub)


def test_the_corpus_is_split_as_before_here_and_in_tokenizers(old, tmp_path):
    rows = TEXTS[::4]
    new, old_ids = trim(old, texts(rows))
    assert len(new) == len(old_ids) < len(old)
    assert old_ids == sorted(old_ids)
    assert_same_splits(old, new, old_ids, rows)
    assert new.get_added_vocab().keys() == old.get_added_vocab().keys()
    assert new.special_tokens_map == old.special_tokens_map
    assert new.tokenize(*rows[:2], True) == old.tokenize(*rows[:2], True)

    with quietly():
        new.save_pretrained(tmp_path)
        loaded = load(tmp_path)
    expected = new.encode_batch(REAL).tolist()
    assert loaded.encode_batch(REAL).tolist() == expected
    assert pickle.loads(pickle.dumps(new)).encode_batch(REAL).tolist() == expected
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [row.ids for row in theirs.encode_batch(REAL)] == expected


def test_any_size_is_exact_and_loses_no_text(old):
    rows = TEXTS[::4]
    needed = len(trim(old, texts(rows))[0])
    least = least_known_size(old, rows)
    expected = decoded(old, rows)
    for size in (least, (least + needed) // 2, needed, (needed + len(old)) // 2, len(old)):
        new, old_ids = trim(old, texts(rows), size)
        assert len(new) == len(old_ids) == size
        assert decoded(new, rows) == expected
        if size >= needed:
            assert_same_splits(old, new, old_ids, rows)


@pytest.mark.parametrize("name", [XLMR, BERTS[2], SMOL])
def test_models_of_the_hub(name, hub, tmp_path):
    from transformers import AutoTokenizer

    old = hub(name)
    new, old_ids = trim(old, texts(TEXTS))
    assert len(new) < 6000
    assert_same_splits(old, new, old_ids, TEXTS)
    assert (new.chat_template, new.model_max_length) == (old.chat_template, old.model_max_length)
    new.save_pretrained(tmp_path)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    assert theirs(REAL, REAL[::-1], padding=True) == new(REAL, REAL[::-1], padding=True)


@pytest.mark.parametrize("kind", ["byte-level", "prefix space"])
def test_a_text_file_is_kept_by_lines_and_as_a_whole(kind, tmp_path, small_blocks):
    lines = [*lines_of(ENGLISH)[:30], "", "", "  the.", "\t", "The  ", "end.", ""]
    (tmp_path / "a.txt").write_bytes("\n".join(lines).encode())
    old = trained(kind)
    new, old_ids = trim(old, tmp_path / "a.txt")
    assert_same_splits(old, new, old_ids, lines)
    if kind == "byte-level":
        assert_same_splits(old, new, old_ids, ["\n".join(lines)])
    assert trim(old, tmp_path / "a.txt", threads=1)[1] == old_ids
    assert new.decode(new.encode("ж😀\x00", add_special_tokens=False)).strip() == "ж😀\x00"


def with_model(model):
    blueprint = trained("wordpiece").blueprint
    return Tokenizer(replace(blueprint, model=model, added={}, roles={}, post_processor=None))


def kept(tokenizer, text, size=None):
    return " ".join(trim(tokenizer, texts([text]), size)[0].vocab)


def test_bpe_keeps_the_steps_that_it_takes():
    vocabulary = Vocabulary(["?", "a", "b", "c", "d", "bc", "ab", "abc", "dd", "ddd", "da"])
    merges = [("b", "c"), ("a", "b"), ("ab", "c"), ("a", "bc"), ("d", "d")]
    model = BPEModel(vocabulary, merges, "?", prefix="")
    assert kept(with_model(model), "abc") == "? a b c bc abc"
    assert kept(with_model(model), "abc abc dd ab", 7) == "? a b c d bc abc"
    assert kept(with_model(model), "abc dd dd", 6) == "? a b c d dd"
    whole = with_model(replace(model, ignore_merges=True))
    assert kept(whole, "ddd abc") == "? a b c bc abc ddd"
    assert kept(whole, "ddd ddd da dd", 4) == "? a d ddd"


def test_bpe_keeps_merges_of_bytes():
    vocabulary = Vocabulary(["?", "a", "<0xC3>", "<0xA9>", "<0xC3><0xA9>", "a<0xC3><0xA9>", "b"])
    merges = [("<0xC3>", "<0xA9>"), ("a", "<0xC3><0xA9>")]
    old = with_model(BPEModel(vocabulary, merges, "?", prefix="", byte_fallback=True))
    assert trim(old, texts(["aé"]))[0].tokenize("aé") == ["a<0xC3><0xA9>"]


def test_a_word_that_wordpiece_gave_up_on_stays_unknown():
    old = with_model(WordPieceModel(Vocabulary(["?", "a", "ab", "##bc", "x", "z"]), "?"))
    assert old.tokenize("abc a xbc") == ["?", "a", "x", "##bc"]
    assert kept(old, "abc a xbc") == "? a ab ##bc x"


@pytest.mark.parametrize("kind", ["wordpiece", "unigram"])
def test_no_word_becomes_unknown_without_a_warning(kind):
    """`b` has no entry, so `ab` must be reached. Without `wx`, a commoner token leads past it."""
    others = ["ww", "www", "wwww", "wwwww", "wwwwww"]
    if kind == "wordpiece":
        pieces = ["?", "w", "x", "##w", "##x", "##a", "wx", "##ab", "##xa", *others]
        old = with_model(WordPieceModel(Vocabulary(pieces), "?"))
    else:
        scores = {"?": 0, "w": -20, "x": -20, "a": -20, "ab": -20, "wx": -1, "wxa": -1}
        scores |= dict.fromkeys(others, -1)
        old = with_model(UnigramModel(Vocabulary(scores), list(scores.values()), "?"))
    rows = ["wxab", *others * 2, *["xxa" if kind == "wordpiece" else "wxa"] * 3]
    assert unknowns(old, rows) == 0
    for size in range(least_known_size(old, rows), len(old)):
        assert unknowns(trim(old, texts(rows), size)[0], rows) == 0


@pytest.mark.parametrize("size", [None, 330])
def test_unigram_does_not_take_text_for_the_token_that_it_names(size):
    old = UnigramTrainer(vocab_size=600, spare_tokens=1).train(ENGLISH)
    new, _ = trim(old, texts(["the cat sat"]), size)
    text = "byte <0x41> and <0xFF>, [SEP] [UNK]"
    assert new.decode(new.encode_batch([text], False, split_special_tokens=True)[0], True) == text
    assert "[unused0]" not in new.tokenize("[unused0]")


def test_unigram_keeps_its_lowest_score():
    """Without `z`, an unknown `a` would cost so little that `? bbb` would win."""
    scores = {"?": 0, "ab": -20, "b": -20, "bbb": -1, "z": -60, "y": -5}
    old = with_model(UnigramModel(Vocabulary(scores), list(scores.values()), "?"))
    new, _ = trim(old, texts(["abbb bbb"]))
    assert new.tokenize("abbb") == old.tokenize("abbb") == ["ab", "b", "b"]
    assert "y" not in new.vocab


@pytest.mark.parametrize("seed", range(60))
def test_random_vocabularies(seed):
    rng = random.Random(seed)

    def word(longest):
        return "".join(rng.choices("abcd", [4, 4, 2, 1], k=rng.randint(1, longest)))

    pieces = list(dict.fromkeys(["?", *"abc", *(word(4) for _ in range(40))]))
    splits = [(piece[:i], piece[i:]) for piece in pieces for i in range(1, len(piece))]
    merges = [pair for pair in splits if set(pair) <= set(pieces)]
    rng.shuffle(merges)
    inner = [f"##{piece}" for piece in rng.sample(pieces, 12)]
    scores = [-rng.randint(1, 30) for _ in pieces]
    rows = [word(8) for _ in range(8)]
    for model in (
        BPEModel(Vocabulary(pieces), merges, "?", prefix="", ignore_merges=seed % 2 == 0),
        WordPieceModel(Vocabulary(pieces + inner), "?"),
        UnigramModel(Vocabulary(pieces), scores, "?"),
    ):
        old = with_model(model)
        new, old_ids = trim(old, texts(rows))
        assert_same_splits(old, new, old_ids, rows)
        assert_same_splits(old, *trim(old, texts(rows), rng.randint(len(new), len(old))), rows)
        known = [row for row in rows if not unknowns(old, [row])] or ["a"]
        size = min(least_known_size(old, known) + seed % 4, len(old))
        assert unknowns(trim(old, texts(known), size)[0], known) == 0


def test_the_commonest_stay():
    old = with_model(WordPieceModel(Vocabulary(["?", "a", "##a", "aa", "aaa", "aaaa"]), "?"))
    assert kept(old, "aa aaa aaa aaaa aaaa aaaa a aaaaa", 5) == "? a ##a aaa aaaa"


def test_ids_in_the_settings_follow(tmp_path):
    trained("wordpiece").save_pretrained(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    config |= {"image_token_id": 1100, "pad_token_type_id": 0}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    old = load(tmp_path)
    old.add_tokens(["covid19"])
    old.eos_token_id = 1000
    new, old_ids = trim(old, texts(["a"]))
    assert old_ids[new.blueprint.other_settings["image_token_id"]] == 1100
    assert old_ids[new.eos_token_id] == 1000
    assert new.encode("covid19", add_special_tokens=False) == [len(new) - 1]


def test_too_few_entries_for_the_characters():
    old = trained("wordpiece")
    size = least_known_size(old, REAL[:5])
    with pytest.warns(SubwordWarning, match="becomes unknown"):
        new, _ = trim(old, texts(REAL[:5]), size - 1)
    assert unknowns(new, REAL[:5]) > unknowns(old, REAL[:5])

    dropping = with_model(BPEModel(Vocabulary(["a", "b", "c"]), [], None, prefix=""))
    with pytest.raises(SubwordError, match=r"would be lost.*vocab_size=3"):
        trim(dropping, texts(["abc"]), 2)
    assert kept(dropping, "abc", 3) == "a b c"


@pytest.mark.parametrize(
    ("corpus", "size", "message"),
    [
        (["a"], 10_000, "more than the tokenizer's"),
        (["a"], 2.5, "whole number"),
        ([], None, "empty"),
        ([" ", "[SEP]"], 100, "empty"),
    ],
)
def test_mistakes(corpus, size, message):
    with pytest.raises(SubwordError, match=message):
        trim(trained("wordpiece"), texts(corpus), size)


def test_counts_are_refused():
    with pytest.raises(SubwordError, match="needs the text"):
        trim(trained("wordpiece"), count_words(texts(["a"])))
