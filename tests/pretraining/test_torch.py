"""With PyTorch, which `make test` does not install. CI does."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import transformers

from subword import (
    SubwordError,
    TokenDataset,
    align_labels,
    causal_batches,
    mlm_batches,
)
from tests.pretraining.helpers import as_set, joined, originals, same
from tests.pretraining.with_torch import labels_under_trainer, torch
from tests.samples import ENGLISH, lines_of

TEXTS = lines_of(ENGLISH)[:64]


def test_tensors_are_int64(wordpiece):
    encoding = wordpiece(
        [["a", "cat"], ["a"]], is_split_into_words=True, padding=True, return_tensors="pt"
    )
    batch = next(
        mlm_batches(TokenDataset.from_texts(TEXTS, wordpiece), wordpiece, return_tensors="pt")
    )
    padded = wordpiece.pad(
        [
            {"input_ids": torch.tensor([5, 6]), "label": 1},
            {"input_ids": torch.tensor([5]), "label": 0},
        ]
    )
    tensors = [
        *encoding.to("cpu").values(),
        *batch.values(),
        *padded.values(),
        align_labels(encoding, [[1, 2], [3]]),
    ]
    assert {tensor.dtype for tensor in tensors} == {torch.int64}
    assert wordpiece.batch_decode(encoding.input_ids, skip_special_tokens=True) == ["a cat", "a"]


def test_a_dataset_with_the_default_collate_function(wordpiece, tmp_path):
    TokenDataset.from_texts(TEXTS, wordpiece, labels=range(64)).save(tmp_path)
    dataset = TokenDataset.open(tmp_path, max_length=40)
    batches = list(torch.utils.data.DataLoader(dataset, batch_size=16, num_workers=2))
    assert np.array_equal(
        torch.cat([batch["input_ids"] for batch in batches]), dataset[:]["input_ids"]
    )
    assert torch.cat([batch["labels"] for batch in batches]).tolist() == list(range(64))


@pytest.fixture(scope="module")
def records(wordpiece, tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    TokenDataset.from_texts(TEXTS[:12], wordpiece, documents="records").save(folder)
    return TokenDataset.open(folder)


def test_no_text_moves_between_subsets(wordpiece, records):
    def epochs(dataset):
        loader = torch.utils.data.DataLoader(dataset, 64)
        found = []
        for epoch in range(2):
            examples.set_epoch(epoch)
            found.append(next(iter(loader))["input_ids"])
        return found

    examples = causal_batches(records, wordpiece, max_length=16).as_dataset()
    assert not torch.equal(*epochs(examples))
    for subset in torch.utils.data.random_split(examples, [0.5, 0.5]):
        assert torch.equal(*epochs(subset))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2},
        {"num_workers": 2, "persistent_workers": True},
        {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": "spawn"},
    ],
    ids=str,
)
@pytest.mark.parametrize(("is_mixed", "sets_epoch"), [(False, False), (False, True), (True, True)])
def test_a_loader_gets_the_streams_epochs(wordpiece, records, options, is_mixed, sets_epoch):
    """Only one that is told the epoch gets the documents packed anew."""
    if is_mixed:  # of a split on disk and a dataset in memory
        sources = [records.split(0.3)[0], TokenDataset.from_texts(TEXTS[12:16], wordpiece)]
        records = TokenDataset.mix(sources, weights=[1, 1])

    def stream():
        kind = {"examples": "documents", "shuffle_documents": sets_epoch}
        return mlm_batches(records, wordpiece, max_length=40, epochs=2, **kind)

    examples = stream().as_dataset()
    loader = torch.utils.data.DataLoader(examples, 4, shuffle=True, **options)
    steps = list(batches := stream())
    epochs = [steps[: batches.steps_per_epoch], steps[batches.steps_per_epoch :]]
    for epoch, expected in enumerate(epochs):
        if sets_epoch:
            examples.set_epoch(epoch)
        found = joined({name: rows.numpy() for name, rows in batch.items()} for batch in loader)
        assert as_set(found) == as_set(joined(expected))
    assert not as_set(joined(epochs[0])) & as_set(joined(epochs[1]))


@pytest.mark.parametrize("kind", ["packed", "documents"])
def test_a_look_at_one_batch_costs_no_epoch_any_text(wordpiece, records, kind):
    examples = causal_batches(records, wordpiece, examples=kind, max_length=16).as_dataset()
    expected = sorted(examples[number]["input_ids"].tolist() for number in range(len(examples)))
    loader = torch.utils.data.DataLoader(examples, 1, shuffle=True)
    next(iter(loader))
    for _ in range(3):
        assert sorted(batch["input_ids"][0].tolist() for batch in loader) == expected


@pytest.mark.parametrize("is_subset", [False, True])
def test_a_schedule_neither_loses_text_nor_moves_it_between_subsets(wordpiece, records, is_subset):
    options = {"examples": "packed", "max_length": 16, "mask_rate": {0: 0.5, 5: 0.1}}
    examples = mlm_batches(records, wordpiece, **options).as_dataset()
    chosen = torch.utils.data.Subset(examples, range(9)) if is_subset else examples
    loader = torch.utils.data.DataLoader(chosen, 4)
    next(iter(loader))
    epochs = []
    for epoch in range(3):
        if is_subset:
            examples.set_epoch(epoch)
        epochs.append(originals(joined(loader)))
    assert epochs[0] == epochs[1] == epochs[2]


def test_a_loader_must_not_shuffle_a_schedule(wordpiece, records):
    def stream():
        return mlm_batches(
            records, wordpiece, mask_rate={0: 0.5, 5: 0.1}, batch_size=4, truncate=True, epochs=2
        )

    examples = stream().as_dataset()
    found = []
    for epoch in range(2):
        examples.set_epoch(epoch)
        found += torch.utils.data.DataLoader(examples, 4)
    assert same(joined(found), joined(stream()))
    with pytest.raises(SubwordError, match="shuffles"):
        list(torch.utils.data.DataLoader(stream().as_dataset(), 12, sampler=range(11, -1, -1)))


def test_trainer_resumes_a_dataset_with_the_unbroken_batches(wordpiece, records, tmp_path):
    """An epoch has three steps, so the checkpoints are inside the second and at its end."""

    def run(checkpoint=None):
        dataset = mlm_batches(
            records, wordpiece, max_length=64, span_length=2, truncate=True
        ).as_dataset()
        options = {"per_device_train_batch_size": 4, "dataloader_num_workers": 1}
        return labels_under_trainer(tmp_path, dataset, 9, None, checkpoint, **options)

    unbroken = run()
    epochs = [b"".join(unbroken[first : first + 3]) for first in (0, 3, 6)]
    rows = [np.unique(np.frombuffer(epoch, np.int64).reshape(12, 64), axis=0) for epoch in epochs]
    assert len({epoch.tobytes() for epoch in rows}) == 3
    assert run(4) == unbroken[4:]
    assert run(6) == unbroken[6:]


def wrapped(wrapper, examples):
    if wrapper == "concatenated":
        return torch.utils.data.ConcatDataset([examples])
    if wrapper == "split":
        generator = torch.Generator().manual_seed(0)
        return torch.utils.data.random_split(examples, [10, len(examples) - 10], generator)[0]
    return examples


WORKERS = {
    "no workers": {},
    "workers": {"dataloader_num_workers": 2},
    "persistent": {"dataloader_num_workers": 2, "dataloader_persistent_workers": True},
}
SPAWNED = WORKERS["persistent"] | {
    "dataloader_num_workers": 1,
    "dataloader_multiprocessing_context": "spawn",
}


def rows_in(steps, width=512):
    rows = np.frombuffer(b"".join(steps), np.int64).reshape(-1, width)
    return {row.tobytes() for row in rows}


@pytest.fixture(scope="module")
def twelve(wordpiece):
    """Rows that are long enough never to get the same mask by chance."""
    return TokenDataset.from_texts(["the cat " * n for n in range(50, 62)], wordpiece)


@pytest.mark.parametrize("workers", WORKERS)
@pytest.mark.parametrize("wrapper", ["bare", "concatenated", "split"])
def test_trainers_epoch_reaches_through_a_wrapper(wordpiece, twelve, tmp_path, wrapper, workers):
    """An epoch leaves some rows unread, so that counting the reads would not do."""

    def run(checkpoint=None):
        dataset = wrapped(wrapper, mlm_batches(twelve, wordpiece, max_length=512).as_dataset())
        options = {"per_device_train_batch_size": 5, "dataloader_drop_last": True}
        options |= WORKERS[workers]
        return labels_under_trainer(tmp_path, dataset, 8, None, checkpoint, **options)

    unbroken, stream = run(), mlm_batches(twelve, wordpiece, max_length=512)
    for first in range(0, 8, 2):
        expected = rows_in(batch["labels"].tobytes() for batch in stream)
        assert len(rows_in(unbroken[first : first + 2]) & expected) == 10
    assert run(4) == unbroken[4:]


@pytest.mark.parametrize("options", [*WORKERS.values(), SPAWNED], ids=[*WORKERS, "spawned"])
def test_trainer_resumes_a_wrapper_inside_an_epoch(wordpiece, twelve, tmp_path, options):
    def run(checkpoint=None, **options):
        examples = mlm_batches(twelve, wordpiece, max_length=512).as_dataset()
        options["per_device_train_batch_size"] = 4
        dataset = wrapped("concatenated", examples)
        return labels_under_trainer(tmp_path, dataset, 12, None, checkpoint, **options)

    unbroken = run()
    assert len(rows_in(unbroken)) == 48
    assert run(4, **options) == unbroken[4:]


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("wrapper", ["bare", "concatenated", "split"])
@pytest.mark.parametrize("fixed", [False, True])
def test_a_plain_loader_through_a_wrapper(wordpiece, twelve, wrapper, workers, fixed):
    examples = mlm_batches(twelve, wordpiece, max_length=512, fixed=fixed).as_dataset()
    options = {"num_workers": workers, "persistent_workers": bool(workers)}
    loader = torch.utils.data.DataLoader(wrapped(wrapper, examples), 4, **options)
    first, second = (rows_in(b["labels"].numpy().tobytes() for b in loader) for _ in range(2))
    assert len(first & second) == (len(first) if fixed else 0)


def test_trainers_epoch_ends_with_its_loader(wordpiece, twelve, tmp_path):
    examples = mlm_batches(twelve, wordpiece, max_length=512).as_dataset()
    labels_under_trainer(tmp_path, examples, 4, per_device_train_batch_size=4)
    loader = torch.utils.data.DataLoader(examples, 12)
    assert len(rows_in(next(iter(loader))["labels"].numpy().tobytes() for _ in range(2))) == 24


RANK = """
import pickle, sys
from pathlib import Path
from subword import TokenDataset, causal_batches, load, mlm_batches

rank, folder = int(sys.argv[1]), Path(sys.argv[2])
inputs = TokenDataset.open(folder / "data"), load(folder / "tokenizer")
early = mlm_batches(*inputs, batch_size=2)
assert len(list(mlm_batches(*inputs))) == 1 and "torch" not in sys.modules

import torch.distributed

store = torch.distributed.FileStore(str(folder / "store"), 2)
torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
examples = mlm_batches(*inputs).as_dataset()
found = {
    "early": list(early),
    "mlm": list(mlm_batches(*inputs, batch_size=2)),
    "causal": list(causal_batches(*inputs, batch_size=2, max_length=64)),
    "given": list(mlm_batches(*inputs, batch_size=2, rank=1 - rank)),
    "alone": list(mlm_batches(*inputs, batch_size=2, world_size=1)),
    "examples": [examples[number] for number in range(len(examples))],
}
torch.distributed.barrier()
torch.distributed.destroy_process_group()
(folder / f"{rank}.pickle").write_bytes(pickle.dumps(found))
"""


def test_ranks_come_from_the_process_group(wordpiece, twelve, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    twelve.save(tmp_path / "data")
    wordpiece.save_pretrained(tmp_path / "tokenizer")
    ranks = [subprocess.Popen([sys.executable, "-c", RANK, rank, tmp_path]) for rank in "01"]
    try:
        assert [process.wait(300) for process in ranks] == [0, 0]
    finally:
        for process in ranks:
            process.kill()

    def expected(batches_of=mlm_batches, **options):
        return joined(batches_of(twelve, wordpiece, batch_size=2, **options))

    for rank in range(2):
        found = pickle.loads((tmp_path / f"{rank}.pickle").read_bytes())
        share = {"rank": rank, "world_size": 2}
        assert same(joined(found["mlm"]), expected(**share))
        assert same(joined(found["early"]), expected(**share))
        assert same(joined(found["causal"]), expected(causal_batches, max_length=64, **share))
        assert same(joined(found["given"]), expected(rank=1 - rank, world_size=2))
        assert same(joined(found["alone"]), expected())
        labels = [example["labels"] for example in found["examples"]]
        assert np.array_equal(labels, expected(shuffle=False)["labels"])


def test_trainer_takes_causal_rows(wordpiece, records, tmp_path):
    dataset = causal_batches(records, wordpiece, max_length=32).as_dataset()
    config = transformers.GPT2Config(vocab_size=len(wordpiece), n_embd=16, n_layer=1, n_head=2)
    arguments = transformers.TrainingArguments(tmp_path, max_steps=2, use_cpu=True, report_to=[])
    model = transformers.GPT2LMHeadModel(config)
    trainer = transformers.Trainer(model, arguments, train_dataset=dataset)
    assert trainer.train().training_loss == pytest.approx(np.log(len(wordpiece)), abs=1)
