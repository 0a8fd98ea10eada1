"""The manual's code runs, its links lead somewhere, and its list of functions is current."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from binding import BUILD, ROOT, lib, quern

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    for page in PAGES:
        for number, text in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
        ):
            yield f"{page.stem}-{number}", text


PROGRAMS = {name: text for name, text in blocks("c") if "int main(" in text}
COMMANDS = [
    shlex.split(line, comments=True)[1:]
    for _, text in blocks("sh")
    for line in text.replace("\\\n", "").splitlines()
    # Lines that name a file need one of the reader's own, and the others take minutes.
    if re.match(r"quern (eval|info|cache)", line)
    and not re.search(r"\.(np[yz]|csv|tsv|txt|mtx|png|jpe?g)\b| [|>] ", line, re.I)
]


def runner(text):
    """Oclgrind compiles far faster than PoCL, so it takes the examples without large numbers."""
    is_small = not re.search(r"\d{4}|<<|\de\d", text)
    suits = is_small and "QUERN_DEVICE" not in os.environ and shutil.which("oclgrind")
    return ["oclgrind"] if suits else []


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name, tmp_path):
    source, library = tmp_path / "program.c", BUILD / "lib"
    source.write_text(PROGRAMS[name])
    compiler, libraries = os.environ.get("CC", "cc"), ["-lquern", "-lm"]
    if "quern/cluster.h" in PROGRAMS[name]:
        if not (library / "libquern-mpi.so").exists():
            pytest.skip("this build has no MPI")
        compiler, libraries = "mpicc", ["-lquern-mpi", *libraries]
    if "quern/opencl.h" in PROGRAMS[name]:
        libraries.append("-lOpenCL")
    flags = [
        "-std=c11",
        "-Wall",
        "-Werror",
        f"-I{ROOT}/include",
        f"-L{library}",
        f"-Wl,-rpath,{library}",
    ]
    subprocess.run([compiler, *flags, source, *libraries, "-o", tmp_path / "program"], check=True)
    alone = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self"}
    result = subprocess.run(
        [*runner(PROGRAMS[name]), tmp_path / "program"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env={**os.environ, **alone},
    )
    assert result.returncode == 0, result.stderr
    for promised in re.findall(r"/\* prints (.+?) \*/", PROGRAMS[name]):
        assert promised in result.stdout


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: " ".join(words)[:50])
def test_command(words):
    command = [*runner(" ".join(words)), BUILD / "bin/quern", *words]
    result = subprocess.run(command, capture_output=True, text=True)
    if "no device matches" in result.stderr:
        pytest.skip("the machine lacks the device")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_function_list_is_current():
    """`scripts/list_functions.py` rewrites it."""
    listed = subprocess.run(
        [ROOT / "scripts/list_functions.py", "--print"], capture_output=True, text=True, check=True
    )
    assert (ROOT / "docs/functions.md").read_text() == listed.stdout


def test_every_function_of_formulas_has_a_twin_in_c():
    # These names are taken by C's types.
    renamed = {"array": "from_host", "shape": "shape_of", "split": "split_equally"}
    names = re.findall(r"^  (\w+)\(", quern("eval", "--functions").stdout, re.M)
    assert len(names) > 250
    assert [name for name in names if not hasattr(lib, f"qn_{renamed.get(name, name)}")] == []
