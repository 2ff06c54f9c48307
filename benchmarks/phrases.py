"""The phrase task: a verb against a phrase that means the same, such as "delay" against "hold up".

    python -m benchmarks.phrases write phrases/           # train.tsv, val.tsv and test.tsv, for `mgcnn fit`
    python -m benchmarks.phrases measure phrases/ MODEL...

The verbs are WordNet's (Debian's package wordnet-base), and the sentences SICK's, under MGCNN_DATA.
"""

import argparse
import csv
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.processes import data_folder
from mgcnn import Matcher

FAMILIES, FAMILY_SIZE = 25, 4
PAIRS = {"train": 6000, "val": 1000, "test": 2000}

Family = list[tuple[str, str]]  # phrases with the same first word, each with its verb


class Example(NamedTuple):
    text_a: str
    text_b: str
    label: int
    start: int  # the number of characters before the phrase in text A, and before the verb in text B
    phrase: str
    verb: str


def read_families(wordnet: Path, rng: random.Random) -> list[Family]:
    """No verb serves twice, or is a synonym of another phrase of its family."""
    synonyms: dict[str, set[str]] = defaultdict(set)
    for line in (wordnet / "data.verb").read_text("latin-1").splitlines():
        if not line.startswith(" "):  # as the licence's lines do
            _, _, _, count, *fields = line.split()
            lemmas = [lemma for lemma in fields[: 2 * int(count, 16) : 2] if lemma.islower()]
            for phrase in lemmas:
                if phrase.count("_") in (1, 2) and phrase.replace("_", "").isalpha():
                    synonyms[phrase.replace("_", " ")].update(filter(str.isalpha, lemmas))
    by_first_word = defaultdict(list)
    for phrase in rng.sample(sorted(synonyms), len(synonyms)):
        by_first_word[phrase.split()[0]].append(phrase)

    families, taken = [], {word for phrase in synonyms for word in phrase.split()}
    for phrases in by_first_word.values():
        family: Family = []
        for phrase in phrases:
            verbs = synonyms[phrase].difference(taken, *(synonyms[other] for other, _ in family))
            if verbs and not any(verb in synonyms[phrase] for _, verb in family):
                family.append((phrase, rng.choice(sorted(verbs))))
        if len(family) >= FAMILY_SIZE:
            families.append(family[:FAMILY_SIZE])
            taken.update(verb for _, verb in families[-1])
    return rng.sample(families, FAMILIES)


def make_examples(
    families: Sequence[Family], sentences: Sequence[str], count: int, rng: random.Random
) -> list[Example]:
    """A phrase and a verb take the place of the same word. Every second verb is another of the family."""
    examples = []
    for number in range(count):
        (phrase, right), (_, wrong) = rng.sample(rng.choice(families), 2)
        verb, words = (wrong, right)[number % 2], rng.choice(sentences).split()
        place = rng.randrange(len(words))
        a, b = (" ".join([*words[:place], middle, *words[place + 1 :]]) for middle in (phrase, verb))
        examples.append(Example(a, b, number % 2, sum(len(word) + 1 for word in words[:place]), phrase, verb))
    return examples


def shows_match(matcher: Matcher, example: Example) -> bool:
    """Whether one match holds the whole phrase and the verb, with at most one more word on each side."""
    found = matcher.explain(example.text_a, example.text_b)
    before = len(example.text_a[: example.start].replace(" ", ""))
    first = sum(end <= before for end in accumulate(map(len, found.words_a)))

    def holds(span: tuple[int, int], words: int) -> bool:
        return 0 <= first - span[0] <= 1 and 0 <= span[1] - first - words <= 1

    return any(holds(m.span_a, len(example.phrase.split())) and holds(m.span_b, 1) for m in found.matches)


def measure(matcher: Matcher, examples: Sequence[Example]) -> dict[str, float]:
    """Percentages."""
    true = np.array([example.label == 1 for example in examples])
    predicted = np.array([str(label) == "1" for label in matcher.predict([pair[:2] for pair in examples])])
    shown = np.array([shows_match(matcher, example) for example in examples])
    shares = {"accuracy": predicted == true, "shown if true": shown[true], "shown if false": shown[~true]}
    return {name: 100 * float(share.mean()) for name, share in shares.items()}


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t").writerows([Example._fields, *examples])


def read_examples(path: Path) -> list[Example]:
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return [Example(a, b, int(label), int(start), *rest) for a, b, label, start, *rest in rows]


def write_task(folder: Path, wordnet: Path, seed: int) -> None:
    """The splits share their verbs and phrases, but no sentence."""
    rng = random.Random(seed)
    families = read_families(wordnet, rng)
    _, *lines = (data_folder() / "sick/SICK_train.txt").read_text("utf-8").splitlines()
    sentences = sorted({" ".join(text.split()) for line in lines for text in line.split("\t")[1:3]})
    rng.shuffle(sentences)
    tenth = len(sentences) // 10
    parts = sentences[3 * tenth :], sentences[:tenth], sentences[tenth : 3 * tenth]
    folder.mkdir(parents=True, exist_ok=True)
    for (split, count), part in zip(PAIRS.items(), parts, strict=True):
        write_examples(folder / f"{split}.tsv", make_examples(families, part, count, rng))


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the phrase task, or measure models on it.")
    parser.add_argument("action", choices=["write", "measure"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--seed", type=int, default=0, help="another seed draws other verbs and phrases")
    arguments = parser.parse_args()
    if arguments.action == "write":
        if not (arguments.wordnet / "data.verb").is_file():
            parser.error(f"{arguments.wordnet} has no data.verb. Name WordNet's folder with --wordnet.")
        write_task(arguments.folder, arguments.wordnet, arguments.seed)
    for model in arguments.models:
        figures = measure(Matcher.load(model), read_examples(arguments.folder / "test.tsv"))
        print(f"{model}: " + ", ".join(f"{name} {value:.1f}" for name, value in figures.items()))


if __name__ == "__main__":
    main()
