"""Errors that a user can act on. The command line prints them; the API answers with their status."""


class RwisError(Exception):
    """The message names the cause and, where there is one, the fix."""

    status = 400


class InputError(RwisError):
    status = 422


class TooLargeError(RwisError):
    status = 413


class NotFoundError(RwisError):
    status = 404


class ConflictError(RwisError):
    status = 409


class UnavailableError(RwisError):
    status = 503


class DamagedModelError(RwisError):
    """A model folder cannot be loaded: cut short, altered, or of a format that this release lacks."""

    status = 503
