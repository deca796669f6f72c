"""`MLMCollator` under PyTorch's DataLoader and transformers' Trainer."""

import pytest
import transformers

from subword import MLMCollator, TokenDataset, load
from tests.pretraining.with_torch import labels_under_trainer, torch
from tests.samples import ENGLISH, lines_of

TEXTS = lines_of(ENGLISH)[:64]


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


def test_the_collators_masks_follow_trainers_seed(wordpiece, tmp_path):
    def run(seed, checkpoint=None, own=None):
        rows = [{"input_ids": list(range(2000, 2060))}] * 8
        collator = MLMCollator(wordpiece, seed=own)
        options = {"per_device_train_batch_size": 1}
        return labels_under_trainer(tmp_path, rows, 4, collator, checkpoint, seed=seed, **options)

    first = run(1)
    assert run(1) == first
    assert len({*first[:2], *run(1, checkpoint=2)}) == 4
    assert not set(run(2)) & set(first)
    assert run(1, own=5) == run(2, own=5)
