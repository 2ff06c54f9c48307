"""Generated tables of firms, with known duplicates."""

import random

_SYLLABLES = [
    first + second for first in "bdfgklmnprstvz" for second in ("a", "e", "i", "o", "u", "ar", "en")
]
_TRADES = ["Bakery", "Books", "Cycles", "Garden Centre", "Plumbing", "Print Works", "Supplies"]


def _word(rng):
    return "".join(rng.choices(_SYLLABLES, k=3)).title()


def firms(count, seed=0):
    """All different, though many share a town, whose postal code and region go with it."""
    rng = random.Random(seed)
    towns = [
        (_word(rng), str(rng.randrange(10_000, 99_999)), rng.choice("NESW")) for _ in range(3 + count // 20)
    ]
    return [
        {
            "name": f"{_word(rng)} {rng.choice(_TRADES)}",
            "street": f"{rng.randrange(1, 900)} {_word(rng)} {rng.choice(['Road', 'Lane'])}",
            **dict(zip(("town", "postcode", "region"), rng.choice(towns), strict=True)),
            "phone": str(rng.randrange(10**9, 10**10)),
        }
        for _ in range(count)
    ]


def retyped(rows, seed=0):
    """Each with two letters of its name swapped, its street shortened, and one cell blank."""
    rng = random.Random(seed)
    return [
        row
        | {"name": row["name"][:2] + row["name"][3:1:-1] + row["name"][4:]}
        | {"street": row["street"].upper().replace("ROAD", "RD").replace("LANE", "LN")}
        | {rng.choice(["town", "postcode", "phone"]): ""}
        for row in rows
    ]


def with_duplicates(count, duplicates):
    """The rows, and their groups."""
    rows = firms(count)
    return rows + retyped(rows[:duplicates]), [[row, count + row] for row in range(duplicates)]
