"""Text to words, as a sequence of small steps; and tokens back to text."""
