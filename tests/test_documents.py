import csv
import json
import shutil
import textwrap
import zipfile

import docx
import pypdf
import pytest
import tiny
from matplotlib import rc_context
from matplotlib.figure import Figure

from pan_verifier.formats.documents import read_documents
from pan_verifier.formats.extraction import from_docx, from_html

ESSAY = f"{tiny.text(0, 3, 8)} {tiny.text(1, 3, 8)}"


def write_pdf(path, text):
    figure = Figure()
    figure.text(0, 0, textwrap.fill(text, 70), size=6)
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(path)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "class 4b"
    (folder / "late").mkdir(parents=True)
    (folder / "a.txt").write_text(ESSAY, "utf-16")
    (folder / "late" / "b.MD").write_text(textwrap.fill(ESSAY), newline="\r\n")
    (folder / "c.html").write_text(f"<title>No</title><script>no()</script><p>{ESSAY}</p>")
    document = docx.Document()
    document.add_paragraph(ESSAY)
    document.save(folder / "d.docx")
    write_pdf(folder / "e.pdf", ESSAY)
    (folder / "~$d.docx").write_text("Word's lock file")
    return folder


def test_every_format_gives_the_same_share(cli, folder, model, verifier):
    result = cli("analyze", folder, "--json", "--model", model)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert [line["share"] for line in lines] == [verifier.analyze(ESSAY).share] * 5
    assert list(lines[0])[:7] == [
        "id",
        "share",
        "interval",
        "verdict",
        "reason",
        "text",
        "sentences",
    ]


def test_standard_input(process, model):
    output, _ = process("analyze", "--model", model).communicate(ESSAY.encode())
    assert output.splitlines()[2].split()[:3] == [b"standard", b"input", b"mixed"]


def test_unreadable_files_name_the_cause_and_stop_no_other(cli, folder, model):
    write_pdf(folder / "scan.pdf", "")
    locked = pypdf.PdfWriter(folder / "e.pdf")
    locked.encrypt("secret", algorithm="AES-256")
    locked.write(folder / "locked.pdf")
    (folder / "cut.pdf").write_bytes((folder / "e.pdf").read_bytes()[:300])
    (folder / "cut.docx").write_bytes((folder / "d.docx").read_bytes()[:300])
    (folder / "old.doc").touch()
    result = cli("analyze", folder, folder / "gone.txt", "--model", model)
    assert result.exit_code == 1
    for cause in (
        "scanned",
        "encrypted",
        "broken PDF",
        "broken Word",
        "save it as",
        "No such file",
    ):
        assert cause in result.stderr
    assert result.stdout.count(" mixed ") == 5


def test_limits(cli, tmp_path, model):
    with zipfile.ZipFile(
        tmp_path / "bomb.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("word/document.xml", b" " * 60_000_000)
    assert "50 MB of text" in next(read_documents([tmp_path / "bomb.docx"])).problem
    (tmp_path / "long.txt").write_text("word " * 2_000_001)
    assert "10,000,000 characters" in cli("analyze", tmp_path / "long.txt", "--model", model).stderr


def test_word_tables_and_tracked_insertions(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Kept ")
    run = paragraph.add_run("and inserted.")._r
    insertion = docx.oxml.OxmlElement("w:ins")
    run.addprevious(insertion)
    insertion.append(run)
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, "ab", strict=True):
        cell.text = text
    document.save(tmp_path / "d.docx")
    assert from_docx(tmp_path / "d.docx") == "Kept and inserted.\n\n| a | b |"


def test_html_structure():
    markup = "<h1>T</h1><p>a <b>b</b>c\n &amp;<br>d<pre>x\ny</pre><table><tr><td>1<td>2</table>"
    assert from_html(markup) == "T\n\na bc &\nd\n\n```\nx\ny\n```\n\n| 1 | 2 |"


def test_outputs_never_replace_or_join_the_essays(cli, folder, model):
    assert cli("analyze", folder, "--html", folder / "c.html", "--model", model).exit_code == 2
    first, second = (
        cli("analyze", folder, "--html", folder / "r.html", "--model", model) for _ in "ab"
    )
    assert (second.exit_code, second.stdout) == (0, first.stdout)


@pytest.fixture
def hostile(tmp_path):
    markup = '<script>document.title = "ran"</script><img src="missing.png">'
    lines = [
        {"id": "=1+1", "text": tiny.text(1, sentences=9)},
        {"id": f"{markup}\x1b[2J", "text": f"{ESSAY}\n\n{markup}"},
        {"id": "zed", "text": tiny.text(0, sentences=9)},
    ]
    return tiny.write_jsonl(tmp_path / "texts.jsonl", lines)


def test_ids_stay_text_in_the_spreadsheet_and_the_terminal(cli, hostile, model, tmp_path):
    result = cli("analyze", hostile, "--csv", tmp_path / "r.csv", "--model", model)
    rows = list(csv.reader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines()))
    assert rows[1][:2] == ["'=1+1", "machine"]
    assert "\x1b" not in result.stdout


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_the_report_in_a_browser(cli, hostile, model, tmp_path):
    from playwright.sync_api import sync_playwright

    cli("analyze", hostile, "--html", report := tmp_path / "r.html", "--model", model)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert requests == [report.as_uri()]
        assert page.title() != "ran"
        assert page.locator(".text").all_text_contents() == [
            r["text"] for r in tiny.read_jsonl(hostile)
        ]
        assert page.locator(".text .likely").count() > 8
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        for expected in (["human", "mixed", "machine"], ["machine", "mixed", "human"]):
            page.get_by_role("button", name="Machine share").click()
            assert page.locator("tbody td:nth-child(2)").all_text_contents() == expected
