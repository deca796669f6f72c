"""Extend a tokenizer to Italian, and start each new embedding at the mean of its old pieces.

    pip install torch transformers
    python examples/extend_embeddings.py

A tiny BERT with random weights stands in for a trained one: `resize` works on any model of
transformers. It exits with an error unless the model still gives its old output for old tokens.
"""

from pathlib import Path

import torch
from transformers import BertConfig, BertForMaskedLM

from subword import BasicTokenizer, extend
from wordpiece import WordPieceTrainer

CORPORA = Path(__file__).parent.parent / "corpora"


@torch.no_grad()
def resize(model, size, old_pieces):
    """Give the model `size` rows wherever it has one for each token, and fill the new ones."""
    model.resize_token_embeddings(max(size, model.config.vocab_size), mean_resizing=False)
    tables = [model.get_input_embeddings().weight]
    if (head := model.get_output_embeddings()) is not None:
        tables += [head.weight] if head.bias is None else [head.weight, head.bias]
    for table in tables:
        for new_id, old_ids in old_pieces.items():
            table[new_id] = table[old_ids].mean(dim=0)


def main():
    cased = BasicTokenizer(do_lower_case=False)
    trainer = WordPieceTrainer(vocab_size=2000, pre_tokenizer=cased)
    old = trainer.train(CORPORA / "en_dorian_gray.txt")
    config = BertConfig(
        vocab_size=len(old), hidden_size=32, num_hidden_layers=1, num_attention_heads=2
    )
    model = BertForMaskedLM(config).eval()
    english = old("The portrait of a young man.", return_tensors="pt")
    before = model(**english).logits

    new, old_pieces = extend(old, CORPORA / "it_innocente.txt", 300, terms=["Giuliana"])
    resize(model, len(new), old_pieces)

    italian = "Giuliana era nella sua stanza."
    print("Before:", *old.tokenize(italian))
    print("After: ", *new.tokenize(italian))
    print("Logits:", tuple(model(**new(italian, return_tensors="pt")).logits.shape))
    if not torch.allclose(model(**english).logits[..., : len(old)], before, atol=1e-5):
        raise SystemExit("The model's output for old tokens has changed.")


if __name__ == "__main__":
    main()
