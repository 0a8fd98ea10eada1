"""`quern bench`: its checks, files, comparison, chart and tuning. No test looks at a speed."""

import json
import os
import pty
import subprocess
from xml.etree import ElementTree

import pytest
from binding import BUILD, quern
from emulation import emulated, strict_json

FLOATS, INTEGERS = "float|float2|float4|float8|float16", "int|int2|int4|int8|int16"
NAMED = {
    "bandwidth": FLOATS,
    "float32": FLOATS,
    "int32": INTEGERS,
    "int24": INTEGERS,
    "local": "float|float4|float16",
    "transfer": "write|read|write, not blocking|read, not blocking|write, pinned|read, pinned|"
    "map to read|copy from mapped|unmap after writing|copy to mapped|map pinned to read|"
    "copy from pinned|unmap pinned|copy to pinned|qn_from_host|qn_to_host",
    "latency": "launch|launch and wait|launch and read",
    "compile": "small kernel",
    "clock": "events over wall|queued to started",
    "arrays": "add|dot|sort",
}


def figures(result):
    return {(each["group"], each["name"]): each for each in strict_json(result.stdout)["figures"]}


def test_whole_run_on_the_smallest_board(tmp_path):
    report = tmp_path / "report"
    result = emulated(
        "videocore", "bench", "--quick", "--json", driver="rusticl", QUERN_LAYER_REPORT=report
    )
    assert result.returncode == 0, result.stderr
    assert " live 0 " in report.read_text()
    found = figures(result)
    assert found["float64", "double"]["state"] == "skipped"
    assert found["float16", "half"]["note"] == "the device lacks cl_khr_fp16"
    expected = [("bandwidth", "float16"), ("int24", "int8"), ("local", "float4")]
    expected += [("transfer", "read, pinned"), ("latency", "launch"), ("compile", "small kernel")]
    assert all(found[key]["value"] > 0 for key in expected)
    peak = max(each["value"] for each in found.values() if each["group"] == "bandwidth")
    for name in ("add", "dot", "sort"):
        row = found["arrays", name]
        assert row["share_of_peak"] == pytest.approx(row["value"] / peak, rel=1e-3)
    # Saved runs are matched by these names, so none may ever change.
    assert {group for group, _ in found} == {*NAMED, "float16", "float64"}
    for group, names in NAMED.items():
        assert [name for each, name in found if each == group] == names.split("|")
    assert all((each["value"] is None) == (each["state"] != "measured") for each in found.values())


@pytest.mark.parametrize(("mode", "parts"), [("launches", "local,latency"), ("reads", "bandwidth")])
def test_no_figure_comes_from_work_that_was_not_done(mode, parts):
    words = ("bench", "--quick", "--json", "--only", parts)
    result = emulated("videocore", *words, QUERN_LAYER_WRONG=mode)
    assert result.returncode == 1
    assert "wrong result" in result.stderr
    assert {each["state"] for each in figures(result).values()} <= {"failed", "skipped"}


def test_wrong_event_clock_is_reported():
    words = ("plain", "bench", "--quick", "--json", "--only", "latency")
    assert "note" not in figures(emulated(*words))["clock", "events over wall"]
    found = figures(emulated(*words, QUERN_LAYER_WRONG="clock"))
    assert "event times are wrong" in found["clock", "events over wall"]["note"]
    assert found["clock", "queued to started"]["state"] == "skipped"


def test_progress_goes_to_a_terminal_only():
    words = ["bench", "--quick", "--only", "latency"]
    plain = quern(*words, LC_ALL="C")
    assert (plain.returncode, plain.stderr) == (0, "")
    assert "#" * 24 in plain.stdout
    ours, theirs = pty.openpty()
    subprocess.run(
        [BUILD / "bin/quern", *words], stdout=subprocess.DEVNULL, stderr=theirs, check=True
    )
    assert b"latency: launch and wait..." in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def saved_run(path, device="one", bandwidth=10, latency=8, **changes):
    rows = [("bandwidth", "float4", "GB/s", bandwidth), ("latency", "launch", "us", latency)]
    keys = ("group", "name", "unit", "value")
    listed = [{**dict(zip(keys, row, strict=True)), "state": "measured"} for row in rows]
    run = {"format": "quern-bench", "version": 1, "device": device, "figures": listed}
    path.write_text(json.dumps({"later": [{"a": None}, True], **run, **changes}, indent=1))
    return path


def test_comparison_and_chart(tmp_path):
    name = '</text><script>"é😀" &\x1b[2J'
    first = saved_run(tmp_path / "a.json")
    second = saved_run(tmp_path / "b.json", name, bandwidth=25, latency=16)
    result = quern("bench", "--compare", first, second, "--svg", tmp_path / "chart.svg")
    rows = [line.split() for line in result.stdout.splitlines()]
    assert ["bandwidth", "float4", "10.0", "25.0", "GB/s", "2.50x"] in rows
    assert ["latency", "launch", "8.00", "16.0", "us", "0.500x"] in rows
    assert "\x1b" not in result.stdout
    chart = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert {node.tag.split("}")[1] for node in chart} == {"title", "rect", "text"}
    assert any((node.text or "").startswith(name.replace("\x1b", "?")) for node in chart)
    widths = [node.get("width") for node in chart if node.tag.endswith("rect")]
    assert widths[3:] == ["80.0", "200.0", "100.0", "200.0"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.json", "b.json", "chart.svg"]


def test_a_later_release_may_add_to_the_format(tmp_path):
    later = [
        {"group": "new", "name": f"n{i}", "unit": "J", "state": "measured"} for i in range(300)
    ]
    later = [{**each, "value": 3, "spread": [1, {"a": 2}]} for each in later]
    later[0]["state"] = "estimated"
    runs = saved_run(tmp_path / "a.json"), saved_run(tmp_path / "b.json", figures=later)
    rows = [line.split() for line in quern("bench", "--compare", *runs).stdout.splitlines()]
    assert ["new", "n0", "-", "unmeasured", "J"] in rows
    assert ["n299", "-", "3.00", "J"] in rows


def test_report_with_a_byte_order_mark(tmp_path):
    path = saved_run(tmp_path / "a.json")
    path.write_text(path.read_text(), encoding="utf-8-sig")
    assert "1.00x" in quern("bench", "--compare", path, path).stdout


def test_zero_is_never_a_divisor(tmp_path):
    empty = saved_run(tmp_path / "a.json", bandwidth=0, latency=None)
    result = quern("bench", "--compare", empty, empty, "--svg", "/dev/stdout")
    assert result.stdout.count("unmeasured") == 8
    assert "inf" not in result.stdout
    assert "nan" not in result.stdout


def test_bad_files_are_named(tmp_path):
    good, bad = saved_run(tmp_path / "good.json"), tmp_path / "bad.json"
    text = good.read_text()
    cases = [(text[:cut], "bad.json:") for cut in range(0, len(text), 23)]
    cases += [('{"a":' + "[" * 99999, "parsing depth"), ("{}", "holds no figures")]
    cases += [(text.replace('"version": 1', '"version": 2'), "format version 2")]
    cases += [(text.replace('"value": 10', '"value": 1e999'), "overflow")]
    cases += [(text.replace('"value": 10', '"value": "10"'), "a number or null")]
    cases += [(text.replace('"state"', '"status"'), "a unit and a state")]
    for contents, words in cases:
        bad.write_text(contents)
        result = quern("bench", "--compare", good, bad)
        assert (result.returncode, result.stdout) == (1, "")
        assert words in result.stderr
    assert "cannot read" in quern("bench", "--compare", good, tmp_path).stderr
    assert "cannot write" in quern("bench", "--compare", good, good, "--svg", bad / "x").stderr


@pytest.mark.parametrize(
    "words",
    [
        "--compare a",
        "--tune --compare a b",
        "--only speed",
        "--tune --svg a",
        "now",
        "--compare a b --quick",
    ],
)
def test_wrong_usage(words):
    assert quern("bench", *words.split()).returncode == 2


def test_tuning_is_stored_used_and_forgotten(tmp_path):
    cache = {"QUERN_CACHE_DIR": tmp_path, "QUERN_CACHE_LIMIT": 16}

    def plan(**more):
        words = ("eval", "--explain", "arange(9000, dtype=float32) * 2")
        result = emulated("videocore", *words, **cache, **more)
        assert result.returncode == 0
        return result.stdout

    default, narrow = plan(), plan(QUERN_TUNE="vector_bytes=8")
    assert default != narrow
    result = emulated("videocore", "bench", "--tune", "--quick", "--json", **cache)
    tuned = strict_json(result.stdout)
    [stored] = tmp_path.glob("*.tuning")
    assert tuned["path"] == str(stored)
    assert tuned["speedup"] >= 1
    assert stored.read_text().splitlines()[:2] == ["quern tuning 1", tuned["settings"]]

    for damaged in ["", "quern tuning 2\nvector_bytes=8\n", "quern tuning 1\nvector_bytes=8,x\n"]:
        stored.write_text(damaged)
        assert plan() == default
    stored.write_text("quern tuning 1\nvector_bytes=8\n")
    assert plan() == narrow
    assert plan(QUERN_TUNE="vector_bytes=64") == default
    assert emulated("videocore", "bench", "--forget-tuning", **cache).returncode == 0
    assert plan() == default


def test_tuning_needs_a_cache():
    result = quern("bench", "--tune", QUERN_CACHE_LIMIT=0)
    assert result.returncode == 1
    assert "the cache is off" in result.stderr
