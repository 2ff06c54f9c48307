"""`mgcnn clauses`: write the clause-coherence task as pair files."""

import argparse
import shlex
from pathlib import Path

from mgcnn.cli import arguments
from mgcnn.errors import InputError


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn clauses",
        description="Build clause-coherence files from plain text: train.jsonl, val.jsonl and test.jsonl, "
        "and train.txt, the training documents, for pretraining.",
    )
    parser.add_argument("path", metavar="PATH", help="a file, folder or archive of text, or hf:OWNER/NAME")
    parser.add_argument("--output", metavar="DIR", type=Path, required=True, help="where the files go")
    parser.add_argument("--negatives", type=int, default=4, help="in each training group (default: 4)")
    parser.add_argument("--seed", type=int, default=0, help="for the groups and the negatives (default: 0)")
    arguments.add_encoding_argument(parser)
    args = parser.parse_args(argv)
    if args.seed < 0:
        parser.error("--seed can't be negative")

    from mgcnn.data.clauses.construction import ClauseTask
    from mgcnn.data.clauses.files import check_output, write_clause_files

    output = args.output.expanduser()
    if output.resolve().is_relative_to(Path(args.path).expanduser().resolve()):
        raise InputError(f"{output} would be read as part of {args.path}. Choose an --output outside it.")
    check_output(output)
    task = ClauseTask.build(args.path, args.seed, args.encoding)
    write_clause_files(task, output, args.negatives, args.seed)

    files = {name: shlex.quote(str(output / f"{name}.jsonl")) for name in task.splits}
    for name, file in files.items():
        print(f"{file}: {len(task.splits[name]):,} groups")
    print(f"{output / 'train.txt'}: the first {task.training_documents:,} documents, for pretraining")
    print("Next: mgcnn fit --config rank", *(f"--data.{name} {file}" for name, file in files.items()))
