import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pan_verifier.text.distort import disguise
from pan_verifier.text.evidence import why_no_evidence
from pan_verifier.text.normalise import normalise, normalise_paragraphs
from pan_verifier.text.segments import segment

PLAIN = (
    "I'll tell them in the morning. In 2019 the modern government of Oslo learned that 100 small "
    'firms, "all of them well run", had moved some 15% of their time to India. It was a problem.'
)


@pytest.mark.parametrize(
    ("given_text", "expected"),
    [
        (" a\r\n\tb\u2028c\x85d\x0ce\xa0f ", "a b c d e f"),
        ("in\u200bvis\xadi\ufeffble\u202e \x00text", "invisible text"),
        ("Тhе саt sаt оn thе mаt", "The cat sat on the mat"),
        ("𝐛𝐨𝐥𝐝 and ｗｉｄｅ ﬁsh", "bold and wide fish"),
        ("“It’s” – fine", '"It\'s" - fine'),
        ("sоrne wеII-known rnen, and l аm one", "some well-known men, and I am one"),
        (unicodedata.normalize("NFD", "Müller aß im Café"), "Müller aß im Café"),
        ("lone \ud83d surrogate", "lone surrogate"),
    ],
)
def test_normalises(given_text, expected):
    assert normalise(given_text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Он сказал, что оса села на сахар.",
        "Το καλοκαίρι είναι όμορφο.",
        "今天天气很好，我们去公园。",
        "She wrote the words а со мной всё хорошо on the wall of the house.",
        "Über die Brücke fährt größtenteils niemand, señor.",
        "The OpenAI API has 1 modem, a barn and 10 l of H2O.",
    ],
)
def test_leaves_real_writing_alone(text):
    assert normalise(text) == text


@pytest.mark.parametrize(
    ("gap", "kept"),
    [
        *((gap, "\n\n") for gap in ("\n\n", "\r\n\r\n", "\r\r", " \n\t\xa0\n\n\n  ", "\n\u200b\n")),
        *((gap, " ") for gap in ("\n", "\r\n", "\r\r\n", " \n  ")),
    ],
)
def test_only_a_blank_line_begins_a_paragraph(gap, kept):
    assert normalise_paragraphs(f"{gap}It rаined.{gap}We sat{gap}inside.{gap}") == (
        f"It rained.{kept}We sat inside."
    )


@given(st.lists(st.text(st.characters(categories=["L", "Z", "Cc"], max_codepoint=0x17F))))
def test_keeping_paragraphs_changes_no_word(parts):
    text = "\n\n".join(parts)
    assert normalise_paragraphs(text).split() == normalise(text).split()


@pytest.mark.parametrize("rate", [0.15, 0.5])
def test_undoes_pans_disguise(rate):
    restored = [normalise(disguise(PLAIN, random.Random(seed), rate)).split() for seed in range(40)]
    same = [a == b for words in restored for a, b in zip(words, PLAIN.split(), strict=True)]
    assert sum(same) / len(same) > 0.98


@given(st.text())
def test_normalised_text_has_single_spaces_and_no_controls(text):
    result = normalise(text)
    assert result == " ".join(result.split())
    assert not any(unicodedata.category(char) in ("Cc", "Cf") for char in result)


@given(st.lists(st.integers(0, len(PLAIN)), max_size=20))
def test_invisible_characters_change_nothing(places):
    text = PLAIN
    for place in places:
        text = text[:place] + "\u200b" + text[place:]
    assert normalise(text) == PLAIN


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "too short"),
        ("word", "too short"),
        ("spam " * 50, "not prose"),
        ("12 7.5 33 48 190 22 5 61 7 88 19 4", "not prose"),
        (
            "for (int i = 0; i < n; i++) { total += values[i] * weights[i]; } return total;",
            "not prose",
        ),
        ("Он сказал, что оса села на сахар, и мы долго не могли её прогнать.", "script"),
        ("今天天气很好，我们一起去公园散步，然后在湖边的小饭馆里吃了午饭。", "script"),
    ],
)
def test_names_why_a_text_gives_no_evidence(text, reason):
    assert reason in why_no_evidence(normalise(text), ["Latin"])


def test_a_known_script_gives_evidence():
    assert why_no_evidence(PLAIN, ["Latin"]) is None
    assert (
        why_no_evidence("Он сказал, что оса села на сахар, и мы долго ждали.", ["Cyrillic"]) is None
    )


def parts_of(text):
    return [(part.kind, text[part.start : part.end]) for part in segment(text)]


def test_segments_a_document():
    text = (
        "😀\u200b Dr. Lee came\nlate. She sat.\n\n```\nprint it all\n```\n| a | b |\n| 1 | 2 |\n\n"
        "def f(x):\n    y = g(x)\n\nThe end.\n\n"
        "References\n\nLee, A. (2019). On coming\nlate. Oslo.\n"
    )
    assert parts_of(text) == [
        ("prose", "😀\u200b Dr. Lee came\nlate."),
        ("prose", "She sat."),
        ("code", "```\nprint it all\n```"),
        ("table", "| a | b |\n| 1 | 2 |"),
        ("code", "def f(x):\n    y = g(x)"),
        ("prose", "The end."),
        ("references", "References\n\nLee, A. (2019). On coming\nlate. Oslo."),
    ]


@pytest.mark.parametrize("opening", ["References", "```"])
def test_prose_cannot_hide(opening):
    assert {kind for kind, _ in parts_of(f"{opening}\n\n{PLAIN * 4}")} == {"prose"}


@given(st.text(st.sampled_from([*"ab A.?\n\r|`(é😀\u200b\t", "\ud83d"])))
def test_segments_cover_every_visible_character_once(text):
    assert "".join("".join(part.split()) for _, part in parts_of(text)) == "".join(text.split())
