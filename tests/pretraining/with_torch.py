"""PyTorch, without which a test is skipped except in CI, and a run of `Trainer` to look into."""

import importlib
import os

import pytest
import transformers

torch = (importlib.import_module if os.environ.get("CI") else pytest.importorskip)("torch")


class Recorder(torch.nn.Module):
    """A model that notes the labels of each step."""

    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.ones(1)), []

    def forward(self, input_ids, attention_mask, labels, token_type_ids=None, position_ids=None):
        self.seen.append(labels.numpy().tobytes())
        return {"loss": self.weight.sum()}


def labels_under_trainer(folder, dataset, steps, collator=None, checkpoint=None, **options):
    options |= {"max_steps": steps, "use_cpu": True, "report_to": [], "disable_tqdm": True}
    arguments = transformers.TrainingArguments(folder, save_steps=2, **options)
    model = Recorder()
    trainer = transformers.Trainer(model, arguments, data_collator=collator, train_dataset=dataset)
    trainer.train(resume_from_checkpoint=checkpoint and str(folder / f"checkpoint-{checkpoint}"))
    return model.seen
