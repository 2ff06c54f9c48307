"""Each token's letters, whose sums over two texts tell a typo."""

import unicodedata

import numpy as np

from mgcnn.vocabulary.tokenizer import WORD_START, Tokenizer

TYPO_SCALE = 8.0  # of the learned weight, so that it moves a logit as fast as a whole layer does
# The first columns count letters by code point, so a to z each have their own. The last three hold hashes.
LETTERS, COLUMNS = 29, 32
EXACT, FRAGMENT, INITIAL = range(LETTERS, COLUMNS)
_LARGEST = 251  # a prime that fits in a byte


def letter_table(tokenizer: Tokenizer) -> np.ndarray:
    """[vocab_size, COLUMNS], uint8. The row of padding is zero."""
    table = np.zeros((tokenizer.vocab_size, COLUMNS), np.uint8)
    for row, token in enumerate(tokenizer.tokens()[1:], 1):
        letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", token.casefold())))
        if not token or not all(map(str.islower, letters)):  # unknown, a byte, a number or a syllable
            table[row, EXACT] = 1 + row % _LARGEST
        elif letters:
            for letter in letters[:_LARGEST]:
                table[row, ord(letter) % LETTERS] += 1
            starts_word = token.startswith(WORD_START)
            table[row, INITIAL if starts_word else FRAGMENT] = (
                1 + (ord(letters[0]) if starts_word else row) % _LARGEST
            )
    return table
