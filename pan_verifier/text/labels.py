"""The words that people use for the two classes."""

import contextlib
import re

_WORDS = {
    0: "false human humans real person student",
    1: "true machine machines ai llm fake generated synthetic gpt chatgpt bot",
}
_LABELS = {word: label for label, words in _WORDS.items() for word in words.split()}


def label_of(name: str) -> int | None:
    """1 for `AI` or `machine-generated`, 0 for `Human` or `human_written`, else None."""
    with contextlib.suppress(ValueError):
        return {0.0: 0, 1.0: 1}.get(float(name.replace(",", ".")))
    return _LABELS.get(re.sub(r"[ _-](written|generated|text)$", "", name.strip().lower()))
