"""Training pairs made by rule, which teach a matcher which small changes alter a text's meaning."""
