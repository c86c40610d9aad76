"""Any model's tokenizer, with exactly the reference's ids, fast."""
