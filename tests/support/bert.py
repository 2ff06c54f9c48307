"""A tiny BERT with random weights, which needs no download."""

import string

WORDS = (
    "the a an of to in on is are was not no and or how what where when can do does i my you it this that "
    "man woman dog cat bird car card bank money account password reset change order delivery refund lost "
    "runs sleeps eats plays sings red blue big small new old"
)


def write_tiny_bert(folder, *, words=None, width=16, layers=1, labels=None, seed=0):
    """Write an encoder, or with `labels` a cross-encoder of that many outputs, and return the folder.

    Its tokenizer knows `words`, or else WORDS, and spells any other ASCII word letter by letter.
    """
    import torch
    from transformers import BertConfig, BertForSequenceClassification, BertModel, BertTokenizer

    letters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *letters]
    tokens += words or WORDS.split()
    tokens = dict.fromkeys([*tokens, *(f"##{letter}" for letter in letters)])
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=2 * width,
        max_position_embeddings=128,
        num_labels=labels or 2,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = BertForSequenceClassification(config) if labels else BertModel(config)
    model.save_pretrained(folder)
    vocabulary = {token: index for index, token in enumerate(tokens)}
    BertTokenizer(vocab=vocabulary, model_max_length=128).save_pretrained(folder)
    return folder
