"""Whether a normalised text can say anything about its author."""

import functools
from collections.abc import Sequence

import regex

MIN_WORDS = 10
SCRIPTS = (
    *("Latin", "Cyrillic", "Greek", "Arabic", "Hebrew", "Armenian", "Georgian", "Ethiopic"),
    *("Devanagari", "Bengali", "Gujarati", "Gurmukhi", "Kannada", "Malayalam", "Tamil", "Telugu"),
    *("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"),
)

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_LETTERS = regex.compile(r"\p{L}+")
_CODE_MARK = regex.compile(r"[={}<>\\^~|]|[\w\]][(\[]|\w_\w|[)\]];")
_MIN_LETTER_SHARE = 0.4
_MAX_CODE_MARKS_PER_WORD = 0.3
_MIN_DISTINCT_WORDS = 5


def count_words(text: str) -> int:
    """Words between spaces; in scripts without spaces, two characters count as a word."""
    return len(text.split()) + (0 if text.isascii() else len(_UNSPACED.findall(text)) // 2)


def script_share(text: str, scripts: Sequence[str]) -> float:
    """The share of the text's letters that belong to these scripts."""
    if text.isascii():
        return float("Latin" in scripts)
    letters = "".join(_LETTERS.findall(text))
    return sum(map(len, _script_pattern(tuple(scripts)).findall(letters))) / max(len(letters), 1)


@functools.cache
def _script_pattern(scripts: tuple[str, ...]) -> regex.Pattern[str]:
    return regex.compile("[" + "".join(rf"\p{{{script}}}" for script in scripts) + "]+")


def looks_like_prose(text: str) -> bool:
    """False for code, formulas and rows of numbers."""
    visible = len(text) - text.count(" ") - text.count("\n")
    letters = sum(map(len, _LETTERS.findall(text)))
    code_marks = len(_CODE_MARK.findall(text))
    return (
        letters >= _MIN_LETTER_SHARE * visible
        and code_marks <= _MAX_CODE_MARKS_PER_WORD * count_words(text)
    )


def why_no_evidence(text: str, scripts: Sequence[str]) -> str | None:
    if count_words(text) < MIN_WORDS:
        return f"too short: fewer than {MIN_WORDS} words"
    repetitive = len(set(text.split())) < _MIN_DISTINCT_WORDS and not _UNSPACED.search(text)
    if repetitive or not looks_like_prose(text):
        return "not prose"
    if script_share(text, scripts) < 0.5:
        return f"written in a script that the model does not know (it knows {', '.join(scripts)})"
    return None
