# SPDX-License-Identifier: MIT
"""Finding the ranges of addresses that overlap a given one."""
import bisect
from collections.abc import Iterator


class Spans:
    """A set of non-empty ranges, each under a number of its own.

    They are sorted by their starts, apart for each power of two of their lengths. So a search can
    begin one such length before its own start, and passes few ranges that it doesn't want.
    """

    def __init__(self) -> None:
        self._by_length: dict[int, list[tuple[int, int, int]]] = {}

    def add(self, span: range, number: int) -> None:
        entries = self._by_length.setdefault(len(span).bit_length(), [])
        bisect.insort(entries, (span.start, span.stop, number))

    def remove(self, span: range, number: int) -> None:
        entries = self._by_length[len(span).bit_length()]
        del entries[bisect.bisect_left(entries, (span.start, span.stop, number))]

    def overlapping(self, span: range) -> Iterator[int]:
        for bits, entries in self._by_length.items():
            first = bisect.bisect_left(entries, (span.start - (1 << bits),))
            for index in range(first, bisect.bisect_left(entries, (span.stop,))):
                _, stop, number = entries[index]
                if stop > span.start:
                    yield number
