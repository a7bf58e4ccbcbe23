"""Errors whose message is written for the user, and so may be shown. Any other error is masked."""


class SpanloomError(Exception):
    """Something the user can put right; the message says how."""


class InvalidInputError(SpanloomError):
    pass


class ForbiddenError(SpanloomError):
    pass


class StoreUnavailableError(SpanloomError):
    """A store did not take or answer a request. Trying again later may work."""
