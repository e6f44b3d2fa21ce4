"""One spelling for texts that look the same to a reader."""

import unicodedata

import regex

from pan_verifier.text.lookalikes import STROKE, folding_table, restore_ascii

_SPACE = regex.compile(r"[\s\x1c-\x1f\u2800]+")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\p{Cs}]+")
_BLANK_LINE = regex.compile(r"(?>\r?\r?\n|\r)[\p{Zs}\p{Cf}\t]*+[\r\n]|\u2029")
# As in a double-spaced file.
_BREAK_IN_A_SENTENCE = regex.compile(r"\n(?=\p{Ll})")
_LATIN = regex.compile(r"\p{Latin}")
_FOREIGN = regex.compile(r"[^\P{L}\p{Latin}]")
# Whole words of another script, with whatever spaces and punctuation join them.
_FOREIGN_PASSAGE = regex.compile(
    r"((?<!\p{L})[^\P{L}\p{Latin}]++(?!\p{L})(?:\P{L}{1,8}+[^\P{L}\p{Latin}]++(?!\p{L}))*+)"
)
_LOOKALIKE_IN_WORD = regex.compile(r"(?<=[a-z])[^\x00-\x7f]|[^\x00-\x7f](?=[a-z])")
_DISGUISE_SIGNS = 2


def flatten(text: str) -> str:
    return " ".join(text.split())


def normalise(text: str) -> str:
    """Collapse white space, drop invisible characters and fold look-alikes in Latin script.

    Accents and words of other scripts stay as they are.
    """
    return _normalise_lines([text])


def normalise_paragraphs(text: str) -> str:
    """The same, but paragraphs keep one blank line between them."""
    lines = _normalise_lines(_BLANK_LINE.split(text))
    return _BREAK_IN_A_SENTENCE.sub(" ", lines).replace("\n", "\n\n")


def _normalise_lines(parts: list[str]) -> str:
    """One line for each part that has words. Script and disguise are judged on all together."""
    lines = [flatten(part) for part in parts]
    if not all(line.isascii() and line.isprintable() for line in lines):
        visible = (_INVISIBLE.sub("", _SPACE.sub(" ", line)) for line in lines)
        text = unicodedata.normalize("NFC", "\n".join(visible))
        if len(_LATIN.findall(text)) >= foreign_letters(text):
            text = _fold(text)
        lines = [flatten(line) for line in text.split("\n")]
    return "\n".join(filter(None, lines)).replace("`", "'").replace("''", '"')


def foreign_letters(text: str) -> int:
    """How many letters are of another script and imitate no Latin one."""
    return sum(
        ord(letter) not in folding_table() and not _LATIN.match(_compatible(letter))
        for letter in _FOREIGN.findall(text)
    )


def _compatible(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _fold(text: str) -> str:
    table = folding_table()
    signs = sum(
        (shape := table.get(ord(char), "")).isalpha() or shape == STROKE
        for char in _LOOKALIKE_IN_WORD.findall(text)
    )
    pieces = _FOREIGN_PASSAGE.split(text.replace("º/₀", "%"))
    folded = "".join(
        piece if index % 2 and foreign_letters(piece) else _compatible(piece.translate(table))
        for index, piece in enumerate(pieces)
    )
    return restore_ascii(folded, disguised=signs >= _DISGUISE_SIGNS)
