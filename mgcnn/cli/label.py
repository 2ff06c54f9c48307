"""`mgcnn label`: the pairs most worth a label, on a page in the browser or as CSV."""

import argparse
import logging
import re
import shlex
from functools import partial
from pathlib import Path

from mgcnn.cli import lists, records, results
from mgcnn.errors import InputError

logger = logging.getLogger(__name__)

# The options that `link` and `dedupe` need, to decide as the page does.
_SHARED = "text right_text one_to_one transformer vectors letters device encoding model trust_code exact"


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn label",
        description="Serve a page on which to label doubtful pairs, review the result and download it.",
    )
    parser.add_argument("file", metavar="FILE", help=records.TABLE_HELP)
    parser.add_argument(
        "right", metavar="RIGHT", nargs="?", help="a table to link to FILE, as in `mgcnn link`"
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--next", type=lists.count, metavar="N", help="serve no page, and print the N best questions as CSV"
    )
    choice.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (a free one)")
    records.add_link_arguments(parser)
    records.add_arguments(parser, "the answers so far, if the file exists. The page adds yours to it")
    args = parser.parse_intermixed_args(argv)
    if args.file == args.right == "-":
        raise InputError("standard input can be only one of the tables. Name a file for the other.")
    if args.right is None and (args.one_to_one or args.right_text):
        raise InputError(
            "--one-to-one and --right-text are for two tables. Name a second, or leave them out."
        )
    if args.next:
        _print_questions(args)
    else:
        _serve(args, parser)


def _print_questions(args: argparse.Namespace) -> None:
    results.check_output(args, *filter(None, [args.file, args.right, args.labels]))
    if args.output and _holds_answers(args.output):
        raise InputError(f"--output {args.output} holds answers, which would be lost. Choose another name.")
    labels = args.labels
    if labels and labels != "-" and not Path(labels).expanduser().exists() and ":" not in labels:
        logger.info("%s doesn't exist yet, so no pair counts as answered.", labels)
        labels = None
    decisions = records.decide(args.file, args.right, args, labels)
    questions = decisions.questions(args.next)
    args.format = args.format or "csv"
    records.write_table(args, decisions.label_table((pair, "") for pair in questions))
    if len(questions) < args.next:
        logger.info("There are no more questions for now.")


def _holds_answers(path: Path) -> bool:
    from mgcnn.records.labels import open_labels

    try:
        with open_labels(path, None) as (table, names):
            return any(cells[names.index("label")].strip() for _, cells in table.whole_rows(0))
    except InputError:  # there is no such file, or it is no labels file
        return False


def _serve(args: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    if not args.labels:
        raise InputError("name the file that keeps your answers, as in --labels labels.csv.")
    if args.output or args.format:
        raise InputError("--output and --format go with --next. The page has its own downloads.")
    from mgcnn.labelling import server
    from mgcnn.labelling.labels_file import LabelsFile, check_path
    from mgcnn.labelling.session import Session
    from mgcnn.records.folder import is_linker

    check_path(path := Path(args.labels))
    with server.listen(args.port) as listener:
        decisions = records.decide(args.file, args.right, args, None)
        file = LabelsFile(path, decisions.left, decisions.right, args.encoding)
        session = Session(decisions, file, learn=not is_linker(Path(args.file)))
        page, address = server.make_page_server(session, partial(_command, args, parser), listener)
        server.favour_answers()
        logger.info("Open this address. Each answer is saved in %s at once, and Ctrl+C ends.", path)
        print(address, flush=True)
        page.serve_forever()


def _command(
    args: argparse.Namespace, parser: argparse.ArgumentParser, merged: bool, form: str, threshold: float
) -> tuple[str, str]:
    """The name of a download, and the command that writes the same file."""
    tables = [f"./{name}" if re.match("-.", name) else name for name in (args.file, args.right) if name]
    words = ["mgcnn", "link" if args.right else "dedupe", *tables]
    options = {name: getattr(args, name) for name in _SHARED.split()}
    options = {name: value for name, value in options.items() if value != parser.get_default(name)}
    if Path(args.labels).expanduser().exists():
        options["labels"] = args.labels
    stem = re.sub(r"\W+", "-", Path(tables[-1]).stem).strip("-")[:50] or "table"
    name = f"{stem}-{'merged' if merged else 'links' if args.right else 'groups'}.{form}"
    options |= {"threshold": threshold, **({"merged": True} if merged else {}), "output": name}
    for option, values in options.items():
        flag = "--" + option.replace("_", "-")
        for value in values if isinstance(values, list) else [values]:
            text = str(value)
            words += [flag] if value is True else [f"{flag}={text}"] if text[:1] == "-" else [flag, text]
    return name, shlex.join(words)
