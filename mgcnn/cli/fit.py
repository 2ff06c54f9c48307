"""`mgcnn fit`: train a model from a config."""


def run(argv: list[str]) -> None:
    from mgcnn.cli.trainer_commands import fit

    fit(argv)
