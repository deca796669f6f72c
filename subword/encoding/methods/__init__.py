"""The methods of `Tokenizer`, a class for each job."""
