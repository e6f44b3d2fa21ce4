import csv
import gzip
import io
import json
import resource

import pytest
import tiny

from pan_verifier import VerifierError
from pan_verifier.formats.cases import find_datasets, read_cases
from pan_verifier.formats.corpus import read_corpus

RECORDS = [
    {"id": "007", "text": "Café “au lait”, s'il vous plaît"},
    {"id": 7, "text": "two\nlines"},
]
CLEAN = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def cases_in(tmp_path, content, name="dataset.jsonl"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_cases(tmp_path / name))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\n\n \n"),
        CLEAN.rstrip(),
        CLEAN.replace('"text"', '"Text"'),
        gzip.compress(CLEAN.encode()),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2).encode("utf-16"),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    cases = cases_in(tmp_path, content)
    assert [{"id": case.id, "text": case.texts[0]} for case in cases] == RECORDS


def test_only_a_newline_ends_a_record(tmp_path):
    (case,) = cases_in(tmp_path, '{"id": 1, "text": "a\u2028b\x85c\x0cd"}\n')
    assert case.texts == ("a\u2028b\x85c\x0cd",)


@pytest.mark.parametrize("damage", [b"\xc3", b"\xe2\x81"])
def test_a_line_cut_inside_a_character_spoils_no_other(tmp_path, damage):
    broken, sound, _ = cases_in(tmp_path, b'{"id": 1, "text": "a' + damage + b"\n" + CLEAN.encode())
    assert "line 1" in broken.problem
    assert sound.texts == (RECORDS[0]["text"],)


@pytest.mark.parametrize(
    "line", ['{"id": 2, "te', "[1]", '{"text": "x"}', '{"id":' + "[" * 100_000]
)
def test_a_bad_line_loses_no_other(tmp_path, line):
    cases = cases_in(tmp_path, f'{{"id": 1, "text": "a"}}\n{line}\n{{"id": 3, "text": "b"}}')
    assert [case.id for case in cases] == [1, None, 3]
    assert "dataset.jsonl, line 2" in cases[1].problem


def test_a_line_without_text_takes_the_files_edition(tmp_path):
    cases = cases_in(tmp_path, '{"id": 1}\n{"id": 2, "text": "a"}')
    assert [case.answer_key for case in cases] == ["label", "label"]


def test_a_cut_off_gzip_file_is_named(tmp_path):
    with pytest.raises(VerifierError, match="cut-off gzip"):
        cases_in(tmp_path, gzip.compress(CLEAN.encode())[:-12])


def test_a_gzip_bomb_is_refused_under_a_cap(tmp_path, process):
    bomb = tmp_path / "truth.jsonl.gz"
    bomb.write_bytes(gzip.compress(b"a" * 50_000_000, 1) * 200)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    run = process("evaluate", bomb, bomb, preexec_fn=cap, env={"OPENBLAS_NUM_THREADS": "1"})
    assert b"line 1: longer than 64 MB" in run.communicate()[1]
    assert run.returncode == 2


def test_a_truth_file_is_never_the_input(tmp_path):
    (tmp_path / "dataset-truth.jsonl").touch()
    with pytest.raises(VerifierError, match=r"no dataset\.jsonl"):
        find_datasets(tmp_path)
    (tmp_path / "pairs.jsonl").touch()
    assert find_datasets(tmp_path) == [tmp_path / "pairs.jsonl"]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_spreadsheets(tmp_path, delimiter, encoding):
    text = 'Él dijo: "sí"; and then,\r\nmore'
    buffer = io.StringIO()
    rows = [["Essays, spring term"], [], [" Label", "TEXT"], ["Human", text], ["", ""], ["AI", "b"]]
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    (tmp_path / "c.CSV").write_bytes(buffer.getvalue().encode(encoding))
    assert [(s.label, s.text) for s in read_corpus(tmp_path / "c.CSV")] == [(0, text), (1, "b")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\na,0\nb,maybe\n", "line 3: 'label' is 'maybe'"),
        ("label,text\n0,one, two\n", "line 2: more cells than headers"),
        ('label,text\n0,"one\n1,two\n', "line 2: a quotation mark"),
        ("essay,label\na,0\n", "headed 'text'"),
    ],
)
def test_ambiguous_spreadsheets(tmp_path, content, message):
    (tmp_path / "c.csv").write_text(content)
    with pytest.raises(VerifierError, match=message):
        read_corpus(tmp_path / "c.csv")


def test_pan_2024_layout(tmp_path):
    tiny.write_jsonl(tmp_path / "human.jsonl", [{"id": "articles/news-1/art-2", "text": "a"}])
    machine = [{"id": "gpt-3.5/news-1/art-2", "text": "b"}, {"id": "gpt-3.5/x", "text": ""}]
    tiny.write_jsonl(tmp_path / "machines" / "gpt-3.5.jsonl", machine)
    assert [(s.label, s.topic, s.generator) for s in read_corpus(tmp_path)] == [
        (0, "news-1/art-2", "human"),
        (1, "news-1/art-2", "gpt-3.5"),
    ]
