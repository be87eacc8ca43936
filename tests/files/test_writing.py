import csv
import datetime as dt
import gzip
import os
import stat
import subprocess
import sys

import polars as pl
import pytest

from bouton import InputError
from bouton.files.atomic import check_output
from bouton.files.output import check_table_output, write_table
from bouton.files.table import read

FRAME = pl.DataFrame({"a": [-1.5, None], "b": ["x, y", "é"], "c": [dt.date(2024, 1, 31), None]})
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links and pipes")


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("t.csv", pl.read_csv),
        ("t.CSV.gz", lambda path: pl.read_csv(gzip.decompress(path.read_bytes()))),
        ("t.tsv", lambda path: pl.read_csv(path, separator="\t")),
        ("t.parquet", pl.read_parquet),
        ("t.jsonl", pl.read_ndjson),
    ],
)
def test_the_suffix_chooses_the_format(tmp_path, monkeypatch, name, peer):
    monkeypatch.setattr("bouton.files.output._CHUNK_CELLS", 3)
    write_table(FRAME, path := tmp_path / name)
    assert peer(path).select("a", "b").equals(FRAME.select("a", "b"))
    assert read(path).frame.equals(FRAME)


def test_no_path_is_standard_output(capsys):
    write_table(pl.DataFrame({"a": [[1, 2]], "b": [dt.timedelta(hours=1)]}), None)
    assert capsys.readouterr().out == 'a,b\n"[1, 2]",PT1H\n'


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    formulas, harmless = ["=1+1", "@A1", "+A1", "-2+3", " =A1", "'=A1"], ["-1,5", "+3", "-", "'tis"]
    write_table(pl.DataFrame({"=x": formulas + harmless}), path := tmp_path / "t.csv")
    cells = [cell for (cell,) in csv.reader(path.read_text().splitlines())]
    assert cells == ["'" + cell for cell in ["=x", *formulas]] + harmless


@posix_only
def test_a_bad_output_is_found_early(tmp_path):
    (source := tmp_path / "in.csv").write_text("a\n1\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    (tmp_path / "locked.csv").touch(0o444)
    before = set(tmp_path.iterdir())
    for name, message in {
        **dict.fromkeys(["in.csv", "soft.csv", "hard.csv"], "would replace the input"),
        ".": "it is a folder",
        "absent/out.csv": "no folder",
        "locked.csv": "read-only",
        "out.xlsx": "does not write .xlsx",
    }.items():
        with pytest.raises(InputError, match=message):
            check_table_output(tmp_path / name, [FRAME, source])
    check_output(tmp_path / "out.csv", [source])
    assert set(tmp_path.iterdir()) == before


@posix_only
def test_links_pipes_and_permissions_survive(tmp_path):
    (real := tmp_path / "real.csv").touch(0o640)
    (link := tmp_path / "link.csv").symlink_to(real)
    write_table(FRAME, link)
    assert link.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as listener:
        write_table(FRAME, pipe)
        assert listener.read() == real.read_bytes()
    assert pipe.is_fifo()


# A limit on the size of files fails a write as a full disk does, or else kills the process.
OVERFLOW = """
import resource, signal, sys
import polars as pl
from bouton.files.output import write_table
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
write_table(pl.DataFrame({"a": range(100_000)}), sys.argv[1])
"""


@posix_only
@pytest.mark.parametrize("reaction", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_a_failed_write_leaves_the_old_file_whole(tmp_path, reaction):
    (path := tmp_path / "t.csv").write_text("old")
    run = subprocess.run(
        [sys.executable, "-B", "-c", OVERFLOW, path, reaction], capture_output=True
    )
    assert path.read_text() == "old"
    if reaction == "SIG_IGN":
        assert b"InputError: Cannot write" in run.stderr
        assert list(tmp_path.iterdir()) == [path]
    else:
        assert run.returncode < 0
        assert [temporary.stat().st_size for temporary in tmp_path.glob(".bouton-*")] == [1000]


def test_files_that_are_read_with_an_input_are_not_replaced(tmp_path):
    (tmp_path / "photos/cat").mkdir(parents=True)
    image, answers = tmp_path / "photos/cat/1.PNG", tmp_path / "photos/answers.csv"
    elsewhere = tmp_path / "map.png"
    for file in image, answers, elsewhere:
        file.touch()
    (images := tmp_path / "t-images-idx3").write_bytes(b"\0\0\x08\x03")
    (labels := tmp_path / "t-labels-idx1").write_bytes(b"\0\0\x08\x01")
    for output, source in (image, tmp_path / "photos"), (labels, images):
        with pytest.raises(InputError, match="is part of the input"):
            check_output(output, [source])
    for output in answers, elsewhere, tmp_path / "photos/../map.png":
        check_output(output, [tmp_path / "photos", images])


def test_no_file_is_named_after_standard_output():
    check_table_output("-")
    with pytest.raises(InputError, match="Only a table"):
        check_output("-")


@pytest.mark.parametrize("name", ["why?.csv", "at 12:30.csv"])
def test_a_name_that_windows_forbids_is_refused_before_the_work(tmp_path, monkeypatch, name):
    monkeypatch.setattr("sys.platform", "win32")
    with pytest.raises(InputError, match="Windows allows no"):
        check_output(tmp_path / name)
