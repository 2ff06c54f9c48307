"""`mgcnn validate`: measure a model or checkpoint on a config's validation data."""


def run(argv: list[str]) -> None:
    from mgcnn.cli.trainer_commands import measure

    measure("validate", argv)
