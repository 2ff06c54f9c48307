"""Text in: tables, documents, labels, the tokenizer and word vectors. No torch, no Lightning."""
