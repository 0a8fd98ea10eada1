"""`quern info` agrees with clinfo, and says why when there is no device."""

import os
import re
import shutil
import subprocess

import pytest
from binding import quern
from emulation import emulated, strict_json

# These follow the machine's free memory or its present clock, or are undefined off Windows.
CHANGING = (
    "GLOBAL_MEM_SIZE",
    "MAX_MEM_ALLOC_SIZE",
    "CLOCK_FREQUENCY",
    "FREE_MEMORY_AMD",
    "LUID_KHR",
)


def as_clinfo_writes(name, value):
    """The words of a value, since separators differ."""
    if isinstance(value, bool):
        return ["CL_TRUE" if value else "CL_FALSE"]
    if name.endswith("PCI_BUS_INFO_KHR"):
        return words_of("PCI-E, {:04x}:{:02x}:{:02x}.{}".format(*value))
    if name.endswith(("DOUBLE_FP_CONFIG", "HALF_FP_CONFIG")):  # clinfo hides this flag there
        value = [flag for flag in value if flag != "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT"]
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    if re.search("_WITH_VERSION|NUMERIC_VERSION|ALL_VERSIONS|C_FEATURES", name):
        text = re.sub(
            r" ?\b(\d+)\.(\d+)\.(\d+)(?= |$)",
            lambda parts: f" {int(parts[1]) << 22 | int(parts[2]) << 12 | int(parts[3])}",
            text,
        )
    return words_of(text)


def words_of(text):
    words = [word for word in re.split(r"[ |;:]+", text) if word]
    return [str(int(word, 16)) if re.fullmatch("0x[0-9a-f]+", word) else word for word in words]


def test_values_agree_with_clinfo():
    if not shutil.which("clinfo"):
        pytest.skip("clinfo is not installed")
    both = {"RUSTICL_ENABLE": "llvmpipe"}
    raw = subprocess.run(
        ["clinfo", "--raw"], capture_output=True, text=True, check=True, env={**os.environ, **both}
    )
    theirs = {}
    for place, name, value in re.findall(r"^\[(\w+/\d+)\] +(CL_D\w+) *(.*)$", raw.stdout, re.M):
        theirs.setdefault(place, {})[name] = value
    platforms = strict_json(quern("info", "--json", **both).stdout)["platforms"]
    ours = [device for platform in platforms for device in platform["devices"]]
    assert len(ours) == len(theirs) > 0
    assert sum(device["default"] for device in ours) == 1
    for device, expected in zip(ours, theirs.values(), strict=True):
        assert [name for name in expected if name not in device] == []
        assert len(expected) > 70
        for name, text in expected.items():
            if isinstance(device[name], dict):
                assert text.startswith("<"), name
            elif not name.endswith(CHANGING):
                found = as_clinfo_writes(name, device[name])
                assert (found or ["CL_NONE"]) == (words_of(text) or ["CL_NONE"]), name


def test_table_marks_the_chosen_device():
    rows = quern("info", "--device", "0").stdout.splitlines()[1:]
    assert [row[:3] for row in rows if row.startswith("*")] == ["* 0"]


def test_no_table_stands_in_for_json():
    result = quern("info", "--json", "--device", "none such")
    assert (result.returncode, result.stdout) == (1, "")
    assert "the devices are 0: " in result.stderr


def test_a_board_in_readable_units():
    text = emulated("gc7000", "info", "--all").stdout
    for name, value in [
        ("CL_DEVICE_LOCAL_MEM_SIZE", "32 KiB"),
        ("CL_DEVICE_LOCAL_MEM_TYPE", "CL_GLOBAL"),
        ("CL_DEVICE_MAX_CLOCK_FREQUENCY", "800 MHz"),
        ("CL_DEVICE_DOUBLE_FP_CONFIG", "none"),
    ]:
        assert re.search(f"^ +{name} +{value}$", text, re.M)
    assert "CL_RGBA CL_FLOAT rw" in text
    assert "CL_DEVICE_SVM_CAPABILITIES" not in text
    assert "CL_MEM_OBJECT_IMAGE2D" not in emulated("videocore", "info", "--all").stdout


def test_failed_query_is_shown_in_place(tmp_path):
    report = tmp_path / "report"
    emulated("videocore", "info", "--json", QUERN_LAYER_REPORT=report)
    last_call = report.read_text().split()[1]
    result = emulated("videocore", "info", "--json", QUERN_LAYER_FAIL=last_call)
    device = strict_json(result.stdout)["platforms"][0]["devices"][0]
    assert device["CL_DEVICE_EXTENSIONS"] == {"error": "CL_OUT_OF_RESOURCES"}
    assert device["CL_DEVICE_MAX_WORK_ITEM_SIZES"] == [12, 12, 12]
    report.unlink()
    emulated("videocore", "info", "--all", QUERN_LAYER_REPORT=report)
    last_call = report.read_text().split()[1]
    text = emulated("videocore", "info", "--all", QUERN_LAYER_FAIL=last_call).stdout
    assert re.search("CL_DEVICE_EXTENSIONS +<the query failed: CL_OUT_OF_RESOURCES>", text)


@pytest.mark.parametrize(
    ("library", "words"),
    [
        (None, "there is no driver file (*.icd) in"),
        ("libabsent.so\n", "a driver that does not load (libabsent.so: cannot open"),
        ("libm.so.6\n", "libm.so.6, which is no OpenCL driver"),
        ("", "names no library"),
        ("libOpenCL.so.1\n", "no hardware; some loaders need OCL_ICD_VENDORS to end in a slash"),
    ],
)
def test_no_driver(tmp_path, library, words):
    if library is not None:
        (tmp_path / "vendor.icd").write_text(library)
    result = quern("info", "--json", OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES="")
    assert result.returncode == 1
    assert words in result.stderr
    assert "apt install pocl-opencl-icd" in result.stderr
    assert strict_json(result.stdout)["platforms"] == []


def test_no_loader(tmp_path):
    for name in ("libOpenCL.so", "libOpenCL.so.1"):
        (tmp_path / name).write_text("")
    result = quern("info", LD_LIBRARY_PATH=f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}")
    assert result.returncode == 1
    assert "no usable OpenCL loader" in result.stderr
    assert "file too short" in result.stderr
