"""How rnaduck tells users about their input."""

import warnings


class RnaduckError(Exception):
    """A mistake in the input. The message names the file or sample, the cause and the way out."""


class RnaduckWarning(UserWarning):
    """Something in the input that rnaduck worked around, and that the user should know."""


def warn(message: str, category: type[RnaduckWarning] = RnaduckWarning) -> None:
    warnings.warn(message, category, stacklevel=2)
