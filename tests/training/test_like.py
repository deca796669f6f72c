import io
import json
import re

import pytest
import tokenizers

from bpe import BPETrainer
from subword import ByteLevelTokenizer, MetaspaceTokenizer, SubwordError, count_words, extend, load
from tests.families import MODERNBERT, ON_THE_HUB, SHAPES, XLMR, in_shape_of, ours_from
from tests.samples import BERTS, ENGLISH, GPT2, ITALIAN, ROBERTA, awkward_texts, lines_of, quietly

TEXTS = lines_of(ITALIAN)[:150]
TRIALS = [*lines_of(ITALIAN)[-20:], *awkward_texts(1, 60)]


def saved(tokenizer, folder):
    with quietly():
        tokenizer.save_pretrained(folder)
    return json.loads((folder / "tokenizer.json").read_bytes())


@pytest.mark.parametrize(
    "name", [BERTS[1], GPT2, ROBERTA, *ON_THE_HUB, *sorted({*SHAPES} - {"CLIP"})]
)
def test_all_is_kept_but_the_vocabulary(name, hub, tmp_path):
    from transformers import AutoTokenizer

    with quietly():
        old = ours_from(json.loads(in_shape_of(name))) if name in SHAPES else hub(name)
        size = len(old.blueprint.added) + 800
        new = old.train_new_from_iterator([TEXTS[:100], TEXTS[100:]], size)
    assert (len(new), new.algorithm) == (size, old.algorithm)
    for kept in ("special_tokens_map", "model_input_names", "model_max_length", "chat_template"):
        assert getattr(new, kept) == getattr(old, kept)
    assert new.pre_tokenizer == old.pre_tokenizer
    assert new.blueprint.decoder_json == old.blueprint.decoder_json
    assert set(new.blueprint.added) == set(old.blueprint.added)
    learned = dict.fromkeys(("vocab", "merges", "unk_id"))
    assert new.blueprint.model.to_json() | learned == old.blueprint.model.to_json() | learned
    frames = [t.convert_ids_to_tokens(t("", "", verbose=False).input_ids) for t in (new, old)]
    assert frames[0] == frames[1]
    assert any("ella" in token for token in new.vocab)

    saved(new, tmp_path)
    ids = new.encode_batch(TRIALS).tolist()
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    theirs.no_padding()
    theirs.no_truncation()
    assert ids == [row.ids for row in theirs.encode_batch(TRIALS)]
    assert ids == AutoTokenizer.from_pretrained(tmp_path)(TRIALS).input_ids
    with quietly():
        assert ids == load(tmp_path).encode_batch(TRIALS).tolist()


@pytest.mark.parametrize(
    ("name", "model_type"), [(MODERNBERT, "modernbert"), (XLMR, "xlm-roberta")]
)
def test_the_models_class_takes_a_training_step(name, model_type, hub):
    torch = pytest.importorskip("torch")
    from transformers import AutoConfig, AutoModelForMaskedLM

    from subword import MLMCollator

    new = hub(name).train_new_from_iterator(TEXTS, 900)
    roles = {f"{role}_token_id" for role in ("pad", "bos", "eos", "cls", "sep")}
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    ids = {role: getattr(new, role) for role in roles}
    config = AutoConfig.for_model(
        model_type, vocab_size=len(new), num_hidden_layers=1, type_vocab_size=1, **sizes, **ids
    )
    torch.manual_seed(0)
    model = AutoModelForMaskedLM.from_config(config).eval()
    batch = MLMCollator(new, seed=0)([new(text[:200], "Perché?") for text in TEXTS[10:18]])
    loss = model(**batch).loss
    loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    assert model(**batch).loss < loss


def test_special_tokens_can_be_renamed_and_added(hub):
    options = {"special_tokens_map": {"<s>": "<go>", "<unk>": "<?>"}, "new_special_tokens": ["<x>"]}
    new = hub(XLMR).train_new_from_iterator(iter(TEXTS), 500, **options)
    first = ["<go>", "<pad>", "</s>", "<?>", "<mask>", "<x>"]
    assert new.convert_ids_to_tokens(range(6)) == first
    assert (new.cls_token, new.unk_token, "<x>" in new.all_special_tokens) == ("<go>", "<?>", True)
    assert new.encode("<x>東")[:2] + new.encode("東")[-2:] == [0, 5, 3, 2]


def test_long_words_are_learnt_even_under_gpt2s_pattern(hub):
    new = hub(GPT2).train_new_from_iterator(["acgt" * 100] * 3, 260)
    assert len(new.tokenize("acgt" * 100)) == 100


CODE = [f"if a:    return {n % 100:02} or {1900 + n % 9} and        b" for n in range(400)]


def habits(tokenizer):
    """The most digits in an entry, and whether one is a run of spaces."""
    texts = [tokenizer.blueprint.spelling.bytes_of(token) for token in tokenizer.vocab]
    digits = max(len(text.strip()) for text in texts if re.fullmatch(rb" ?\d+", text))
    return digits, any(re.fullmatch(b"  +", text) for text in texts)


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.parametrize("has_runs", [False, True])
@pytest.mark.parametrize("splits_digits", [False, True])
def test_sentencepieces_habits_are_kept(kind, has_runs, splits_digits, tmp_path):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*CODE, *TEXTS[:20]]),
        model_writer=(model := io.BytesIO()),
        model_type=kind,
        vocab_size=200,
        split_digits=splits_digits,
        allow_whitespace_only_pieces=has_runs,
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    (tmp_path / "tokenizer.model").write_bytes(model.getvalue())
    with quietly():
        new = load(tmp_path / "tokenizer.model").train_new_from_iterator(CODE, 300)
        longer = extend(load(tmp_path / "tokenizer.model"), iter(CODE), 100).tokenizer
    assert habits(new) == habits(longer) == (1 if splits_digits else 4, has_runs)


@pytest.mark.parametrize(
    ("numbers", "digits"),
    [(range(10), 1), (range(10, 100), 4), ([f"{n:02}" for n in range(100)], 2), (["▁1"], 4)],
)
def test_habits_that_only_the_entries_show_are_kept(numbers, digits):
    """Llama's pipeline would allow runs of spaces, and any number."""
    entries = dict.fromkeys(["<unk>", *"▁a0123456789", "▁a", *map(str, numbers)])
    vocab = {entry: id_ for id_, entry in enumerate(entries)}
    model = {"type": "BPE", "vocab": vocab, "merges": [["▁", "a"]], "unk_token": "<unk>"}
    splitter = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
    with quietly():
        old = ours_from({"model": model, "pre_tokenizer": splitter})
        assert habits(old.train_new_from_iterator(CODE, 300)) == (digits, False)


@pytest.mark.parametrize(
    ("splitter", "expected"),
    [
        (MetaspaceTokenizer(), (4, True)),
        (MetaspaceTokenizer(digits=2), (2, True)),
        (ByteLevelTokenizer(digits="3-right"), (3, True)),
    ],
    ids=repr,
)
def test_a_pipeline_that_states_its_habits_is_believed(splitter, expected):
    """Though the original saw no long number, and no run of spaces."""
    with quietly():
        old = BPETrainer(pre_tokenizer=splitter).train_from_iterator([" ".join("aaa0123456789")])
        assert habits(old.train_new_from_iterator(CODE, 600)) == expected


def test_paths_counts_and_texts_agree(bpe):
    counts = count_words(ENGLISH)
    made = [bpe.train_new_from_iterator(c, 500).vocab for c in (ENGLISH, counts, lines_of(ENGLISH))]
    assert made[0] == made[1] == made[2]


def test_what_cannot_be_kept_is_refused(bpe, wordpiece):
    with pytest.raises(SubwordError, match="end_of_word_suffix"):
        ours_from(json.loads(in_shape_of("CLIP"))).train_new_from_iterator(TEXTS, 900)
    for message, options in {
        "keeps its template": {"template": "end"},
        "keeps its special_tokens": {"special_tokens": ["[UNK]"]},
        "Unknown option 'score'": {"score": "ratio"},
        "no special token": {"special_tokens_map": {"the": "x"}},
        "the same name": {"special_tokens_map": {"[CLS]": "[SEP]"}},
    }.items():
        with pytest.raises(SubwordError, match=message):
            bpe.train_new_from_iterator(TEXTS, 500, **options)
    with pytest.raises(SubwordError, match="keeps its max_word_length"):
        wordpiece.train_new_from_iterator(TEXTS, 500, max_word_length=None)


def test_added_tokens_are_not_each_compared_with_all_the_others(bpe):
    comparisons = []

    class Watched(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            comparisons.append(other)
            return str.__eq__(self, other)

    more = [Watched(f"<t{number}>") for number in range(500)]
    with quietly():
        new = bpe.train_new_from_iterator(["a b"], 1000, new_special_tokens=more)
    assert len(new.tokenize("<t499>")) == 1
    assert len(comparisons) < 50 * len(more)


def test_an_ordinary_token_of_the_template_for_one_text_is_kept(wordpiece, tmp_path):
    file = saved(wordpiece, tmp_path)
    processor = file["post_processor"]
    processor["single"].append({"SpecialToken": {"id": "the", "type_id": 0}})
    entry = {"id": "the", "ids": [wordpiece.vocab["the"]], "tokens": ["the"]}
    processor["special_tokens"]["the"] = entry
    with quietly():
        new = ours_from(file).train_new_from_iterator(["xy xy"], 300)
    assert new.convert_ids_to_tokens(new.encode("xy")) == ["[CLS]", "xy", "[SEP]", "the"]


@pytest.mark.parametrize(
    "options", [{"new_special_tokens": ["é"]}, {"special_tokens_map": {"<|endoftext|>": "é"}}]
)
def test_a_special_token_may_not_take_the_place_of_a_byte(options, hub):
    with pytest.raises(SubwordError, match="how other bytes are spelt"):
        hub(GPT2).train_new_from_iterator(TEXTS, 300, **options)


def test_ids_in_the_settings_follow_their_tokens(wordpiece, tmp_path):
    wordpiece.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    config["image_token_id"] = len(wordpiece)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    old = load(tmp_path)
    old.add_tokens(["<image>"], special_tokens=True)
    new = old.train_new_from_iterator(TEXTS, 500)
    assert new.blueprint.other_settings["image_token_id"] == new.vocab["<image>"] < 500
