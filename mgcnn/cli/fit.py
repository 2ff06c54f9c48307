"""`mgcnn fit`: train a model from a config."""

from mgcnn.cli.trainer.imports import lasting_imports


def run(argv: list[str]) -> None:
    with lasting_imports():
        from mgcnn.cli.trainer.commands import fit

    fit(argv)
