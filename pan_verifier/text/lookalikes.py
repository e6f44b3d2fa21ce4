"""Unicode's confusables (UTS #39) as they bear on ASCII, in both directions."""

import functools
import unicodedata
from pathlib import Path

import regex

# Stands for a look-alike of l, I, 1 and |, which Unicode treats as one shape. Being a control
# character, it cannot come from the text: those are dropped first.
STROKE = "\x01"

_DIRECTION_MARK = "\u200e"
_ASCII_TWINS = {"I": "l", "1": "l", "|": "l", "0": "O", "`": "'"}

_WORD = regex.compile(r"[\p{L}\d|\x01]+")
_STROKES = frozenset("lI1|" + STROKE)
_ROUNDS = frozenset("0O")
_LOWER_AFTER_L = frozenset("aeiouyäöüé")


@functools.cache
def lookalikes_of() -> dict[str, tuple[str, ...]]:
    """Each printable ASCII character that has look-alikes, with all of them."""
    from confusable_homoglyphs.confusables import confusables_data

    return {
        plain: tuple(entry["c"].replace(_DIRECTION_MARK, "") for entry in confusables_data[plain])
        for plain in map(chr, range(33, 127))
        if plain in confusables_data
    }


@functools.cache
def folding_table() -> dict[int, str]:
    """A `str.translate` table from each non-ASCII look-alike to what it imitates."""
    table = {}
    for plain, twins in lookalikes_of().items():
        shape = _ASCII_TWINS.get(plain, plain)
        for twin in twins:
            if len(twin) == 1 and not twin.isascii():
                table[ord(twin)] = STROKE if shape == "l" else shape
    # Styled letters and digits name their own plain form, which shape alone cannot give.
    for code, shape in table.items():
        plain = unicodedata.normalize("NFKC", chr(code))
        if shape == "O" and plain == "0":
            table[code] = plain
    return table | {ord(quote): '"' for quote in "“”„‟«»″"}


def restore_ascii(text: str, *, disguised: bool) -> str:
    """Settle each stroke by its word; in a disguised text also undo swaps within ASCII."""

    def restore(match: regex.Match[str]) -> str:
        word = match[0]
        if not disguised and STROKE not in word:
            return word
        after_apostrophe = match.start() > 1 and text[match.start() - 1] == "'"
        if after_apostrophe and len(word) == 2 and set(word) <= _STROKES:
            return "ll"
        return _restore_m(_restore_strokes_and_rounds(word))

    return _WORD.sub(restore, text) if disguised or STROKE in text else text


def _restore_strokes_and_rounds(word: str) -> str:
    if _STROKES.isdisjoint(word) and _ROUNDS.isdisjoint(word):
        return word
    certain = [char for char in word if char not in _STROKES and char not in _ROUNDS]
    if _is_number(word, certain):
        return "".join("1" if c in _STROKES else "0" if c == "O" else c for c in word)
    if any(char.isdigit() for char in certain):
        return word.replace(STROKE, "1")
    lower_case = any(char.islower() for char in certain)
    letters = []
    for index, char in enumerate(word):
        if char == "0":
            char = "O"
        elif char in _STROKES and (lower_case or char != "1"):
            starts_as_l = word[1:2] in _LOWER_AFTER_L
            char = "l" if lower_case and (index > 0 or starts_as_l) else "I"
        letters.append(char)
    # A capital and two strokes give no case to go by.
    restored = "".join(letters)
    return {"AII": "All", "OII": "Oil"}.get(restored, restored)


def _is_number(word: str, certain: list[str]) -> bool:
    """Digits with at most a suffix, as in 1990s or 21st; or only strokes and rounds, as in lOO."""
    if not certain:
        return word[0].isdigit() or "0" in word or word[1:2] == "O"
    return (
        certain[-1].isdigit() if word[0] == "I" else certain[0].isdigit() and not word[0].isupper()
    )


@functools.cache
def _rn_words() -> dict[str, str]:
    """Common words in which "rn" really is r and n, by their spelling with m."""
    words = Path(__file__).with_name("rn_words.txt").read_text("utf-8").split()
    return {word.replace("rn", "m"): word for word in words}


def _restore_m(word: str) -> str:
    if "rn" not in word:
        return word
    with_m = word.replace("rn", "m")
    if (real := _rn_words().get(with_m.lower())) is None:
        return with_m
    return with_m[0] + real[1:]
