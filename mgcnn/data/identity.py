"""When two texts are the same."""

import unicodedata


def text_key(text: str) -> str:
    """Equal for texts that differ only in case, in spacing, or in how Unicode spells their characters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
