"""`quern check` passes a sound device, and fails a driver that gives wrong values."""

import pytest
from binding import quern
from emulation import emulated, strict_json


def outcomes(result):
    report = strict_json(result.stdout)
    assert report["correct"] == (result.returncode == 0)
    checks = {(check["name"], check["dtype"], check["inputs"]): check for check in report["checks"]}
    assert len(checks) == len(report["checks"]), "two checks cannot be told apart"
    return checks


def test_sound_device_passes():
    result = quern("check", "--only", "kernels")
    assert result.returncode == 0, result.stdout
    assert result.stdout.splitlines()[1:] == ["kernels     7 passed", "In all:     7 passed"]


def test_inputs_come_in_each_form():
    result = emulated("videocore", "check", "--only=scan", "--json")
    assert result.returncode == 0
    inputs = [key[2] for key in outcomes(result) if key[:2] == ("cumsum(a)", "int32")]
    assert inputs == ["10007, dense", "10007, strided", "10007, lazy"]


@pytest.mark.parametrize(
    ("mode", "note"),
    [
        ("crash", "the process crashed (Segmentation fault)"),
        ("exit", "the driver ended the process with status 0"),
        ("hang", "the driver gave no answer in 5 s"),
    ],
)
def test_check_outlives_the_driver(mode, note):
    words = ("check", "--only=kernels", "--json", "--timeout", "5" if mode == "hang" else "0")
    result = emulated("gc7000", *words, QUERN_LAYER_WRONG=f"{mode}:tally")
    assert result.returncode == 1
    checks = outcomes(result)
    assert [check["outcome"] for check in checks.values()] == [
        *["passed"] * 3,
        "failed",
        *["passed"] * 3,
    ]
    assert checks["atomic_add", "int32", "10007, dense"]["note"] == note
    assert "1 of 7 checks went wrong" in result.stderr
    assert f"first atomic_add in int32 (10007, dense): {note}" in result.stderr


def test_missing_device_is_no_crash():
    result = quern("check", "--device", "no such thing")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.count("quern:") == 1
    assert "no device matches" in result.stderr


def test_small_error_in_one_function_is_found():
    result = emulated("videocore", "check", "--only=functions", "--json", QUERN_LAYER_WRONG="exp")
    assert result.returncode == 1
    assert "1 of 30 checks went wrong" in result.stderr
    checks = outcomes(result)
    assert checks["exp", "float32", "4096, dense"]["outcome"] == "wrong"
    assert 1e-4 * 2**23 < checks["exp", "float32", "4096, dense"]["worst_ulp"] < 1.01e-4 * 2**24
    assert 0.4 < checks["sin", "float32", "4096, dense"]["worst_ulp"] <= 1
    assert checks["sin", "float64", "4096, dense"]["note"] == "the device lacks float64"


@pytest.mark.parametrize("mode", ["reads", "launches"])
def test_wrong_values_fail_every_family(mode):
    families = "arithmetic,reductions,scan,random,products"
    result = emulated("videocore", "check", "--only", families, "--json", QUERN_LAYER_WRONG=mode)
    assert result.returncode == 1
    wrong = {check["family"] for check in outcomes(result).values() if check["outcome"] == "wrong"}
    assert wrong == set(families.split(","))


def test_nothing_runs_on_data_that_cannot_be_trusted():
    result = emulated("videocore", "check", "--json", QUERN_LAYER_WRONG="reads")
    first, *rest = (check["outcome"] for check in outcomes(result).values())
    assert (result.returncode, first, set(rest)) == (1, "wrong", {"skipped"})


def test_driver_failure_does_not_stop_the_rest(tmp_path):
    words, report = ("videocore", "check", "--only", "reductions", "--json"), tmp_path / "report"
    emulated(*words, QUERN_LAYER_REPORT=report)
    late = int(report.read_text().split()[1]) * 3 // 4
    # Quern does without some calls, such as a query that it has a default for.
    for call in range(late, late + 5):
        result = emulated(*words, QUERN_LAYER_FAIL=call, QUERN_LAYER_FAIL_CODE=-30)
        if result.returncode:
            break
    found = [check["outcome"] for check in outcomes(result).values()]
    assert (found.count("failed"), found.count("wrong"), found[-1]) == (1, 0, "passed")


def test_unknown_family():
    result = quern("check", "--only", "sort,sorts")
    assert result.returncode == 2
    assert "'sorts'" in result.stderr
