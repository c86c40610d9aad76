"""From text to ids: the compiled tokenizer, and the forms in which text reaches it."""
