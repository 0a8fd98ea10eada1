"""Tables as people save them."""

import json
import math
import re

import numpy as np
import pytest
from binding import QuernError, quern
from files import HEADER, NARROW, NO_FOOTER, NO_HEADER, assert_bits, assert_facts, load, parts, save

NAN = math.nan
XY = [[1.5, 2000], [-3, 4.25]]
SKIP_TWO = {"skip_lines": 1, "skip_units": 1}
SCOPE = "X,CH1,Start,Increment,\r\nSequence,Volt,-1e-3,2e-6\r\n0,1.5,\r\n1,2.5,\r\n"


@pytest.fixture
def read(q, tmp_path):
    def function(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(q, tmp_path / "t.csv", flags=NARROW | options.pop("flags", 0), **options)

    return function


@pytest.fixture
def wide(q):
    if not q.has("float64") or not q.has("int64"):
        pytest.skip("the device lacks 64-bit types")


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,2000\n-3,4.25\n",
        "x,y\r\n1.5,2000\r-3,4.25",
        "x;y\n1,5;2000\n-3;4,25\n",
        "x\ty\n1,5\t2.000\n-3\t4,25\n",
        "  x    y\n 1.5 \t 2e3\n  -3 4.25  \n",
        "x y\n1,5 2000\n-3 4,25\n",
        "x|y\n+1.5|2.0D+03\n\u22123|.425e1\n",
        '"x","y"\n"1.5","2,000"\n"-3","4.25"\n',
        'x,y\n"1,5",2000\n-3,"4,25"\n',
        "x;y\n1,5;2\u00a0000\n-3;4,25\n",
        "x;y\n1.5;2'000\n-3;4.25\n",
        "x , y\n1.5, 2000\n-3,\t4.25\n",
        "x,y,\n1.5,2000,\n-3,4.25,\n,,\n",
        "x,y\n1.5,2000,\n-3,4.25,\n",
        "x,y,\n1.5,2000\n-3,4.25\n",
        "\ufeffx,y\n1.5,2000\n-3,4.25\n\x1a",
        "x\ty\r\n1.5\t2000\r\n-3\t4.25\r\n".encode("utf-16"),
        "\ufeffx,y\n1.5,2000\n-3,4.25\n".encode("utf-16-be"),
        "x,y\n1.5,2000\n-3,4.25\n".encode("utf-16-le"),
        "sep=;\nx;y\n1,5;2000\n-3;4,25\n",
        "# by hand, 2021\n\nx,y\n1.5,2000 # high, but right\n  \n#7,8\n-3,4.25\n\n",
        "# x y\n1.5 2000\n-3 4.25\n",
        "Report, with commas, of 2021\nx,y\n1.5,2000\n-3,4.25\n",
        "Report 2021\nx y\n1.5 2000\n-3 4.25\n",
        "Report,\n,\nx,y\n1.5,2000\n-3,4.25\n",
        "Samples,2\nSource,lab\n\nx,y\n1.5,2000\n-3,4.25\n",
        "x,y\nm,kg\n1.5,2000\n-3,4.25\n",
        "| x | y |\n|---|--:|\n| 1.5 | 2000 |\n| -3 | 4.25 |\n",
        "x,y\n-,kg\nSmp,Avg\n1.5,2000\n-3,4.25\n",
        "Sweep\nA = 0\nB = 2\n\nx, y\n\n1.5, 2000\n-3, 4.25\n",
        "*****\n2021-02-03\n*****\nx y\n= =\n1.5 2000\n-3 4.25\n",
        b"M\x81ller\nx;y\n1,5;2\xa0000\n-3;4,25\n",
        "```csv\nx,y\n1.5,2000\n-3,4.25\n```\n",
    ],
)
def test_one_table_in_many_forms(q, read, tmp_path, text):
    assert read(text).tolist() == XY
    assert read(text, part="Y").tolist() == [2000, 4.25]
    assert parts(q, tmp_path / "t.csv") == ["x", "y"]


@pytest.mark.parametrize(
    "text, options, expected",
    [
        ("1.5,2000\n-3,4.25", {}, XY),
        ("1,2,3", {}, [[1, 2, 3]]),
        ("7", {}, [7]),
        ("1 250\n2 000\n", {}, [[1, 250], [2, 0]]),
        ("a, b, c\n10, 2.5, 30\n", {}, [[10, 2.5, 30]]),
        ("1,2\n3,4\n", {}, [[1, 2], [3, 4]]),
        ("0,1,2\n3,4,5\n", {}, [[0, 1, 2], [3, 4, 5]]),
        ("1.125\t2.375\n", {}, [[1.125, 2.375]]),
        ("Sea level\n1.5\n2\n", {}, [1.5, 2]),
        ("Title\nco2\n1.5\n2\n", {"part": "CO2"}, [1.5, 2]),
        ("y\n1,5\n2\n", {}, [1.5, 2]),
        ("y\n1,5\n2,5\n", {"part": "y"}, [1.5, 2.5]),
        ('y\n"1,5"\n""\n', {}, [1.5, NAN]),
        ("a,b\n,NA\n1,\nnan,-inf\n#N/A,2", {}, [[NAN, NAN], [1, NAN], [NAN, -math.inf], [NAN, 2]]),
        ("a,b\n1,\n2,\n", {}, [[1, NAN], [2, NAN]]),
        ("1,\n" * 600 + "1,2\n", {}, [[1, NAN]] * 600 + [[1, 2]]),
        ("a\tb\tc\n1\t\t3\n\t5\t6\n", {}, [[1, NAN, 3], [NAN, 5, 6]]),
        ("a,b\nTRUE,False\n", {}, [[1, 0]]),
        ("a,b\n1,-999\n", {"missing": "-999"}, [[1, NAN]]),
        ("day,n\n2021-02-03 10:00,\n2021-02-04 11:00,2\n", {"part": "n"}, [NAN, 2]),
        ("day;n\n03.02.2021;1,5\n04.02.2021;2\n", {"part": "n"}, [1.5, 2]),
        ('who,n\n"Lee, ""Al""\nJr",1\nItem #3,2\n5" disk,3\n', {"part": "n"}, [1, 2, 3]),
        ("who;a;b\nx 1 y 2;1;2\nz 3 w 4;3;4\n", {"part": "b,A"}, [[2, 1], [4, 3]]),
        ('"a,b",c\n1,2\n', {"part": "a,b"}, [1]),
        ("a,A\n1,2\n", {"part": "A"}, [2]),
        ("x,1\ny,2\n", {"part": "1"}, [1, 2]),
        ("site,2019,2020\nx,1,2\n", {"part": "2020"}, [2]),
        ("t,10,20\n0,1,2\n1,3,4\n", {"part": "t"}, [0, 1]),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', {"part": "a"}, [5, 7]),
        ("a;b\n1.234;0,5\n", {"part": "a"}, [1234]),
        ("Größe;Цена\n1;2\n", {"part": "ЦЕНА"}, [2]),
        ("Höhe €;b\n1;2\n".encode("cp1252"), {"part": "HÖHE €"}, [1]),
        ("a|b|c\n|1|\n|2|3\n", {}, [[NAN, 1, NAN], [NAN, 2, 3]]),
        ("day,n\nUTC,kg\n2021-02-03,1\n", {"part": "n"}, [1]),
        ("who,n\n,-\nAl,1\n", {"part": "n"}, [1]),
        ("sex,n\nf,1\nTotal,1\nf,2\nTotal,2\n", {"part": "n"}, [1, 1, 2, 2]),
        ("1\r\n2\r\n\r\n3\r\n \r\nend", {"skip_footer": 2}, [1, 2]),
        ("t,v\n0,-nan(ind)\n1,nan(snan)\n", {}, [[0, NAN], [1, NAN]]),
        ("-1.#IND00e+000 1.#QNAN\n-1.#INF 1.#INF00\n", {}, [[NAN, NAN], [-math.inf, math.inf]]),
        ("Sweep\nE (V) = 0\nT (s) = 2\n\na, b, c, d\n\n0.5, 1, 2, 3\n", {}, [[0.5, 1, 2, 3]]),
        ("2021-02-03\n1 2\n3 4\n", {}, [[1, 2], [3, 4]]),
        ("****\nRun\n****\n\n1 2\n3 4\n", {}, [[1, 2], [3, 4]]),
        ("| who | n |\n|:--|--:|\n| Al | 1 |\n", {"part": "n"}, [1]),
        ("who n\n=== ===\nAl 1\n", {"part": "n"}, [1]),
        ("****\nTime (s) y\n1 2\n3 4\n", {}, [[1, 2], [3, 4]]),
        ("who,n\n[name],[kg]\nAl,1\n", {"part": "n"}, [1]),
        ("who,n\nname,kg\nAl,1\n", {"part": "n", "skip_units": 1}, [1]),
        ("who,n\nA,ND\nB,ND\nC,2\n", {"part": "n", "missing": "ND"}, [NAN, NAN, 2]),
        ('"2019","2020"\n1,2\n', {}, [[1, 2]]),
        ('"1","2"\n"3","4"\n', {}, [[1, 2], [3, 4]]),
        ('"1,5","2,5"\n3,4\n', {}, [[1.5, 2.5], [3, 4]]),
        ('a,b\n"1","2"\n3,4\n', {}, [[1, 2], [3, 4]]),
        ('"Al","NA"\n"Bo",2\n', {"part": "1"}, [NAN, 2]),
        ("Gro\u0308\u00dfe;\u0531\n1;2\n", {"part": "GR\u00d6SSE,\u0561"}, [[1, 2]]),
        ("Цена;b\n1;2\n".encode("cp1251"), {"part": "цена", "encoding": "CP1251"}, [1]),
        ("a;b\n1;2\n".encode("utf-32"), {"part": "b", "encoding": "UTF-32"}, [2]),
        ("é" * 3000 + "\nb;ü\n1;2\n", {"part": "ü"}, [2]),
        ("% note\n1 2\n% more\n3 4\n", {"comment": "%"}, [[1, 2], [3, 4]]),
    ],
)
def test_values(read, text, options, expected):
    found = read(text, **options)
    assert found.shape == np.shape(expected)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "text, words, options, expected",
    [
        ("a;b\n1,250;2\n", ":2: .*'1,250' .*--decimal", {"decimal": ","}, [[1.25, 2]]),
        ("a;b\n1.250;2\n", ":2: .*'1.250' .*--decimal", {"decimal": ","}, [[1250, 2]]),
        ('a,b\n"1,250",2\n', ":2: .*--decimal", {"decimal": "."}, [[1250, 2]]),
        ("y\n1,5\n2,5\n", ":2: '1,5' is either", {"decimal": ","}, [1.5, 2.5]),
        ("n\n1 250\n2 000\n", ":2: '1 250' is either", {"decimal": ","}, [1250, 2000]),
        ("n\n1,250.5\n", ":2: '1,250.5' is either", {"decimal": "."}, [1250.5]),
        ("1,05\n2,5\n", ":1: '1,05' is either", {"delimiter": ","}, [[1, 5], [2, 5]]),
        ("t,10\n1,2.5\n3,4\n", ":1: .*'t'.*--header", {"flags": HEADER}, [[1, 2.5], [3, 4]]),
        (",0,1\n0,5,6\n", ":1: .*--no-header", {"flags": NO_HEADER}, [[NAN, 0, 1], [0, 5, 6]]),
        ("2\n1 2\n3 4\n", ":1: .*--skip-lines 1", {"skip_lines": 1}, [[1, 2], [3, 4]]),
        ("a,b\n1,5,2,5\n", ":1: the header has 2 names", {"skip_lines": 1}, [[1, 5, 2, 5]]),
        ("y\nabout 8\n1\n", ":2: .*may be a header", {"skip_lines": 2}, [1]),
        ("a,b\n-,-\n1,2\n", ":2: .*--missing.*--skip-units 1", {"skip_units": 1}, [[1, 2]]),
        ("T\na,b\n-,-\n1,2\n", ":3: .*--skip-lines 1 --skip-units 1$", SKIP_TWO, [[1, 2]]),
        ("t v\n***** *****\n3 4\n", ":2: .*--missing", {"missing": "*****"}, [[NAN, NAN], [3, 4]]),
        ("y\nND\n1\n", ":2: .*'ND'.*--missing", {"missing": "ND"}, [NAN, 1]),
        (
            "1.0-2.0\n3.0-4.0\n5 6\n7 8\n",
            ":1: .*--skip-lines 2$",
            {"skip_lines": 2},
            [[5, 6], [7, 8]],
        ),
        ("(1+2j) 3\n", ":1: .*--table-dtype complex128", {"dtype": "complex64"}, [[1 + 2j, 3]]),
        (
            SCOPE,
            ":1: the header has 4 .*--skip-units 1$",
            {"skip_units": 1, "part": "CH1"},
            [1.5, 2.5],
        ),
        ("y\n?\n1\n", ":2: column 'y' holds '?", {"missing": "?"}, [NAN, 1]),
        (
            "1,2\n3,4\n\nSource: lab\nv2\n",
            ":4: .*--skip-footer 2",
            {"skip_footer": 2},
            [[1, 2], [3, 4]],
        ),
        ("a,b\n1,2\n3,4\nSum,6\n", ":4: .*--skip-footer 1", {"skip_footer": 1}, [[1, 2], [3, 4]]),
        ("a,b\n1,2\n3,?\n", ":3: column 'b' .*--missing", {"missing": "?"}, [[1, 2], [3, NAN]]),
    ],
)
def test_a_doubt_is_refused_and_an_option_settles_it(read, text, words, options, expected):
    with pytest.raises(QuernError, match="t.csv" + words):
        read(text)
    np.testing.assert_array_equal(read(text, **options), expected)


@pytest.mark.parametrize(
    "text, options, words",
    [
        ("open,x\n1,2\nn/a?,3\n", {}, ":3: column 'open' holds 'n/a?', which is not a number"),
        ("a,b\n#DIV/0!,1\n2,3\n", {}, ":2: column 'a' holds '#DIV/0!'"),
        ("y\n#DIV/0!\n2\n", {}, ":2: '#DIV/0!'"),
        ("1.2.3\n4\n5\n", {}, ":1: '1.2.3'"),
        ("a,b\nabout 1,2\n3,4\n", {}, ":2: column 'a' holds 'about 1'"),
        ("a,b\n1,2\n0x10,\x1b[2J\n", {"part": "b"}, "holds '?[2J'"),
        ("who,n\nAl,1\n", {}, ":2: column 'who' holds 'Al', which is not a number; choose"),
        ('a,b\n"x\ny",2\nz,3\nw\n', {"part": "b"}, ":5: this row has 1 cell,"),
        ("a,b\n1,2\n1,2\n3,4,5\n", {}, ":4: this row has 3 cells"),
        ("a,b\n1,2\n3\n", {}, ":3: this row has 1 cell"),
        ("", {"part": "a"}, "no rows of numbers"),
        ("a,b,c\n1,2\n3,4,5\n6,7,8\n", {}, ":2: this row has 2 cells"),
        ("a;b\n1.5;2\n3;4,5\n", {}, ":3: column 'b' holds '4,5', but '1.5' on line 2"),
        ('a,b\n1,2\n3,"4\n5,6\n', {}, ":3: a quote is opened"),
        ("id,n\n#7,1\nb,2\n", {"part": "n"}, ":2: '#7' may start a comment or a row"),
        ("who,n\nAl,-\nBo,2\n", {"part": "n"}, ":2: column 'n' holds '-'"),
        ("who,n\nAl,\u2013\nBo,2\n", {"part": "n"}, ":2: column 'n' holds '\u2013'"),
        ("day,n\n2021-02-03,late\n2021-02-04,2\n", {"part": "n"}, ":2: column 'n' holds 'late'"),
        ("who,n\nA,low\nB,low\nC,low\nD,2\n", {"part": "n"}, ":2: column 'n' holds 'low'"),
        ("who,n\nA,low\nB,2\n", {"part": "n"}, ":2: 'A,low' may be a row of data"),
        ("who,n\nA,low\nB,2\n", {"part": "1"}, ":2: 'A,low' may be a row of data"),
        ("a,b\nlow,low\nlow,low\n1,2\n", {}, ":3: 'low,low' may be a row of data"),
        ("t,v\n0,low\nlate,low\n1,2\n2,3\n", {}, ":2: '0,low' may be a row of data"),
        ("t v\n1.0******\n3 4\n5 6\n", {}, ":2: '1.0******' may be a row of data"),
        ("**********\n3 4\n5 6\n", {}, ":1: '**********' may be a row of data"),
        ("***** *****\n3 4\n5 6\n", {}, ":1: column 0 holds '*****'"),
        ("a,b\n1;2\n3.5,4\n5.5,6\n", {}, ":2: '1;2' may be a row of data"),
        ("1\n1.#INFO\n", {}, ":2: column 0 holds '1.#INFO'"),
        ("1\n(2)\n", {"dtype": "complex64"}, ":2: column 0 holds '(2)'"),
        ("1+1e39j\n", {"dtype": "complex64"}, "complex64 cannot hold"),
        ("1\n", {"encoding": "none"}, "there is no encoding 'none'"),
        ("1\n", {"skip_units": 1, "flags": NO_HEADER}, "excludes --no-header"),
        ("1\n2\n", {"skip_footer": 2**63 - 1}, "no rows of numbers"),
        ("1\n2\n", {"skip_footer": -1}, "cannot be -1"),
        ("a,b\n1,2\n", {"part": "c"}, "no column 'c'; line 1 names 'a', 'b'"),
        ("1,2\n", {"part": "2x"}, "from 0 to 1"),
        ("a,a\n1,2\n", {"part": "a"}, "several columns"),
        ("", {}, "no rows of numbers"),
        ("who\nAl\nBo\n", {"part": "n"}, "no rows of numbers"),
        (
            "a,b\n<1,<1\n2,3\n",
            {},
            ":2: '<1,<1' may be a row of data",
        ),
        ("a,b\n", {}, "no rows of numbers"),
        (b"PK\3\4\0\0\1\2\3\4\5\6\7\x08\x09", {}, "workbook"),
        ("1\n1.5\n", {"dtype": "int32"}, ":2: column 0 holds '1.5', which int32 cannot hold"),
        ("256\n", {"dtype": "uint8"}, "uint8 cannot hold"),
        ("1e39\n", {"dtype": "float32"}, "float32 cannot hold"),
        ("1\n", {"delimiter": "5"}, "the delimiter is"),
    ],
)
def test_refusals_name_the_line_and_the_cause(read, text, options, words):
    with pytest.raises(QuernError, match=re.escape(words)):
        read(text, **options)


@pytest.mark.parametrize(
    "text, expected",
    [
        ("# note\nx,y\n\n1,2\n#3,4\n5,6\n,\n", []),
        ("Run 7\nx,y\nm,kg\n1,2\n", ["line 1, 'Run 7'", "line 3, 'm,kg'"]),
        ("A\nB\nC\n\nx,y\n1,2\n", ["lines 1 to 3, starting with 'A'"]),
        ("x,y\n1,2\n,\n\n3,4\n", ["line 3, ','"]),
        ("x\n1\n\n3\n\n", ["line 3, ''"]),
        ("1\n\n" * 8, [*(f"line {2 * i}, ''" for i in range(1, 6)), "2 more lines"]),
    ],
)
def test_lines_that_are_passed_over_are_named(read, tmp_path, text, expected):
    read(text, notices=(heard := []))
    assert heard == [f"{tmp_path / 't.csv'}: passed over {words}" for words in expected]


def test_a_first_row_that_may_be_years_is_named(read):
    assert len(read("2019,2020\n1.5,2.0\n", notices=(heard := []))) == 2
    read("0,0\n1.5,2.0\n", notices=heard)
    read("2019,2020\n1500,2.0\n", notices=heard)
    assert len(heard) == 1 and "read line 1 as data; if it names" in heard[0]


def test_a_guessed_encoding_is_named(read):
    read("é\n1\n".encode("cp1252"), notices=(heard := []))
    assert len(heard) == 1 and "read as Windows-1252" in heard[0]


def test_complex_numbers_are_read_as_numpy_reads_them(q, read, wide, tmp_path):
    values = np.random.default_rng(8).normal(size=(40, 6)).view(complex) * [1e-9, 1, 1e9]
    values[0] = complex(NAN, -math.inf), 0, -1j
    for delimiter in " ", ",":
        np.savetxt(tmp_path / "t.txt", values, delimiter=delimiter)
        assert_bits(load(q, tmp_path / "t.txt", complex), values)
    assert read("z\n2j\n1+-2j\n3\n1e+1-2e-1i\n", dtype=complex).tolist() == [
        2j,
        1 - 2j,
        3,
        10 - 0.2j,
    ]
    assert read("a;b\n1,5+2j;3\n", dtype=complex).tolist() == [[1.5 + 2j, 3]]


def test_a_row_of_totals_is_not_taken_for_data_in_silence(read):
    text = "day,who,n\n2021-02-03,Al,1\n2021-02-04,Bo,2\n,TOTAL:,3\n\nSource: lab\n"
    with pytest.raises(QuernError, match=r":4: the last row, 'TOTAL:'.*--skip-footer 2 or"):
        read(text, part="n", skip_footer=1)
    assert read(text, part="n", skip_footer=2).tolist() == [1, 2]
    assert read(text, part="n", skip_footer=1, flags=NO_FOOTER).tolist() == [1, 2, 3]


def test_numbers_round_as_python_rounds_them(read, wide):
    rng = np.random.default_rng(8)
    words = ["9007199254740993", "1e23", "2.2250738585072011e-308", "5e-324", "1e999", "-0.0"]
    words += ["0." + "0" * 400 + "1e401", "18446744073709551616", "1.00000000000000011102230246252"]
    for _ in range(20_000):
        digits = "".join(map(str, rng.integers(0, 10, rng.integers(1, 23))))
        point = rng.integers(len(digits) + 1)
        words.append(f"{digits[:point]}.{digits[point:]}e{rng.integers(-30, 30)}")
    # Halfway between two doubles, and beside that.
    words += [f"{(2**53 + 2 * i + 1) * 125 + d}e-3" for i in range(200) for d in (-1, 0, 1)]
    assert_bits(read("\n".join(words)), [float(word) for word in words])


def test_whole_numbers_are_exact(read, wide):
    assert read(f"{-(2**63)}\n{2**63 - 1}\n1.2e1\n", dtype="int64").tolist() == [
        -(2**63),
        2**63 - 1,
        12,
    ]
    assert read(f"{2**64 - 1}\n", dtype="uint64").tolist() == [2**64 - 1]
    for text in f"{2**63}", f"{-(2**63) - 1}", f"{2**64}":
        with pytest.raises(QuernError, match="int64 cannot hold"):
            read(text, dtype="int64")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64", "uint64", "int8"])
@pytest.mark.parametrize("name, delimiter", [("t.csv", ","), ("t.TSV", "\t"), ("t.txt", " ")])
def test_written_values_read_back_to_the_same_bits(q, wide, tmp_path, dtype, name, delimiter):
    values = np.frombuffer(np.random.default_rng(8).bytes(24_000), dtype).copy()
    if values.dtype.kind == "f":
        values[np.isnan(values)] = np.nan
        values[:5] = -0.0, np.inf, -np.inf, 0.1, 7.038531e-26
    values = values.reshape(-1, 3)
    q.save(values, tmp_path / name)
    assert_bits(load(q, tmp_path / name, dtype), values)
    assert_bits(np.loadtxt(tmp_path / name, dtype, delimiter=delimiter), values)


@pytest.mark.parametrize("delimiter", [None, ",", ";", "\t", " "])
@pytest.mark.parametrize("decimal", [".", ","])
def test_what_is_written_leaves_no_doubt(q, tmp_path, delimiter, decimal):
    for values in [[1.125, 2.375]], [1.125, 2.5], [[1.5, 2], [3, 4]]:
        values = np.float32(values)
        save(q, tmp_path / "t.csv", [values], delimiter=delimiter, decimal=decimal)
        assert_bits(load(q, tmp_path / "t.csv", "float32"), values)


def test_named_columns_are_written(q, tmp_path):
    path, names = tmp_path / "t.csv", ["n", 'size, in "m"']
    save(q, path, [np.int32([1, 2]), np.float32([0.1, 3])], names)
    assert path.read_text() == 'n,"size, in ""m"""\n1,0.1\n2,3.0\n'
    assert parts(q, path) == names
    for arrays, words in (
        ([np.ones((1, 1, 1), "f4")], "rows and columns"),
        ([np.ones(1, "c8")], "complex"),
        ([np.ones(1, "f4"), np.ones(2, "f4")], "one length"),
    ):
        with pytest.raises(QuernError, match=words):
            save(q, path, arrays)
    assert parts(q, path) == names and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "options", [{}, {"delimiter": " "}, {"decimal": ","}, {"delimiter": ",", "decimal": ","}]
)
@pytest.mark.parametrize(
    "names",
    [
        "2019|2020",
        "2019",
        "t|10",
        "nan|inf",
        "true",
        "NA|None",
        "-",
        "ND",
        "1st|5 kg",
        "1,5|2",
        "#1|#2",
        "2j",
    ],
)
def test_any_names_read_back_as_names(q, tmp_path, names, options):
    path, names = tmp_path / "t.csv", names.split("|")
    columns = [np.float32([1.5, 2]) + i for i in range(len(names))]
    save(q, path, columns, names, **options)
    assert parts(q, path) == names
    assert_bits(load(q, path, "float32"), np.squeeze(np.transpose(columns)))
    assert_bits(load(q, path, "float32", part=names[-1]), columns[-1])


def test_names_that_would_read_back_as_data_are_refused(q, tmp_path):
    with pytest.raises(QuernError, match="read back as a row of numbers"):
        save(q, tmp_path / "t.csv", [np.float32([1])], ["1,5"])


def test_a_table_longer_than_a_block(q, tmp_path):
    values = np.arange(300_006, dtype="i4").reshape(-1, 3)
    q.save(values, tmp_path / "t.txt")
    assert_bits(load(q, tmp_path / "t.txt", "int32"), values)


def test_the_command_takes_the_flags(tmp_path):
    path, out = tmp_path / "a: b.csv", tmp_path / "out.csv"
    path.write_text("Totals\n1\t2\n1,250\t-\nThe end\n")
    assert quern("eval", "t", f"t={path}").returncode == 1
    assert quern("eval", "t", f"t={path}", "--decimal", "x").returncode == 2
    flags = "--skip-lines 1 --header --delimiter tab --decimal , --missing - --table-dtype float32"
    flags += " --skip-footer 1 --no-footer"
    done = quern("eval", "t", f"t={path}", *flags.split(), "-o", out, "--output-decimal", ",")
    assert (done.returncode, out.read_text()) == (0, "1,25;nan\n")


def test_the_command_says_what_it_passed_over(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\nm,kg\n1,2\n")
    words = "eval", "t", f"t={tmp_path}/t.csv:y", "--table-dtype", "int32"
    done = quern(*words)
    assert done.stdout == "[2]\n"
    assert done.stderr == f"quern: {tmp_path}/t.csv: passed over line 2, 'm,kg'\n"
    assert quern(*words, "--skip-units", 1, "--encoding", "ASCII").stderr == ""


def test_sample_files(q, wide, shared):
    files = json.loads((shared / "data/expected.json").read_text())["files"]
    tables = {name: facts for name, facts in files.items() if name.startswith("csv/")}
    assert tables
    for name, facts in tables.items():
        found = q.load(shared / "data" / name)
        assert found.ndim == (1 if len(facts["columns"]) == 1 else 2)
        assert_facts(found.reshape(len(found), -1), facts)
        assert parts(q, shared / "data" / name) == facts["columns"]
