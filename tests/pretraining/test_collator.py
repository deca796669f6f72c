"""`MLMCollator` under PyTorch's DataLoader and transformers' Trainer."""

import numpy as np
import pytest
import transformers

from subword import MLMCollator, TokenDataset, load
from tests.pretraining.with_torch import Recorder, labels_under_trainer, torch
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


def test_set_seed_is_obeyed(wordpiece):
    collator = MLMCollator(wordpiece)

    def masks(seed):
        transformers.set_seed(seed)
        return [collator([[99] * 200])["labels"].numpy().tobytes() for _ in range(2)]

    assert masks(1) == masks(1)
    assert len({*masks(1), *masks(2)}) == 4


def places_under_trainer(tokenizer, folder, checkpoint=None, own_seed=None, **options):
    """Where the targets of each step are. An epoch has four steps, and a checkpoint every two."""
    rows = [{"input_ids": list(range(start, start + 60))} for start in range(2000, 2008)]
    collator = MLMCollator(tokenizer, seed=own_seed)
    options["per_device_train_batch_size"] = 2
    seen = labels_under_trainer(folder, rows, 10, collator, checkpoint, **options)
    return [(np.frombuffer(labels, np.int64) >= 0).tobytes() for labels in seen]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_run_resumed_between_epochs_equals_the_unbroken_one(wordpiece, tmp_path, workers):
    options = {"dataloader_num_workers": workers}
    unbroken = places_under_trainer(wordpiece, tmp_path, **options)
    assert len(set(unbroken)) == 10
    assert places_under_trainer(wordpiece, tmp_path, 4, **options) == unbroken[4:]
    assert not set(places_under_trainer(wordpiece, tmp_path, seed=7, **options)) & set(unbroken)


@pytest.mark.parametrize("own_seed", [None, 5])
@pytest.mark.parametrize("checkpoint", [2, 4])
def test_a_resumed_run_replays_no_masks(wordpiece, tmp_path, own_seed, checkpoint):
    unbroken = places_under_trainer(wordpiece, tmp_path, None, own_seed)
    resumed = places_under_trainer(wordpiece, tmp_path, checkpoint, own_seed)
    assert len({*unbroken[:checkpoint], *resumed}) == 10


@pytest.mark.parametrize(
    "options",
    [{}, {"dataloader_num_workers": 2, "dataloader_persistent_workers": True}],
    ids=str,
)
def test_trainer_evaluates_with_fixed_masks_and_trains_with_new_ones(wordpiece, tmp_path, options):
    """With the subclass that the docs give."""

    class FixedEvaluation(transformers.Trainer):
        def get_eval_dataloader(self, eval_dataset=None):
            for_training = self.data_collator
            self.data_collator = MLMCollator(wordpiece, fixed=True)
            loader = super().get_eval_dataloader(eval_dataset)
            self.data_collator = for_training
            return loader

    arguments = transformers.TrainingArguments(
        tmp_path, num_train_epochs=3, eval_strategy="epoch", use_cpu=True, report_to=[], **options
    )
    model, rows = Recorder(), [{"input_ids": list(range(2000, 2060))}] * 4
    FixedEvaluation(model, arguments, MLMCollator(wordpiece), rows, rows).train()
    assert len(model.seen) == 6
    assert (len(set(model.seen[::2])), len(set(model.seen[1::2]))) == (3, 1)
