"""`mgcnn score`: one line of results for each row of a file."""

import argparse

from mgcnn.cli import arguments
from mgcnn.data.table import open_table
from mgcnn.files.writing import DelimitedWriter, json_line, unused_name

_DELIMITERS = {"csv": ",", "tsv": "\t"}


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn score", description="Print a score, and a classifier's label, for each row of a file."
    )
    arguments.add_model_arguments(parser)
    parser.add_argument("file", metavar="FILE", help=arguments.TABLE_HELP)
    parser.add_argument(
        "--format",
        choices=["jsonl", *_DELIMITERS],
        default="jsonl",
        help="jsonl (the default) holds only the results; csv and tsv add them to the file's own columns",
    )
    arguments.add_threshold_argument(parser)
    arguments.add_column_arguments(parser, "text_a", "text_b")
    args = parser.parse_args(argv)

    from mgcnn.inference.tables import one_warning_for_cut_texts, score_rows

    with open_table(args.file, arguments.chosen_columns(args)) as table:
        matcher, output = arguments.load_matcher(args), arguments.standard_output()
        with one_warning_for_cut_texts(matcher):
            if args.format == "jsonl":
                output.writelines(json_line(results) + "\n" for _, results in score_rows(matcher, table))
                return
            fields = ["score", "label"] if matcher.task.labels else ["score"]
            header, writer = table.names(), DelimitedWriter(output, _DELIMITERS[args.format])
            writer.write(header + [unused_name(field, header) for field in fields])
            for cells, results in score_rows(matcher, table):
                writer.write(cells + [results[field] for field in fields])
