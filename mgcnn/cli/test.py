"""`mgcnn test`: measure a model or checkpoint on a config's test data."""


def run(argv: list[str]) -> None:
    from mgcnn.cli.trainer_commands import measure

    measure("test", argv)
