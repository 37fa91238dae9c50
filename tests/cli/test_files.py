import gzip
import subprocess
import sys

import pytest

from cli.files import read_document
from engine.files.documents import MAX_DOCUMENT_BYTES
from engine.traces.limits import FILE_BYTES, MIB
from jurat.errors import JuratError
from tests.support.server import ROOT

LAUGHS = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


def read(folder, name, data):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_document(folder / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"), [("e.yaml", "name: Café\r\n"), ("E.JSON", '{\r\n\t"name": "Café"}')]
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, text, encoding):
    assert read(tmp_path, name, text.encode(encoding)) == {"name": "Café"}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *((text, text) for text in ("no", "on", "1:30", "010", "2026-03-01T10:00:00Z", ".inf", "1.2.3")),
        *{"5e3": 5000.0, "0.7": 0.7, ".5": 0.5, "-3": -3, "12_000": 12_000, "true": True, "": None}.items(),
        ("'12'", "12"),
    ],
)
def test_a_yaml_value_is_what_it_looks_like(tmp_path, written, meant):
    found = read(tmp_path, "e.yml", f"value: {written}")["value"]
    assert (found, type(found)) == (meant, type(meant))


def test_a_yaml_merge_may_be_overridden(tmp_path):
    assert read(tmp_path, "e.yaml", "a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}")["b"] == {"x": 1, "y": 2}


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("e.yaml", "", "one mapping"),
        ("e.json", "[1]", "one mapping"),
        ("e.json", '{"a": 1,}', "line 1 column 9"),
        ("e.json", '{"a": 1, "a": 2}', "'a' is there twice"),
        ("e.json", '{"a": "\\ud800"}', "surrogates"),
        ("e.json", '{"a": NaN}', "not JSON compliant"),
        ("e.yaml", "config:\n  a: 1\n  a: 2", "line 3, column 3: the field 'a' is there twice"),
        (
            "e.yaml",
            "a: &a {x: 1}\nb: {<<: *a, y: 1, y: 2}",
            "line 2, column 19: the field 'y' is there twice",
        ),
        ("e.yaml", "%YAML 1.3\n---\na: 1", "directive"),
        ("e.yaml", "a: !!bool maybe", "!!tag"),
        ("e.yaml", "a:\n\tb: 1", "line 2, column 1"),
        ("e.yaml", "a: 1\n---\nb: 2", "single document"),
        ("e.yaml", "a: !!python/name:os.getcwd", "constructor"),
        ("e.yaml", "a: &a [*a]", "Circular"),
        ("e.yaml", "name: Café au lait".encode("cp1252"), "Save it as UTF-8"),
        ("e.yaml", LAUGHS, "expands to more than"),
        ("e.yaml", "#" * (MAX_DOCUMENT_BYTES + 1), "over the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, name, data, words):
    with pytest.raises(JuratError, match=f"{name}.*{words}"):
        read(tmp_path, name, data)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(JuratError, match=r"absent\.yaml: No such file"):
        read_document(tmp_path / "absent.yaml")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps a process's memory.")
@pytest.mark.parametrize(
    ("command", "cap", "exit_code", "words"),
    [
        ("traces import long.json", 256 * MIB, 1, "long.json: it is larger than 1024 MiB"),
        ("traces import bomb.gz", 256 * MIB, 1, "bomb.gz: it is larger than 1024 MiB after decompression"),
        ("traces import -", FILE_BYTES + 512 * MIB, 1, "-: it is larger than 1024 MiB"),
        ("datasets import pipe.json", 512 * MIB, 1, "pipe.json is over the limit"),
        ("experiments compare pipe.json pipe.json", 512 * MIB, 2, "pipe.json is over the limit"),
        ("labels import long.json", 256 * MIB, 1, "long.json is over the limit"),
    ],
)
@pytest.mark.slow
def test_a_file_past_the_limit_is_refused_under_a_memory_cap(tmp_path, command, cap, exit_code, words):
    with (tmp_path / "long.json").open("wb") as sparse:
        sparse.truncate(FILE_BYTES + 1)
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(bytes(4 * MIB)) * 1024)
    (tmp_path / "pipe.json").symlink_to("/dev/stdin")
    line = f'ulimit -d {cap // 1024} && yes | "$0" -m cli.main {command}'
    env = {"PYTHONPATH": str(ROOT), "JURAT_URL": "http://127.0.0.1:0", "JURAT_API_KEY": "dummy"}
    shell = ["/bin/sh", "-c", line, sys.executable]
    ran = subprocess.run(shell, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (ran.returncode, words in ran.stderr) == (exit_code, True), ran.stderr


def test_yaml_merges_are_refused_before_they_are_all_copied(tmp_path):
    merges = "".join(f"a{n}: &a{n} {{<<: *a{n - 1}, x{n}: 1}}\n" for n in range(1, 1000))
    with pytest.raises(JuratError, match=r"line \d+.*expands to more than 200,000 fields"):
        read(tmp_path, "e.yaml", "a0: &a0 {x: 1}\n" + merges)
