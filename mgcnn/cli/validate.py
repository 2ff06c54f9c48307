"""`mgcnn validate`: measure a model or checkpoint on a config's validation data."""

from mgcnn.cli.trainer.imports import lasting_imports


def run(argv: list[str]) -> None:
    with lasting_imports():
        from mgcnn.cli.trainer.measuring import measure

    measure("validate", argv)
