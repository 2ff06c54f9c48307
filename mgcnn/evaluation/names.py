"""The names of metrics, apart from the code that needs torch to compute them."""

HEADLINES = {"binary": "accuracy", "classes": "accuracy", "ranking": "p_at_1", "similarity": "spearman"}

# A baseline's metric is named SPLIT_BASELINE_METRIC.
BASELINES = {
    "majority": "the majority class",
    "chance": "chance",
    "second_text": "a scorer that sees only the second text",
    "common_words": "the share of words in common",
    "overlap": "word overlap",
}
