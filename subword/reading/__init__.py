"""Finding files and reading their rows of text. It knows nothing of words."""
