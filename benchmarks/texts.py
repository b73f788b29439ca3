"""Seeded inputs. Words follow Zipf's law, as those of a language do."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path

LATIN = "etaoinshrdlucmfwypvbgkqjxz"
WORLD = "éüñßøαβγδжщюя中文字符日本語한글"
VOCABULARY = 50_000


def prose(alphabet: str = LATIN, words_a_line: int = 12) -> Iterator[str]:
    chance = random.Random(1)
    words = ["".join(chance.choices(alphabet, k=chance.randint(2, 9))) for _ in range(VOCABULARY)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    while True:
        yield " ".join(chance.choices(words, cum_weights=weights, k=words_a_line))


def distinct_words() -> Iterator[str]:
    """Nine bytes and a space each, in no order."""
    scattered = (f"{number * 2_654_435_761 % 2**36:09x}" for number in itertools.count())
    while True:
        yield " ".join(itertools.islice(scattered, 10))


def one_hot_word() -> Iterator[str]:
    return ("hot " * 9 + line for line in prose(words_a_line=1))


def write(path: Path, lines: Iterator[str], megabytes: float, files: int = 1) -> Path:
    """A folder of so many files, and so many megabytes in all."""
    path.mkdir()
    for number in range(files):
        with (path / f"{number}.txt").open("wb") as file:
            while file.tell() < megabytes * 1e6 / files:
                file.write(next(lines).encode() + b"\n")
    return path
