"""The progress bar for long work."""

from tqdm import tqdm


def progress_bar(description: str | None, total: int, unit: str = "texts") -> tqdm:
    """A bar that appears after two seconds, if it has a description and standard error is a terminal."""
    disable = None if description else True  # None has tqdm look for a terminal
    return tqdm(desc=description, total=total, unit=f" {unit}", delay=2, mininterval=1, disable=disable)
