"""Splink on people.csv, on one thread, with comparisons and blocking rules written for that table."""

import json

import duckdb
import pandas as pd
import splink.comparison_library as compare
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

_THRESHOLD = 0.9  # where Splink does best
_BLOCKS = [
    ("first_name", "surname"),
    ("surname", "dob"),
    ("first_name", "dob"),
    ("postcode", "first_name"),
    ("postcode", "surname"),
    ("dob", "birth_place"),
    ("substr(postcode, 1, 3)", "dob"),
    ("substr(first_name, 1, 2)", "substr(surname, 1, 2)", "substr(dob, 1, 4)"),
]


def main() -> None:
    frame = pd.read_csv("people.csv", dtype=object).rename_axis("unique_id").reset_index()
    comparisons = [
        compare.NameComparison("first_name"),
        compare.NameComparison("surname"),
        compare.DateOfBirthComparison("dob", input_is_string=True),
        compare.PostcodeComparison("postcode"),
        *(
            compare.ExactMatch(name).configure(term_frequency_adjustments=True)
            for name in ("birth_place", "occupation")
        ),
    ]
    blocks = [block_on(*columns) for columns in _BLOCKS]
    settings = SettingsCreator(
        "dedupe_only", comparisons=comparisons, blocking_rules_to_generate_predictions=blocks
    )
    database = DuckDBAPI(duckdb.connect(config={"threads": 1}))
    linker = Linker(database.register(frame), settings)
    linker.training.estimate_probability_two_random_records_match(
        [block_on("first_name", "surname", "dob")], recall=0.3
    )
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6)
    for rule in (block_on("first_name", "surname"), block_on("dob")):
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    pairs = linker.inference.predict()
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(
        pairs, _THRESHOLD
    ).as_pandas_dataframe()
    for _, rows in clusters.groupby("cluster_id")["unique_id"]:
        print(json.dumps({"indices": rows.tolist()}))


if __name__ == "__main__":
    main()
