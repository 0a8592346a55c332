import bz2
import gzip
import io
import lzma
import random
import tracemalloc
import zipfile

import pytest
import zstandard

from sources.dumps import comment, csv_text, json_lines, outbox, read, save, toot
from traitscope.errors import TraitscopeError


def with_large_window(content):
    how = zstandard.ZstdCompressionParameters(window_log=31)
    stream = zstandard.ZstdCompressor(compression_params=how).compressobj()
    frame = stream.compress(content) + stream.flush()
    assert zstandard.get_frame_parameters(frame).window_size == 2**31
    return frame


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner/dump", content)
    return file.getvalue()


COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, with_large_window]
TEXTS = [f"naïve \u2028 post \x85 number {random.Random(n).random()} 😀" for n in range(3000)]
CSV = csv_text(("user_id", "text"), *(("ann", text) for text in TEXTS)).encode()
JSON = "".join(f'{{"user_id": "ann", "text": "{text}"}}\n' for text in TEXTS).encode()
EACH_CONTENT = pytest.mark.parametrize("content", [CSV, JSON], ids=["csv", "json"])


@EACH_CONTENT
@pytest.mark.parametrize("compress", COMPRESSORS)
def test_frames_may_end_inside_a_character(reading, compress, content):
    cut = content.index("😀".encode(), 5000) + 2
    assert reading(compress(content[:cut]) + compress(content[cut:]))["text"] == TEXTS


@EACH_CONTENT
@pytest.mark.parametrize("compress", [*COMPRESSORS, zipped])
@pytest.mark.parametrize("missing", [1, 3000])
def test_a_cut_off_archive_is_an_error(refused, compress, content, missing):
    assert "cut off" in refused(compress(content)[:-missing])


def test_a_cut_off_document_is_an_error(refused):
    assert "cut off" in refused(outbox(toot("1"), toot("2"))[:-20])


def test_what_json_allows_and_arrow_does_not(reading):
    records = comment("a", "hi \ud83d"), comment("b", "a\0b", score=float("nan"))
    assert reading(json_lines(*records))["text"] == ["hi \ufffd", "a b"]
    assert reading(outbox(toot("1", "hi \ud83d")))["text"] == ["hi \ufffd"]


def test_damaged_lines_are_found_again(reading):
    lines = json_lines(*(comment(str(n)) for n in range(200))).encode().splitlines()
    lines[0] = lines[0][20:]
    lines[50] = b'{"x":' * 100_000
    lines[100] = b"[1, 2]"
    lines[150] = lines[150].replace(b"fine", b"\xff")
    lines[199] = lines[199][:-5]
    for split_mb in (32, 0.002):
        found = reading(b"\n".join(lines), split_mb=split_mb)
        assert [entry["line"] for entry in found.damaged] == [1, 51, 101, 151, 200]
        assert (len(found.posts), found.dropped) == (195, {"damaged": 5})


def test_nesting_up_to_the_limit_is_read(reading):
    line = json_lines(comment("a", deep="X")).replace('"X"', "[" * 499 + "]" * 499)
    assert reading(line)["post_id"] == ["a"]


@pytest.mark.parametrize(
    ("sound", "bad", "fails"), [(5, 20, False), (400, 21, False), (300, 21, True)]
)
def test_a_file_fails_past_both_the_share_and_the_number(reading, refused, sound, bad, fails):
    content = json_lines(*(comment(str(n)) for n in range(sound))) + "secret words\n" * bad
    if fails:
        message = refused(content)
        assert "21 of the 321" in message and "line 301" in message and "secret" not in message
    else:
        assert reading(content).dropped == {"damaged": bad}


@pytest.mark.parametrize(
    ("start", "filler", "setting"),
    [
        (JSON + b'{"text": "', b"a", "max_record_mb"),
        (CSV + b"ann,", b"a", "max_record_mb"),
        (CSV + b'ann,"', b"a" * 99 + b"\n", "max_record_mb"),
        (b'[{"text": "', b"a", "max_document_mb"),
    ],
    ids=["json", "csv", "unclosed quote", "document"],
)
def test_an_endless_record_is_refused_in_bounded_memory(refused, start, filler, setting):
    bomb = gzip.compress(start) + gzip.compress(filler * (10**7 // len(filler))) * 200
    tracemalloc.start()
    message = refused(bomb, max_record_mb=1, max_document_mb=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert f"input.{setting}" in message
    assert peak < 100 * 2**20


def test_a_folder_says_what_it_passed_over(tmp_path):
    save(tmp_path / "2024 [a]" / "données.zip", zipped(json_lines(comment("a"))))
    for name in ("logo.png", "empty.csv", ".DS_Store", "mlflow.db", "mlruns/x"):
        save(tmp_path / name, b"" if "empty" in name else b"\x89 some notes\n")
    save(tmp_path / "README.md", "The columns:\n\nuser_id,text\nann,an example\n")
    (tmp_path / "loop").symlink_to(tmp_path)
    found = read(tmp_path, tmp_path / "2024 [a]", tmp_path / "**" / "*.zip")
    assert (found["post_id"], found.dropped) == (["a"], {})
    assert found.skipped == [str(tmp_path / n) for n in ("README.md", "empty.csv", "logo.png")]
    with pytest.raises(TraitscopeError, match=r"Cannot read .*logo"):
        read(tmp_path, tmp_path / "logo.png")
    with pytest.raises(TraitscopeError, match="no file or folder"):
        read(tmp_path / "*.jsonl")
