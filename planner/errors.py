class InputError(ValueError):
    """A file or setting that cannot be used. The message names the cause, in words for the user."""
