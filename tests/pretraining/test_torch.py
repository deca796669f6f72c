"""With PyTorch, which `make test` does not install. CI does."""

import runpy

import numpy as np
import pytest
import transformers

from subword import (
    SubwordWarning,
    TokenDataset,
    align_labels,
    causal_batches,
    mlm_batches,
)
from tests.pretraining.helpers import as_set, joined, same
from tests.pretraining.with_torch import labels_under_trainer, torch
from tests.samples import ENGLISH, ROOT, lines_of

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


@pytest.mark.parametrize("kind", ["BERT", "ModernBERT"])
def test_a_packed_document_has_the_logits_that_it_has_alone(wordpiece, kind):
    """With the masks of the example, which are those of the docs."""
    example = runpy.run_path(ROOT / "examples/pretrain_tiny_modernbert.py")
    dataset = TokenDataset.from_texts(TEXTS, wordpiece, documents="records")
    examples = mlm_batches(dataset, wordpiece, examples="documents").as_dataset()
    batch = example["collate"]([examples[number] for number in range(-6, 0)])
    inputs = {name: batch[name] for name in ("input_ids", "position_ids", "attention_mask")}
    torch.manual_seed(0)
    if kind == "BERT":
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=5000, **sizes))
        inputs["attention_mask"] = batch["attention_mask"]["full_attention"]
    else:
        model = example["tiny_modernbert"](wordpiece)
    model, lengths = model.eval().requires_grad_(False), []
    for weights in model.parameters():
        weights.normal_(0, 0.3)  # large, so that attention matters
    packed = model(**inputs).logits
    for row, positions in enumerate(batch["position_ids"]):
        starts = torch.nonzero(positions == 0).ravel().tolist()
        for start, stop in zip(starts, [*starts[1:], len(positions)], strict=True):
            alone = model(batch["input_ids"][row, None, start:stop]).logits[0]
            assert torch.allclose(packed[row, start:stop], alone, atol=1e-4)
            lengths.append(stop - start)
    assert len(lengths) > 12
    assert max(lengths) > example["LOCAL_ATTENTION"]
    assert not torch.allclose(packed, model(batch["input_ids"]).logits, atol=1e-2)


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
def test_a_loader_gets_the_streams_epochs(wordpiece, records, options):
    def stream():
        return mlm_batches(records, wordpiece, examples="documents", max_length=40, epochs=2)

    loader = torch.utils.data.DataLoader(stream().as_dataset(), 4, shuffle=True, **options)
    steps = list(batches := stream())
    epochs = [steps[: batches.steps_per_epoch], steps[batches.steps_per_epoch :]]
    for expected in epochs:
        found = joined({name: rows.numpy() for name, rows in batch.items()} for batch in loader)
        assert as_set(found) == as_set(joined(expected))
    assert not as_set(joined(epochs[0])) & as_set(joined(epochs[1]))


def test_a_loader_must_not_shuffle_a_schedule(wordpiece, records):
    def stream():
        return mlm_batches(records, wordpiece, mask_rate={0: 0.5, 5: 0.1}, batch_size=4, epochs=2)

    loader = torch.utils.data.DataLoader(stream().as_dataset(), 4)
    assert same(joined([*loader, *loader]), joined(stream()))
    with pytest.warns(SubwordWarning, match="shuffles"):
        list(torch.utils.data.DataLoader(stream().as_dataset(), 12, sampler=range(11, -1, -1)))


def test_trainer_resumes_a_dataset_with_the_unbroken_batches(wordpiece, records, tmp_path):
    """An epoch has three steps, so the checkpoints are inside the second and at its end."""

    def run(checkpoint=None):
        dataset = mlm_batches(records, wordpiece, max_length=64, span_length=2).as_dataset()
        options = {"per_device_train_batch_size": 4, "dataloader_num_workers": 1}
        return labels_under_trainer(tmp_path, dataset, 9, None, checkpoint, **options)

    unbroken = run()
    epochs = [b"".join(unbroken[first : first + 3]) for first in (0, 3, 6)]
    rows = [np.unique(np.frombuffer(epoch, np.int64).reshape(12, 64), axis=0) for epoch in epochs]
    assert len({epoch.tobytes() for epoch in rows}) == 3
    assert run(4) == unbroken[4:]
    assert run(6) == unbroken[6:]


def test_trainer_takes_causal_rows(wordpiece, records, tmp_path):
    dataset = causal_batches(records, wordpiece, max_length=32).as_dataset()
    config = transformers.GPT2Config(vocab_size=len(wordpiece), n_embd=16, n_layer=1, n_head=2)
    arguments = transformers.TrainingArguments(tmp_path, max_steps=2, use_cpu=True, report_to=[])
    model = transformers.GPT2LMHeadModel(config)
    trainer = transformers.Trainer(model, arguments, train_dataset=dataset)
    assert trainer.train().training_loss == pytest.approx(np.log(len(wordpiece)), abs=1)
