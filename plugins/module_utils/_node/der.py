# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Just enough DER to read certificates, requests, CRLs and the public half of a key."""

from __future__ import annotations

import calendar
from itertools import islice
from typing import Iterator

INTEGER, BIT_STRING, OCTET_STRING, OID, UTF8_STRING = 0x02, 0x03, 0x04, 0x06, 0x0C
UTC_TIME, GENERALIZED_TIME, BMP_STRING, SEQUENCE = 0x17, 0x18, 0x1E, 0x30
CONTEXT_0, CONTEXT_1, CONTEXT_3 = 0xA0, 0xA1, 0xA3
# Of one structure. Lists, such as a CRL's entries, are walked and never held.
_MAX_FIELDS = 32


class DerError(ValueError):
    """The bytes are not the structure that was expected. The text never quotes them."""


class Element:
    """One tag, length and value inside a buffer."""

    __slots__ = ("body", "data", "end", "start", "tag")

    def __init__(self, data: bytes, start: int, limit: int) -> None:
        if start + 2 > limit:
            raise DerError("it is cut short")
        self.data, self.start, self.tag, self.body = data, start, data[start], start + 2
        length = data[start + 1]
        if length & 0x80:
            width = length & 0x7F
            if not 1 <= width <= 4:
                raise DerError("it has an impossible length")
            length = int.from_bytes(data[self.body : self.body + width], "big")
            self.body += width
        self.end = self.body + length
        if self.end > limit:
            raise DerError("it is cut short")

    def __iter__(self) -> Iterator[Element]:
        position = self.body
        while position < self.end:
            child = Element(self.data, position, self.end)
            position = child.end
            yield child

    @property
    def raw(self) -> bytes:
        return self.data[self.start : self.end]

    @property
    def value(self) -> bytes:
        return self.data[self.body : self.end]

    def fields(self, *tags: int) -> list[Element]:
        """All children, which must begin with these tags. Zero stands for any tag."""
        children = list(islice(self, _MAX_FIELDS + 1))
        tags_fit = all(tag in (0, child.tag) for tag, child in zip(tags, children))
        if not tags_fit or not len(tags) <= len(children) <= _MAX_FIELDS:
            raise DerError("it has an unexpected structure")
        return children

    def integer(self) -> int:
        return int.from_bytes(self.value, "big", signed=True)

    def oid(self) -> str:
        numbers, number = [], 0
        for byte in self.value[:64]:
            number = number << 7 | byte & 0x7F
            if not byte & 0x80:
                numbers.append(number)
                number = 0
        if self.tag != OID or not numbers or self.end - self.body > 64:
            raise DerError("it has a bad object identifier")
        first = min(numbers[0] // 40, 2)
        return ".".join(map(str, [first, numbers[0] - 40 * first, *numbers[1:]]))

    def text(self) -> str:
        return self.value.decode("utf-16-be" if self.tag == BMP_STRING else "utf-8", "replace")

    def time(self) -> int:
        digits = self.value[:-1]
        if self.tag == UTC_TIME:
            digits = (b"19" if digits[:2] >= b"50" else b"20") + digits
        try:
            if len(digits) != 14 or not digits.isdigit():
                raise ValueError
            return calendar.timegm((int(digits[:4]), *(int(digits[at : at + 2]) for at in range(4, 14, 2))))
        except ValueError:
            raise DerError("it has a bad date") from None


def parse(data: bytes) -> Element:
    return Element(data, 0, len(data))


def encode(tag: int, *parts: bytes) -> bytes:
    value = b"".join(parts)
    if len(value) < 0x80:
        return bytes([tag, len(value)]) + value
    length = len(value).to_bytes((len(value).bit_length() + 7) // 8, "big")
    return bytes([tag, 0x80 | len(length)]) + length + value
