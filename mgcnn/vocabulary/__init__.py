"""The tokenizer and the starting vectors."""
