"""CSV as spreadsheets save it, and as we write it."""

import csv
import io
import random

import pytest

from crowdtool.errors import InputError
from crowdtool.io.tables import as_text, csv_bytes, numbers, read_table


@pytest.fixture
def read(tmp_path):
    def rows(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        table = read_table(tmp_path / "t.csv", "table", ("name", "x"))
        return [(row["name"], *numbers(where, row, "x")) for where, row in table]

    return rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Café", "Straße 5 €", "Åsa’s ½ m²", "ñ"])
@pytest.mark.parametrize("start, separator", [("", ","), ("", "\t"), ("sep=;\r\n", ";")])
def test_each_way_that_excel_saves(read, encoding, name, start, separator):
    text = f"{start}Name{separator}X\r\n{name}{separator}1.5\r\n"
    assert read(text, encoding) == [(name, 1.5)]


def test_utf8_is_never_taken_for_another_encoding(read):
    rng = random.Random(0)
    for _ in range(200):
        name = "".join(rng.choices("aé²°Жő東😀€§", k=rng.randint(1, 8)))
        assert read(f"name,x\n{name},1") == [(name, 1)]


def test_a_quoted_cell_may_hold_line_breaks(read):
    text = 'A 5" title\nname,x\n"north\r\ngate",1\nwest\u2028gate,2\n'
    assert read(text) == [("north\ngate", 1), ("west\u2028gate", 2)]
    with pytest.raises(InputError, match="line 6: expected a number in the column x"):
        read(text + "c,?")


@pytest.mark.parametrize(
    "cells, first",
    [
        (["1,130", "2,5"], 1.13),
        (["1.130", "2.5"], 1.13),
        (["1.130", "2.500"], 1.13),
        (["0,130"], 0.13),
        (["1,130.5"], 1130.5),
        (["-1.130,5"], -1130.5),
        (["1\u202f130,5"], 1130.5),
        (["1'130"], 1130),
        (["1,130,000"], 1130000),
        (["1,130", "2.5"], None),
        (["603,636", "2,000"], 603.636),
        (["1,130", "40"], 1.13),
        (["1,130", "2,000,000"], None),
        (["1,130", "2,5", "2.5"], None),
        (["1.130", "2,5"], None),
        (["1.130", "40"], None),
    ],
)
def test_the_file_decides_between_decimals_and_thousands(read, cells, first):
    text = "name;x\n" + "".join(f"a;{cell}\n" for cell in cells)
    if first is None:
        with pytest.raises(InputError, match=f"line 2: '{cells[0]}' .* could be 1130 or 1.13"):
            read(text)
    else:
        assert read(text)[0] == ("a", first)


@pytest.mark.parametrize("separator", [",", "\t"])
def test_only_semicolons_speak_for_a_decimal_comma(read, separator):
    with pytest.raises(InputError, match=r"could be 603636 or 603\.636"):
        read(f'name{separator}x\na{separator}"603,636"')


@pytest.mark.parametrize(
    "text, cause",
    [
        ('x,name\n1,"a\n2,b\n3,c', "line 2: .* quotation marks"),
        ('x,name\n1,"a\n2,"b"\n', "line 2: .* quotation marks"),
        ("name,x,\na,1,5", "more cells"),
        ("name,x,z,Z\na,1,2,3", "z more than once"),
        ("", "header row"),
    ],
)
def test_no_row_or_cell_is_lost_silently(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_written_text_stays_in_its_cell_and_is_no_formula():
    rng = random.Random(0)
    names = ["".join(rng.choices('a\r\n\t\v\u2028,;" =+-@', k=4)) for _ in range(500)]
    rows = [[as_text(name), "1"] for name in names]
    assert list(csv.reader(io.StringIO(csv_bytes(rows).decode(), newline=""))) == rows
    assert not any(cell[0] in "\t\r" or cell.lstrip().startswith(tuple("=+-@")) for cell, _ in rows)
    assert csv_bytes([["a\r=1", 2]]) == b'"a\r=1",2\n'
