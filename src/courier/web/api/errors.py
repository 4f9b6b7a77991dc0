"""An error that a program can act on."""

import logging
from typing import Any

from courier.core.errors import InputError, RunError
from courier.fleet.orders import Conflict

# Each code, with its HTTP status.
CODES = {
    "invalid": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_granted": 403,
    "not_confirmed": 403,
    "cannot_confirm": 403,
    "wrong_code": 403,
    "not_found": 404,
    "wrong_method": 405,
    "conflict": 409,
    "too_large": 413,
    "not_json": 415,
    "rate_limited": 429,
    "internal": 500,
    "unavailable": 503,
    "no_answer": 504,
}


class ApiError(Exception):
    """`code` is a fixed word from `CODES`, and `message` says it for people."""

    def __init__(self, code: str, message: str, field: str | None = None, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.field, self.retry_after_s = code, message, field, retry_after_s

    @classmethod
    def of(cls, error: Exception) -> "ApiError":
        if isinstance(error, ApiError):
            return error
        if isinstance(error, InputError):
            return cls("conflict" if isinstance(error, Conflict) else "invalid", str(error))
        if isinstance(error, RunError):
            return cls("unavailable", str(error))
        logging.error("A request failed.", exc_info=error)
        return cls("internal", f"The request failed with an unexpected {type(error).__name__}.")

    @property
    def details(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}
