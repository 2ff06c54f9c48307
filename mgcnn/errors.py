"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """A file, folder or setting is wrong. The message names it and says how to mend it."""
