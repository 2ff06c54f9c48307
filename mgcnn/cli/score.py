"""`mgcnn score`: one line of results for each row of a file."""

import argparse

from mgcnn.cli import arguments, results
from mgcnn.data.pair_table import open_pairs
from mgcnn.files.output import Results
from mgcnn.files.writing import unused_name


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn score", description="Print a score, and a classifier's label, for each row of a file."
    )
    arguments.add_model_arguments(parser)
    parser.add_argument("file", metavar="FILE", help=arguments.TABLE_HELP)
    results.add_output_arguments(parser)
    arguments.add_threshold_argument(parser)
    arguments.add_column_arguments(parser, "text_a", "text_b")
    args = parser.parse_args(argv)
    results.check_output(args, args.file)

    from mgcnn.inference.tables import score_rows

    with open_pairs(args.file, arguments.chosen_columns(args)) as table:
        matcher, header = arguments.load_matcher(args), table.names()
        labels = matcher.task.labels
        fields = {"score": float, "label": type(labels[0])} if labels else {"score": float}
        types = {unused_name(field, header): kind for field, kind in fields.items()}
        scored = score_rows(matcher, table)
        rows = (cells + [values[field] for field in fields] for cells, values in scored)
        objects = (values for _, values in scored)
        results.write_results(args, objects, Results([*header, *types], rows, types))
