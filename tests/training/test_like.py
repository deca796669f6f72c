import json

import pytest
import tokenizers

from subword import SubwordError, count_words, load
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
