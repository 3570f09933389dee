"""The error and the warning that Dualform addresses to its user."""


class InputError(ValueError):
    """The input or a setting cannot be used. The message names the cause and the remedy."""


class DualformWarning(UserWarning):
    """The work went on, but something about it deserves a look."""
