"""Ways to damage a file: as a disk does, as an editor does, and as a faulty exporter does."""

import json
import re
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

NUMBERS = (
    *("0", "-1", "1", "2", "0.5", "255", "256", "30000", "2147483648", "1e9", "1e19", "1e308"),
    *("-1e308", "1e999", "1e-320", "nan", "inf", "", "9" * 30, "9" * 5000, "1,5", "1_0", "٣", "²"),
)
WORDS = (
    *("\0", "\r", "\n", "\t", " ", '"', "'", ",", ";", "|", "#", "-", "=", ":", "[", "{", "<", "&"),
    *("\\", "/", "..", "%s", "{0}", "é", "北", "\u2028", "\ufeff", "[" * 5000, "a" * 200_000),
)
VALUES: tuple[Any, ...] = (
    *(None, True, 0, -1, 1, 3, 0.5, 1e-300, 1e9, 10**12, 10**400, 1e308, float("nan")),
    *(float("inf"), "", " ", "a", "7", "\0", "\ud800", "../a", "a" * 5000),
    *([], [[]], [0], [0, 0], [1, 2, 3], [[1, 2]], ["a", "b"], [None], {}, {"a": 1}),
)
Mutation = Callable[[Random, bytes], bytes]


def _splice(random: Random, data: bytes, put: bytes, cut: int) -> bytes:
    at = random.randrange(len(data) + 1)
    return data[:at] + put + data[at + cut :]


def _replace(pattern: bytes, random: Random, data: bytes, put: bytes) -> bytes:
    if not (found := list(re.finditer(pattern, data))):
        return data
    start, end = random.choice(found).span()
    return data[:start] + put + data[end:]


def noise(random: Random, data: bytes) -> bytes:
    count = random.choice((1, 1, 2, 4))
    return _splice(random, data, random.choice((random.randbytes(count), b"\xff" * count)), count)


def gap(random: Random, data: bytes) -> bytes:
    return _splice(random, data, b"", random.choice((1, 2, 8, 40)))


def odd_word(random: Random, data: bytes) -> bytes:
    return _splice(random, data, random.choice(WORDS).encode(), 0)


def odd_number(random: Random, data: bytes) -> bytes:
    return _replace(rb"-?\d[\d.]*", random, data, random.choice(NUMBERS).encode())


def other_word(random: Random, data: bytes) -> bytes:
    word = random.choice([b"", *re.findall(rb"\w+", data)])
    return _replace(rb"\w+", random, data, word)


def cut_short(random: Random, data: bytes) -> bytes:
    return data[: random.randrange(len(data) + 1)]


def other_lines(random: Random, data: bytes) -> bytes:
    """A line is lost, or another stands in its place or beside it."""
    lines = data.splitlines(keepends=True) or [b""]
    at = random.randrange(len(lines))
    lines[at : at + random.randrange(2)] = random.choices(lines, k=random.randrange(2))
    return b"".join(lines)


def odd_value(random: Random, data: bytes) -> bytes:
    """Valid JSON, with one value changed or missing."""

    def places(node: Any) -> Iterator[tuple[Any, Any]]:
        keys = list(node) if isinstance(node, dict) else range(len(node))
        for key in keys:
            yield node, key
            if isinstance(node[key], dict | list):
                yield from places(node[key])

    try:
        document = [json.loads(data)]
    except (ValueError, RecursionError):
        return odd_number(random, data)
    node, key = random.choice(list(places(document)))
    if node is not document and random.random() < 0.1:
        del node[key]
    else:
        node[key] = random.choice(VALUES)
    return json.dumps(document[0]).encode()


def saved_otherwise(random: Random, data: bytes) -> bytes:
    """The same text from another editor."""
    ways = (b"\xef\xbb\xbf" + data, data.replace(b"\n", b"\r\n"), data + b"\n\n", data.rstrip())
    return random.choice(ways)


WITHIN_A_LINE: tuple[Mutation, ...] = (noise, gap, odd_word, odd_number, odd_number, other_word)
ANYWHERE: tuple[Mutation, ...] = (*WITHIN_A_LINE, cut_short, other_lines, *(odd_value,) * 4)
