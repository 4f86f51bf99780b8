"""Fields for numbers, paths and passwords, which take what people really type."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from labeltool.errors import LabeltoolError
from labeltool.workflow.access import passwords


@dataclass(frozen=True)
class TypedNumber:
    """What stands in a number field. Read it where a refusal can be shown, such as in `attempt`."""

    label: str
    text: str
    saved: float | None
    low: float
    high: float
    decimals: int
    unit: str

    def or_none(self) -> float | None:
        return self.number() if self.text else None

    def number(self) -> float:
        if self.saved is not None and self.text == _as_text(self.saved):
            return self.saved
        digits = self.text.lower().removesuffix(self.unit).rstrip().replace(",", ".")
        form = rf"[0-9]+\.?|[0-9]*\.[0-9]{{1,{self.decimals}}}" if self.decimals else "[0-9]+"
        if re.fullmatch(form, digits) and self.low <= float(digits) <= self.high:
            return float(digits)
        kind = f"a number with up to {self.decimals} decimals" if self.decimals else "a whole number"
        typed = f"'{self.text}' will not do" if self.text else "it is empty"
        raise LabeltoolError(f"{self.label}: {typed}. Give {kind}, from {self.low:g} to {self.high:g}.")

    def whole(self) -> int:
        return round(self.number())


def ask_number(
    label: str, saved: float | None, low: float, high: float, *, decimals: int = 0, unit: str = "", **options: Any
) -> TypedNumber:
    """In place of `st.number_input`, which makes 39 of 3,9 and keeps the old value when the new is out of range.

    A comma is a decimal mark, so allow under three `decimals` wherever 1,200 could mean more than a thousand.
    """
    label = f"{label} ({unit})" if unit else label
    text = st.text_input(label, _as_text(saved), autocomplete="off", **options) or ""
    return TypedNumber(label, text.strip(), saved, low, high, decimals, unit)


def ask_percent(label: str, share: float, low: float = 0, high: float = 100, **options: Any) -> Callable[[], float]:
    """It takes and gives a share of 1. Call the result once the form is sent."""
    typed = ask_number(label, 100 * share, low, high, decimals=2, unit="%", **options)
    return lambda: round(typed.number() / 100, 10)


def typed_path(label: str, value: Path | None = None, **options: Any) -> Path | None:
    """Windows' "Copy as path" puts quotation marks around one."""
    typed = (st.text_input(label, str(value or ""), **options) or "").strip().strip("\"'")
    return Path(os.path.expanduser(typed)) if typed else None  # noqa: PTH111 - pathlib raises on `~nobody`.


def ask_new_password() -> Callable[[], str]:
    """For a form. Call the result once the form is sent."""
    hint = f"At least {passwords.SHORTEST} characters"
    password = st.text_input("New password", type="password", placeholder=hint)
    again = st.text_input("The same again", type="password")

    def typed() -> str:
        if password != again:
            raise LabeltoolError("The two passwords differ. Type them again.")
        return password

    return typed


def _as_text(number: float | None) -> str:
    return "" if number is None else f"{number:.10g}"
