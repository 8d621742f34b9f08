"""Tables as people have them, and which of their columns names the photos."""

import openpyxl
import pytest
from helpers import build, labels_of, numbered, tree, values_of, write

from my_datasets import DataError


@pytest.mark.parametrize(
    "text",
    [
        ",id,label\n0,2,b\n1,0,a\n2,1,c\n",
        "Unnamed: 0,id,label\n0,2,b\n1,0,a\n2,1,c\n",
        '"","id","label"\n"1",2,"b"\n"2",0,"a"\n"3",1,"c"\n',
        '"id","label"\n"1",2,"b"\n"2",0,"a"\n"3",1,"c"\n'.replace(",", "\t"),
        "No.;picture;label\n1;2;b\n2;0;a\n3;1;c\n",
    ],
)
def test_row_numbers_never_win_over_an_id(text):
    numbered(3)
    assert labels_of(build("x", "in", labels=write("t.csv", text))) == {"0.jpg": "a", "1.jpg": "c", "2.jpg": "b"}


def test_two_columns_that_could_be_the_id_stop_the_build():
    numbered(3)
    write("t.csv", "left,right,label\n2,1,a\n0,2,b\n1,0,c\n")
    with pytest.raises(DataError, match=r"'left' or 'right'.*--id-column"):
        build("x", "in", labels="t.csv")
    assert labels_of(build("x", "in", labels="t.csv", id_column="right"))["0.jpg"] == "c"


def test_namesakes_are_told_apart_by_their_folders():
    tree("in", *(f"patient{number}/view.jpg" for number in range(3)))
    write("t.csv", "path,label\n" + "".join(f"data\\patient{number}\\view.jpg,{2 - number}\n" for number in range(3)))
    assert values_of(build("x", "in", labels="t.csv")) == [2, 1, 0]


@pytest.mark.parametrize(
    "text",
    [
        "day one/0.jpg 1\nday one/1.jpg 0\n",
        "day one/0.jpg,1\nday one/1.jpg,0\n",
        "day one/0.jpg\t1\r\nday one/1.jpg\t0\r\n",
        "2\nSmiling\n0.jpg  1\n1.jpg  0\n",
    ],
)
def test_a_list_keeps_its_first_line(text):
    numbered(2, "in/day one/{}.jpg")
    assert values_of(build("x", "in", labels=write("list.txt", text))) == [1, 0]


def test_a_count_above_a_header_that_leaves_out_the_file():
    numbered(2)
    write("list.txt", "2\nBald Smiling \n0.jpg -1  1\n1.jpg  1 -1\n")
    assert values_of(build("x", "in", labels="list.txt", label_column="Smiling,Bald")) == [[1, -1], [-1, 1]]


def test_a_workbook():
    tree("in", "007.jpg", "008.jpg")
    workbook = openpyxl.Workbook()
    for row in (["Weights of 2024"], [], ["id", "weight"], [7, 1.234], [8, 2]):
        workbook.active.append(row)
    workbook.active["A4"].number_format = workbook.active["A5"].number_format = "000"
    workbook.save("t.xlsx")
    assert values_of(build("x", "in", labels="t.xlsx")) == pytest.approx([1.234, 2])
    write("t.xlsx", "PK\x03\x04 and no more")
    with pytest.raises(DataError, match=r"t\.xlsx is damaged"):
        build("x", "in", labels="t.xlsx")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id;label\n0;1,5\n1;1.234,5\n", [1.5, 1234.5]),
        ('id,label\n0,"1,234.5"\n1,"2,000"\n', [1234.5, 2000]),
        ("id;label;area\n0;1.234;2,5\n1;657.000;3,25\n", [1234, 657000]),
    ],
)
def test_the_decimal_mark_is_decided_for_the_whole_table(text, expected):
    numbered(2)
    assert values_of(build("x", "in", labels=write("t.csv", text), types={"label": "number"})) == expected


@pytest.mark.parametrize("text", ["id;label\n0;1.234\n1;657.000\n", 'id,label\n0,"1,234"\n1,"657,000"\n'])
def test_a_number_with_two_readings_is_named(text):
    numbered(2)
    with pytest.raises(DataError, match=r"line 2: '1.234' in 'label' can be read in two ways"):
        build("x", "in", labels=write("t.csv", text), types={"label": "number"})
