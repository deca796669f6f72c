"""From JSON Lines to a tiny ModernBERT under Trainer, with a stop and a resumption half way.

    pip install torch transformers accelerate
    python examples/pretrain_tiny_modernbert.py --steps 200 [corpus.jsonl]

Each record's "text" is a document. With no file, the paragraphs of corpora/ are made into one. It
exits with an error unless the loss has fallen, and the resumed run ends as an unbroken one does.
"""

import argparse
import json
import tempfile
from pathlib import Path

from torch.utils.data import default_collate
from transformers import (
    ModernBertConfig,
    ModernBertForMaskedLM,
    Trainer,
    TrainingArguments,
    set_seed,
)

from bpe import BPETrainer
from subword import ByteLevelTokenizer, Corpus, TokenDataset, mlm_batches

NOVEL = Path(__file__).parent.parent / "corpora" / "en_dorian_gray.txt"
MAX_LENGTH, BATCH_SIZE, LOCAL_ATTENTION = 128, 16, 32


def tiny_modernbert(tokenizer):
    config = ModernBertConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=MAX_LENGTH,
        local_attention=LOCAL_ATTENTION,
        pad_token_id=tokenizer.pad_token_id,
        bos_token_id=tokenizer.cls_token_id,
        cls_token_id=tokenizer.cls_token_id,
        eos_token_id=tokenizer.sep_token_id,
        sep_token_id=tokenizer.sep_token_id,
        sparse_prediction=True,
    )
    return ModernBertForMaskedLM(config)


def train(tokenizer, dataset, steps, folder, checkpoint=None):
    """Everything is made afresh, as it is in a program that is started again."""
    set_seed(0)
    model = tiny_modernbert(tokenizer)
    examples = mlm_batches(
        dataset,
        tokenizer,
        examples="documents",
        block_mask=model.config,  # each token attends only to its own document
        max_length=MAX_LENGTH,
        mask_rate=0.3,
        span_length=2,
        whole_word=True,
    ).as_dataset()
    arguments = TrainingArguments(
        folder,
        max_steps=steps,
        per_device_train_batch_size=BATCH_SIZE,
        learning_rate=3e-3,
        logging_steps=max(steps // 10, 1),
        save_steps=steps // 2,
        disable_tqdm=True,
        use_cpu=True,
        report_to=[],
    )
    trainer = Trainer(
        model,
        arguments,
        data_collator=default_collate,  # it stacks the mask of each kind of layer
        train_dataset=examples,
        processing_class=tokenizer,  # saved with each checkpoint
    )
    trainer.train(resume_from_checkpoint=checkpoint)
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]


def run(path, steps, out):
    if path is None:
        paragraphs = filter(str.strip, Corpus(NOVEL))
        path = out / "paragraphs.jsonl"
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in paragraphs))
    corpus = Corpus(path)
    tokenizer = BPETrainer(vocab_size=2000, pre_tokenizer=ByteLevelTokenizer()).train(corpus)
    tokenizer.model_input_names = ["input_ids", "attention_mask"]  # ModernBERT has no token types
    dataset = TokenDataset.from_corpus(corpus, tokenizer, out / "dataset")
    print(dataset)

    losses = train(tokenizer, dataset, steps, out / "unbroken")
    print(f"Resuming from step {steps // 2}.")
    checkpoint = str(out / "unbroken" / f"checkpoint-{steps // 2}")
    resumed = train(tokenizer, dataset, steps, out / "resumed", checkpoint)
    if losses[-1] > 0.95 * losses[0]:
        raise SystemExit("The loss did not fall.")
    if abs(resumed[-1] - losses[-1]) > 1e-4:
        raise SystemExit(f"The resumed run ended with a loss of {resumed[-1]}, not {losses[-1]}.")
    print(f"The loss fell from {losses[0]:.3f} to {losses[-1]:.3f}, in the resumed run too.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", nargs="?", help="a JSON Lines file")
    parser.add_argument("--steps", type=int, default=200, help="at least 20")
    parser.add_argument("--output", type=Path, help="keep the dataset and checkpoints here")
    options = parser.parse_args()
    if options.steps < 20:
        parser.error("--steps must be at least 20")
    with tempfile.TemporaryDirectory() as scratch:
        (out := options.output or Path(scratch)).mkdir(parents=True, exist_ok=True)
        run(options.corpus, options.steps, out)


if __name__ == "__main__":
    main()
