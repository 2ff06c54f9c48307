"""What `fit`, `validate` and `test` share."""
