"""Documents: how they are told apart, joined from lines, packed, and strung out for decoders."""

import copy
import functools
import json
import pickle
import random
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest

from bpe import BPETrainer
from subword import (
    ByteLevelTokenizer,
    Corpus,
    SubwordError,
    TokenDataset,
    causal_batches,
    mlm_batches,
)
from subword.encoding.calls.template import template_json
from subword.native.random import random_key
from subword.pretraining.packed import pack
from subword.pretraining.pairs import plan_pairs
from subword.pretraining.running import RunningText, permutation
from tests.families import ours_from
from tests.kinds import ROBERTAS, trained
from tests.naive import pretraining as naive
from tests.pretraining.helpers import as_set, joined, originals, pieces_of, same, write_records
from tests.samples import ENGLISH, ROBERTA, awkward_texts, lines_of, quietly

SENTENCES = [sentence for line in lines_of(ENGLISH) for sentence in line.split(". ")]


@pytest.fixture(scope="module")
def lossless():
    with quietly():
        trainer = BPETrainer(
            vocab_size=600, pre_tokenizer=ByteLevelTokenizer(), special_tokens=ROBERTAS
        )
        return trainer.train_from_iterator(SENTENCES[:500])


def documents(seed, count=40):
    """Of one or several lines, with no special token in them."""
    rng = random.Random(seed)
    lines = [text for text in awkward_texts(seed, 150, 12) if not {*"<\0\r\n\ufeff"} & {*text}]
    lines = [text for text in lines if text.split()]
    return ["\n".join(rng.choices(lines, k=rng.choice([1, 1, 2, 9]))) for _ in range(count)]


def stored(texts, layout, tokenizer, folder):
    """The texts, laid out in files in one of the ways to say what a document is."""
    (folder / "in").mkdir()
    if layout == "files":
        for number, text in enumerate(texts):
            (folder / f"in/{number:03}.txt").write_bytes(text.encode())
    elif layout.startswith("records"):
        write_records(folder / "in/a.jsonl", texts)
    else:
        (folder / "in/a.txt").write_bytes("\n\n".join(texts).encode())
    options = {"documents": layout.split(",")[0], "split_lines": "split" in layout}
    return TokenDataset.from_corpus(Corpus(folder / "in", **options), tokenizer, folder / "out")


def decoded(tokenizer, ids):
    return tokenizer.decode(ids, clean_up_tokenization_spaces=False)


LAYOUTS = ["blank-lines", "records", "records, split", "files", "lines"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(3))
def test_every_document_comes_back_once_an_epoch(lossless, tmp_path, small_blocks, layout, seed):
    texts = documents(seed)
    if layout in ("records", "files"):
        texts += ["def f():\n\treturn 1\n\n\n  pass\n", "\n lead"]
    dataset = stored(texts, layout, lossless, tmp_path)
    if layout == "lines":
        texts = "\n".join(texts).split("\n")
    assert dataset.num_documents == len(texts)

    options = {"examples": "documents", "max_length": 700, "batch_size": 3, "epochs": 2}
    rows = pieces_of(joined(mlm_batches(dataset, lossless, **options)))
    found = [decoded(lossless, piece) for row in rows for piece in row]
    assert sorted(found) == sorted(f"<s>{text}</s>" for text in texts * 2)

    rows = originals(joined(causal_batches(dataset, lossless, max_length=7 + seed, shuffle=False)))
    assert set(map(len, rows[:-1])) == {7 + seed}
    assert decoded(lossless, naive.joined(rows)) == "".join(f"<s>{text}</s>" for text in texts)


@pytest.mark.parametrize(("width", "side"), [(3, "right"), (16, "left"), (50, "right")])
def test_rows_equal_their_twin(lossless, monkeypatch, width, side):
    """Only a document that is longer than a row is cut, and no token of it is dropped."""
    monkeypatch.setattr("subword.pretraining.running._DOCUMENTS_AT_ONCE", 1000)
    tokenizer, texts = copy.copy(lossless), "\n\n".join(documents(width, 25)).split("\n")
    tokenizer.padding_side = side
    rows = naive.documents_of(tokenizer.encode_batch(texts, False).tolist())
    whole = [naive.running_text(lines, tokenizer.token_to_id("Ċ")) for lines in rows]
    pieces = [ids[at : at + width - 2] for ids in whole for at in range(0, len(ids), width - 2)]
    expected = [
        naive.framed_row([pieces[number] for number in row], [0], [2], width, 1, side == "left")
        for row in naive.pack([len(piece) + 2 for piece in pieces], width)
    ]
    options = {"examples": "documents", "max_length": width, "shuffle": False}
    batch = joined(
        mlm_batches(
            TokenDataset.from_texts(texts, tokenizer, documents="blank-lines"), tokenizer, **options
        )
    )
    ids = np.where(batch["labels"] < 0, batch["input_ids"], batch["labels"])
    assert np.stack((ids, batch["attention_mask"], batch["position_ids"]), 1).tolist() == expected


def test_packing_in_lots_loses_nothing(wordpiece, monkeypatch):
    dataset = TokenDataset.from_texts(SENTENCES[:300], wordpiece, documents="records")

    def found():
        batch = joined(mlm_batches(dataset, wordpiece, examples="documents", max_length=20))
        return sorted(naive.joined(pieces_of(batch))), joined(
            causal_batches(dataset, wordpiece, max_length=50, shuffle_documents=False)
        )

    at_once = found()
    monkeypatch.setattr("subword.pretraining.running._DOCUMENTS_AT_ONCE", 37)
    monkeypatch.setattr("subword.pretraining.packed._PARTS_AT_ONCE", 11)
    monkeypatch.setattr("subword.pretraining.packed._EXAMPLES_AT_ONCE", 1)
    assert found()[0] == at_once[0]
    assert same(found()[1], at_once[1])


def test_packing_equals_its_twin():
    for seed in range(200):
        rng = random.Random(seed)
        width = rng.choice([1, 2, 10, 31, 300])
        sizes = [rng.randint(1, max(width // rng.choice([1, 2, 7]), 1)) for _ in range(40)]
        order, ends = pack(np.array(sizes), width)
        assert [row.tolist() for row in np.split(order, ends[:-1])] == naive.pack(sizes, width)


def test_a_permutation_equals_its_twin():
    for size in range(30):
        assert permutation(size, -size).tolist() == naive.permutation(size, -size)


def test_short_documents_fill_long_rows(wordpiece):
    dataset = TokenDataset.from_texts(lines_of(ENGLISH) * 4, wordpiece, documents="records")
    batch = joined(mlm_batches(dataset, wordpiece, examples="documents", max_length=2048))
    assert batch["attention_mask"].mean() > 0.99


def test_running_text_equals_its_twin(lossless):
    for seed in range(10):
        rng = random.Random(seed)
        texts = [rng.choice(["", "a", *SENTENCES[:9]]) for _ in range(50)]
        text = RunningText(
            TokenDataset.from_texts(texts, lossless, documents="blank-lines").store, 99
        )
        whole = naive.running_text(lossless.encode_batch(texts, False).tolist(), 99)
        ranges = [sorted(rng.choices(range(len(whole) + 1), k=2)) for _ in range(30)]
        starts, stops = np.array(ranges).T.copy()
        found = text.gather(starts, stops - starts)[0].tolist()
        assert found == naive.joined(whole[start:stop] for start, stop in ranges)


def test_pairs_with_line_ends_equal_their_twin(lossless, monkeypatch):
    """With room for all, a pair is whole sentences, of which none ends with a line end."""
    monkeypatch.setattr("subword.pretraining.npy._AT_ONCE", 5)
    texts = [text for n in range(12) for text in (*SENTENCES[4 * n : 4 * n + 4], "", "")]
    text = RunningText(
        TokenDataset.from_texts(texts, lossless, documents="blank-lines").store, 99_999
    )
    rows = lossless.encode_batch(texts, False).tolist()
    whole = naive.running_text(rows, 99_999)
    ended = [[[*row, 99_999] for row in rows] for rows in naive.documents_of(rows)]
    expected = naive.pairs(ended, 10_000, 0, random_key("pairs", 1, 0))
    found = plan_pairs(text, 10_000, 0, 1, 1)[0].tolist()
    assert [(label, whole[a : a + m], whole[b : b + n]) for label, a, m, b, n in found] == [
        (label, a[:-1], b[:-1]) for label, a, b, _ in expected
    ]


def test_byte_level_lines_are_not_glued(hub, tmp_path):
    roberta = hub(ROBERTA)

    def rows(text, examples):
        (tmp_path / "a.txt").write_text(text)
        dataset = TokenDataset.from_corpus(tmp_path / "a.txt", roberta, tmp_path / "out")
        batch = joined(mlm_batches(dataset, roberta, examples=examples))
        return set(roberta.batch_decode(originals(batch)))

    assert rows("on the\nmat\n", "packed") == {"<s>on the\nmat</s>"}
    pairs = rows("on the\nmat\nit sat\n\none\ntwo\n", "pairs")
    assert pairs & {"<s>on the</s></s>mat\nit sat</s>", "<s>on the\nmat</s></s>it sat</s>"}
    assert not any(glued in row for row in pairs for glued in ("themat", "matit", "onetwo", "\n<"))


def framing(tokenizer, before, after, **roles):
    """The tokenizer, with another template, and with only these of the start and end roles."""
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        file = json.loads(Path(folder, "tokenizer.json").read_bytes())
    file["post_processor"] = template_json(before, after, tokenizer.get_vocab())
    made = ours_from(file)
    for role in ("bos_token", "eos_token", "cls_token", "sep_token"):
        setattr(made, role, roles.get(role))
    return made


@pytest.mark.parametrize("seed", range(40))
def test_an_epoch_has_each_token_once_and_marks_each_end(lossless, wordpiece, seed):
    rng, tokenizer = random.Random(seed), [lossless, wordpiece][seed % 2]
    start, end = tokenizer.encode("")
    lines = ["", "", "a", "a b", " ".join(SENTENCES[:9]), *SENTENCES[:5]]
    texts = [*rng.choices(lines, k=rng.choice([0, 3, 40])), "a"]
    dataset = TokenDataset.from_texts(texts, tokenizer, documents="blank-lines")
    rows = tokenizer.encode_batch(texts, False).tolist()
    line_end = tokenizer.token_to_id("Ċ") if tokenizer is lossless else None
    whole = [naive.running_text(lines, line_end) for lines in naive.documents_of(rows)]
    width = rng.choice([3, 4, 5, 9, 33, 500])

    def epoch(batches_of, **options):
        """The second, in order. Shuffled, it must have the same rows."""
        options |= {
            "max_length": width,
            "batch_size": rng.choice([1, 5, 64]),
            "shuffle_documents": False,
        }
        batches = batches_of(dataset, tokenizer, shuffle=False, **options)
        list(batches)
        batch, mixed = joined(batches), joined(batches_of(dataset, tokenizer, **options))
        assert sorted(originals(mixed)) == sorted(originals(batch))
        return batch

    def framed(sequences):
        return [[start, *part, end] for ids in sequences for part in naive.in_rows(ids, width - 2)]

    assert originals(epoch(mlm_batches)) == framed(rows)
    stream = naive.marked(whole, [], [end])[:-1]
    assert originals(epoch(mlm_batches, examples="packed")) == framed([stream])
    pieces = naive.joined(pieces_of(epoch(mlm_batches, examples="documents")))
    assert sorted(pieces) == sorted(framed(whole))
    stream = naive.marked(whole, [start], [end])
    assert originals(epoch(causal_batches)) == naive.in_rows(stream, width)


@pytest.mark.parametrize(
    ("before", "after", "roles", "causal", "packed"),
    [
        (["<s>"], [], {"eos_token": "</s>"}, "<s>a</s><s>b</s>", "<s>a</s>b</s>"),
        (["<s>"], [], {}, "<s>a<s>b", "<s>a<s>b"),
        (["<s>", "<unk>"], [], {}, "<s><unk>a<s><unk>b", "<s><unk>a<s>b"),
        ([], [], {"bos_token": "<s>"}, "<s>a<s>b", "a<s>b"),
        ([], [], {"bos_token": "<s>", "eos_token": "</s>"}, "a</s>b</s>", "a</s>b</s>"),
        ([], ["</s>"], {}, "a</s>b</s>", "a</s>b</s>"),
        ([], [], {"sep_token": "<s>", "eos_token": "</s>"}, "a</s>b</s>", "a<s>b<s>"),
    ],
)
def test_which_tokens_part_documents(lossless, before, after, roles, causal, packed):
    tokenizer = framing(lossless, before, after, **roles)
    dataset = TokenDataset.from_texts(["a", "b"], tokenizer, documents="records")
    for width in (2, 3, 50):
        batch = joined(causal_batches(dataset, tokenizer, max_length=width, shuffle=False))
        assert decoded(tokenizer, naive.joined(originals(batch))) == causal
    (row,) = originals(joined(mlm_batches(dataset, tokenizer, examples="packed", shuffle=False)))
    assert decoded(tokenizer, row) == packed


def test_marks_can_be_left_out_but_are_never_missed_silently(lossless):
    dataset = TokenDataset.from_texts(["a", "b"], lossless, documents="records")
    (row,) = originals(joined(causal_batches(dataset, lossless, start_token=False, shuffle=False)))
    assert decoded(lossless, row) == "a</s>b</s>"
    bare = framing(lossless, [], [])
    dataset = TokenDataset.from_texts(["a", "b"], bare, documents="records")
    with pytest.raises(SubwordError, match="separator=False"):
        mlm_batches(dataset, bare, examples="packed")
    (row,) = originals(
        joined(mlm_batches(dataset, bare, examples="packed", separator=False, shuffle=False))
    )
    assert decoded(bare, row) == "a\nb"


@pytest.mark.parametrize("blank", [[], [""]])
def test_a_records_lines_are_its_sentences(lossless, wordpiece, tmp_path, blank):
    """Every line names its record, and a lossless tokenizer has each line end once."""
    words = ["man", "room", "life", "art", "face", "day"]
    texts = blank + ["\n".join([f"{word} {word}"] * 40) for word in words]
    path = write_records(tmp_path / "a.jsonl", texts)
    for tokenizer in (wordpiece, lossless):
        for dataset in (
            TokenDataset.from_corpus(path, tokenizer, tmp_path / "out"),
            TokenDataset.from_texts(texts, tokenizer),
        ):
            batches = mlm_batches(dataset, tokenizer, examples="pairs", max_length=1000)
            batch = joined(pickle.loads(pickle.dumps(batches)))
            assert 0.4 < batch["next_sentence_label"].mean() < 0.7
            for ids, label in zip(originals(batch), batch["next_sentence_label"], strict=True):
                text = decoded(tokenizer, ids)
                assert len(set(re.findall(r"\w+", text)) - {"s", "CLS", "SEP"}) == 1 + label
                assert "\n\n" not in text


@pytest.mark.parametrize("documents", [None, "blank-lines"])
def test_lines_and_records_in_one_dataset_have_each_line_end_once(lossless, tmp_path, documents):
    """With "blank-lines", the records are one document, and a line end is put between them."""
    lines = [f"line {number}" for number in range(36)]
    (tmp_path / "a.txt").write_text("\n".join(lines[:9]) + "\n\n" + "\n".join(lines[9:18]))
    records = ["\n".join(lines[start : start + 6]) for start in (18, 24, 30)]
    files = [tmp_path / "a.txt", write_records(tmp_path / "b.jsonl", records)]
    dataset = TokenDataset.from_corpus(Corpus(files, documents=documents), lossless, tmp_path / "d")
    batch = joined(mlm_batches(dataset, lossless, examples="pairs", max_length=500, dupe_factor=30))
    segments = set()
    for ids in originals(batch):
        segments.update(decoded(lossless, ids[1:-1]).split("</s></s>"))
    runs = {"\n".join(lines[start:stop]) for stop in range(37) for start in range(stop)}
    assert {segment.removesuffix("\n") for segment in segments} <= runs
    assert any("line 1\nline 2" in segment for segment in segments)
    assert any("line 19\nline 20" in segment for segment in segments)
    assert any("line 23\nline 24" in segment for segment in segments) == bool(documents)


def test_pairs_with_constant_labels_are_refused(wordpiece):
    def labels(texts, **options):
        dataset = TokenDataset.from_texts(texts, wordpiece, documents="blank-lines")
        return joined(mlm_batches(dataset, wordpiece, examples="pairs", **options))[
            "next_sentence_label"
        ]

    paragraphs = naive.joined(["the cat sat. " * 5, ""] for _ in range(30))
    with pytest.raises(SubwordError, match=r"100% of the pairs.*too few lines have a next"):
        labels(paragraphs)
    assert labels(paragraphs, max_random_next=1).all()
    assert 0.4 < labels((["the cat sat."] * 5 + [""]) * 30).mean() < 0.7

    chapters = (["the cat sat. " * 50] * 10 + [""]) * 10
    with pytest.raises(SubwordError, match=r"fill a row alone.*greater max_length"):
        labels(chapters)
    assert 0.4 < labels(chapters, max_length=1024).mean() < 0.7


def test_causal_batches_are_shuffled_shared_and_resumed(wordpiece):
    dataset = TokenDataset.from_texts(SENTENCES[:400], wordpiece, documents="records")

    def run(**options):
        return causal_batches(dataset, wordpiece, max_length=32, shuffle_documents=False, **options)

    in_order, steps = joined(run(shuffle=False)), list(stream := run(epochs=2))
    assert list(in_order) == ["input_ids", "attention_mask", "labels"]
    expected = np.where(in_order["attention_mask"], in_order["input_ids"], -100)
    assert np.array_equal(in_order["labels"], expected)
    first, second = joined(steps[: stream.steps_per_epoch]), joined(steps[stream.steps_per_epoch :])
    assert as_set(first) == as_set(second) == as_set(in_order)
    assert not same(first, second)
    ranks = [next(run(batch_size=16, rank=rank, world_size=2)) for rank in range(2)]
    assert as_set(joined(ranks)) == as_set(steps[0])
    assert all(map(same, run(epochs=2, start_step=5), steps[5:]))


@pytest.mark.parametrize("batches_of", [mlm_batches, causal_batches])
@pytest.mark.parametrize("examples", ["packed", "documents"])
def test_each_epoch_packs_other_examples(wordpiece, batches_of, examples):
    dataset = TokenDataset.from_texts(SENTENCES[:400], wordpiece)

    def run(**options):
        return batches_of(dataset, wordpiece, examples=examples, max_length=64, **options)

    stream = run()
    first, second = list(stream), list(stream)
    rows = [originals(joined(epoch)) for epoch in (first, second)]
    assert sorted(naive.joined(rows[0])) == sorted(naive.joined(rows[1]))
    assert len(set(map(tuple, rows[0])) & set(map(tuple, rows[1]))) < len(rows[0]) / 4
    assert same(joined(run(start_step=len(first) + 2)), joined(second[2:]))
    for stream in (run(fixed=True), run(shuffle_documents=False)):
        assert sorted(originals(joined(stream))) == sorted(originals(joined(stream)))
    assert sorted(originals(joined(stream))) == sorted(originals(joined(run(shuffle=False))))


def test_shuffled_documents_without_a_separator_are_not_glued(lossless):
    dataset = TokenDataset.from_texts(list("abcdefgh"), lossless)
    (row,) = originals(joined(mlm_batches(dataset, lossless, examples="packed", separator=False)))
    assert sorted(decoded(lossless, row[1:-1]).split("\n")) == list("abcdefgh")


@pytest.mark.parametrize("width", [2, 3, 7, 40])
@pytest.mark.parametrize("start", [[], [0]])
def test_whole_documents_for_a_decoder(lossless, width, start):
    """Only a document's last part has the end token, and no label crosses into a part."""
    texts = documents(width, 25)
    options = {"examples": "documents", "max_length": width, "start_token": bool(start)}
    batch = joined(causal_batches(TokenDataset.from_texts(texts, lossless), lossless, **options))
    expected = [
        start + part
        for ids in lossless.encode_batch(texts, False).tolist()
        for part in naive.in_rows([*ids, 2], width - len(start))
        if part != [2]  # no part is without text
    ]
    assert sorted(naive.joined(pieces_of(batch))) == sorted(expected)
    labels = np.where(batch["position_ids"] > 0, batch["input_ids"], -100)
    assert np.array_equal(batch["labels"], labels)


def test_causal_batches_need_only_an_end_token():
    tokenizer = trained("byte-level")
    dataset = TokenDataset.from_texts(["a", "b"], tokenizer, documents="records")
    batch = next(causal_batches(dataset, tokenizer, max_length=6, shuffle=False))
    assert tokenizer.batch_decode(originals(batch)) == ["a<|endoftext|>b<|endoftext|>"]
    assert (batch["labels"] == -100).sum() == 2
    with pytest.raises(SubwordError, match="mask_rate"):
        causal_batches(dataset, tokenizer, mask_rate=0.2)
    with pytest.raises(SubwordError, match="eos_token"):
        causal_batches(TokenDataset.from_texts(["a"], trained("word")), trained("word"))


def test_damaged_offsets_give_valid_ids_or_an_error(lossless, tmp_path):
    TokenDataset.from_texts(
        "\n\n".join(documents(0, 8)).split("\n"), lossless, documents="blank-lines"
    ).save(tmp_path)
    rng, refused = random.Random(0), 0
    for _ in range(60):
        path = tmp_path / rng.choice(["row_offsets.npy", "document_offsets.npy"])
        whole = np.load(path)
        broken = whole.copy()
        broken[rng.randrange(1, len(whole) - 1)] = rng.choice([-5, 0, 3, whole[-1], 2**62])
        np.save(path, broken)
        dataset = TokenDataset.open(tmp_path)
        for examples in ("packed", "documents", "pairs", "causal"):
            stream = functools.partial(mlm_batches, examples=examples)
            try:
                batches = (causal_batches if examples == "causal" else stream)(
                    dataset, lossless, max_length=16
                )
                assert set(np.unique(joined(batches)["input_ids"])) <= set(range(len(lossless)))
            except SubwordError as error:
                assert "damaged" in str(error)
                refused += 1
        del dataset
        np.save(path, whole)
    assert refused > 60
