"""A stand-in for `tokenizers.Tokenizer`."""
