"""Train a vocabulary on corpora/, then pre-train a tiny BERT on the CPU with subword's batches.

    pip install torch transformers
    python examples/pretrain_tiny_bert.py --steps 300

It exits with an error unless both the MLM loss and the total loss have fallen.
"""

import argparse
import re
from itertools import islice
from pathlib import Path
from statistics import mean

import torch
from transformers import BertConfig, BertForPreTraining

from subword import Corpus, TokenDataset, mlm_batches
from wordpiece import WordPieceTrainer

CORPUS = Corpus(sorted((Path(__file__).parent.parent / "corpora").glob("*.txt")))
MAX_LENGTH = 64
SENTENCE_END = re.compile(r"(?<=[.!?]) +|(?<=[。！？])(?=\w)")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=300)
    steps = parser.parse_args().steps

    tokenizer = WordPieceTrainer(vocab_size=5000).train(CORPUS)
    # Next-sentence pairs want a sentence on each row. The blank rows between documents stay.
    sentences = [sentence for line in CORPUS for sentence in SENTENCE_END.split(line)]
    dataset = TokenDataset.from_texts(sentences, tokenizer, documents="blank-lines")
    print(dataset)
    batches = mlm_batches(
        dataset,
        tokenizer,
        examples="pairs",
        max_length=MAX_LENGTH,
        whole_word=True,
        epochs=None,
        return_tensors="pt",
    )

    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=256,
        max_position_embeddings=MAX_LENGTH,
    )
    model = BertForPreTraining(config).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)

    losses = {"MLM": [], "total": []}
    window = max(steps // 10, 1)
    for step, batch in enumerate(islice(batches, steps), 1):
        output = model(**batch)
        output.loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        is_target = batch["labels"] != -100
        logits = output.prediction_logits.detach()[is_target]
        losses["MLM"].append(
            torch.nn.functional.cross_entropy(logits, batch["labels"][is_target]).item()
        )
        losses["total"].append(output.loss.item())
        if step % window == 0:
            print(
                f"step {step:4}", *(f" {k} loss {mean(v[-window:]):.3f}" for k, v in losses.items())
            )

    for name, values in losses.items():
        if mean(values[-window:]) > 0.95 * mean(values[:window]):
            raise SystemExit(f"The {name} loss did not fall.")
    print("Both losses fell.")


if __name__ == "__main__":
    main()
