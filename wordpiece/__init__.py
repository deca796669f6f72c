"""WordPiece, BERT's tokenizer."""

from wordpiece.trainer import WordPieceTrainer

__all__ = ["WordPieceTrainer"]
