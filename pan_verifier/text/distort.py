"""Changes that say nothing of who wrote a text, for training and for test variants."""

import random
import re
import string

from pan_verifier.text.lookalikes import lookalikes_of

PAN_SWAP_RATE = 0.15

_MARKDOWN = re.compile(r"\*+|(?:^|(?<=\s))(?:#+|-{3,}|_{3,})(?=\s)")
_SMALL_WORDS = frozenset(["a", "an", "the", "to", "of", "is", "are", "that"])


def disguise(text: str, rng: random.Random, rate: float = PAN_SWAP_RATE) -> str:
    """Swap characters for Unicode look-alikes, as PAN's test variants do."""
    twins = lookalikes_of()
    return "".join(
        rng.choice(twins[char]) if char in twins and rng.random() < rate else char for char in text
    )


def strip_markdown(text: str) -> str:
    return _MARKDOWN.sub("", text)


def add_slips(text: str, rng: random.Random, rate: float) -> str:
    """Give about `rate` of the words a typo, a wrong case or a slip of grammar."""
    return " ".join(_slip(word, rng) if rng.random() < rate else word for word in text.split())


def _slip(word: str, rng: random.Random) -> str:
    if word in _SMALL_WORDS:
        return ""
    at = rng.randrange(len(word))
    return rng.choice(
        [
            word[:at] + word[at + 1 :],
            word[:at] + word[at + 1 : at + 2] + word[at] + word[at + 2 :],
            word[:at] + rng.choice(string.ascii_lowercase) + word[at + 1 :],
            word[0].swapcase() + word[1:],
            word.rstrip("s,."),
        ]
    )
