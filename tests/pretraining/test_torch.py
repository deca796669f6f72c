"""With PyTorch, which `make test` does not install. CI does."""

import importlib
import os

import numpy as np
import pytest
import transformers

from subword import MLMCollator, TokenDataset, align_labels, load, mlm_batches
from tests.samples import ENGLISH, lines_of

torch = (importlib.import_module if os.environ.get("CI") else pytest.importorskip)("torch")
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


@pytest.mark.parametrize("options", [{}, {"persistent_workers": True}])
def test_two_workers_and_two_epochs_never_repeat_a_mask(wordpiece, options):
    def run():
        dataset = TokenDataset.from_texts([TEXTS[2]] * 8, wordpiece)
        collator = MLMCollator(wordpiece, seed=3)
        loader = torch.utils.data.DataLoader(
            dataset, 2, num_workers=2, collate_fn=collator, **options
        )
        return [
            row.numpy().tobytes() for _ in range(2) for batch in loader for row in batch["labels"]
        ]

    masks = run()
    assert len(set(masks)) == 16
    assert run() == masks


@pytest.mark.parametrize("collator", [MLMCollator, transformers.DataCollatorForLanguageModeling])
def test_trainer_with_its_default_settings(wordpiece, tmp_path, collator):
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
    }
    model = transformers.BertForMaskedLM(
        transformers.BertConfig(vocab_size=len(wordpiece), **sizes)
    )
    trainer = transformers.Trainer(
        model,
        transformers.TrainingArguments(tmp_path, max_steps=3, use_cpu=True, report_to=[]),
        data_collator=collator(wordpiece),
        train_dataset=TokenDataset.from_texts(TEXTS, wordpiece, max_length=48),
    )
    assert 0 < trainer.train().training_loss < 10
    assert load(tmp_path / "checkpoint-3").vocab == wordpiece.vocab
