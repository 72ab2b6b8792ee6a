import unicodedata

import pytest

from sk_halluc.io.landmarks import read_landmarks

HEADER = "file,subject,right_eye_x,right_eye_y,left_eye_x,left_eye_y\n"
CLEAN = HEADER + "Zoë 1.jpg,007,10.5,20,1030.25,21\nsub/b.png,NA,11,22.75,33,24\n"


def read(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_landmarks(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("10.5", "１０．５"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r").encode("mac-roman"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        unicodedata.normalize("NFD", CLEAN),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("\n", ",,\n") + ",,,,,,,\n\n",
        CLEAN.replace("right_eye_x", "Right Eye X"),
        CLEAN.replace("1030.25", '"1,030.25"'),
        "My faces,,,\n\n" + CLEAN,
        "sep=;\n"
        + HEADER.replace(",", ";")
        + "Zoë 1.jpg;007;10,5;20;1.030,25;21\nsub/b.png;NA;11;22,75;33;24",
    ],
)
def test_spreadsheet_forms_read_as_the_clean_one(tmp_path, content):
    table = read(tmp_path, content)
    assert table.files == ["Zoë 1.jpg", "sub/b.png"]
    assert table.landmarks.tolist() == [[[10.5, 20], [1030.25, 21]], [[11, 22.75], [33, 24]]]
    assert table.columns == {"subject": ["007", "NA"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "name", ["Ñuño", "ÉÉÉ éèê", "O’Neil", "Šárka", "Ærø Ål", "×½°", "Müßig", "é", "Åsa–2 €"]
)
def test_names_survive_every_encoding(tmp_path, name, encoding):
    for count in (1, 200):
        content = HEADER + f"{name}.jpg,{name},10,20,30,21\n" * count
        assert read(tmp_path, content.encode(encoding)).files == [f"{name}.jpg"] * count


@pytest.mark.parametrize("on_disk", ["NFC", "NFD"])
@pytest.mark.parametrize("in_table", ["NFC", "NFD"])
def test_names_match_whether_accents_are_composed_or_not(tmp_path, on_disk, in_table):
    photo = tmp_path / unicodedata.normalize(on_disk, "été/Zoë.jpg")
    photo.parent.mkdir()
    photo.touch()
    table = read(tmp_path, unicodedata.normalize(in_table, HEADER + "été/Zoë.jpg,Zoë,10,20,30,21"))
    assert table.paths(tmp_path)[0].samefile(photo)
    assert table.columns == {"subject": ["Zoë"]}


def test_nose_in_any_column_order_allows_an_inverted_face(tmp_path):
    table = read(tmp_path, "nose_y,nose_x," + HEADER + "5,20,a.jpg,s,30,15,10,15")
    assert table.landmarks.tolist() == [[[30, 15], [10, 15], [20, 5]]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("22.75", "nan"), "line 3, right_eye_y: 'nan' is not a number"),
        (CLEAN.replace("22.75", ""), "line 3 has no value for right_eye_y"),
        (CLEAN.replace("22.75", "22,75"), "line 3 has more cells"),
        (CLEAN.replace("22.75", '"22,75"'), "line 3, right_eye_y: '22,75' has another decimal mark"),
        ((HEADER + "a.jpg,s,900,20,1.030,21").replace(",", ";"), "line 2, left_eye_x: '1.030' may be"),
        (CLEAN.replace("11,", "55,"), "line 3.*swapped"),
        (CLEAN.replace("left_eye_y", "y"), r"column\(s\) left_eye_y"),
        (CLEAN.replace("subject", "file"), "repeats the column"),
        (CLEAN.replace("subject", "nose_x"), "no value for nose_y"),
        (CLEAN.replace("007", '"007'), "quotation mark"),
        (HEADER, "no rows"),
    ],
)
def test_error_names_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=rf"table\.csv: .*{message}"):
        read(tmp_path, content)
