import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sk_halluc.datasets import load_face_folder, load_sample_portraits

HEADER = "file,right_eye_x,right_eye_y,left_eye_x,left_eye_y"
EYES = "41,83,73,83"  # The canonical eyes, 10 pixels right and 20 down, so that aligning only crops.
FACE = np.s_[20:148, 10:106]


@pytest.fixture
def photo(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (170, 120, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "colour.png")
    return pixels


def test_mixed_folder_gives_one_8_bit_array(tmp_path, photo):
    grey = photo[..., 0]
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    (tmp_path / "landmarks.csv").write_text(f"{HEADER},age\ncolour.png,{EYES},07\ndeep.png,{EYES},31\n")
    faces = load_face_folder(tmp_path)
    assert faces.images.dtype == np.uint8
    np.testing.assert_allclose(
        faces.images, [np.array(Image.fromarray(photo).convert("L"))[FACE], grey[FACE]], atol=1
    )
    assert faces.subjects.tolist() == ["colour.png", "deep.png"]
    assert faces.split.tolist() == ["train", "train"]
    assert faces.age.tolist() == ["07", "31"]
    colour = load_face_folder(tmp_path, color=True).images
    np.testing.assert_array_equal(colour, [photo[FACE], np.dstack([grey] * 3)[FACE]])


def test_table_elsewhere_with_subject_and_split(tmp_path, photo):
    (tmp_path / "other.csv").write_text(f"{HEADER},subject,split\ncolour.png,{EYES},001,Test\n")
    faces = load_face_folder(tmp_path, tmp_path / "other.csv")
    assert (faces.subjects[0], faces.split[0]) == ("001", "test")
    assert faces.filenames[0] == str(tmp_path / "colour.png")
    assert faces.landmarks.tolist() == [[[41, 83], [73, 83]]]


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        (f"{HEADER}\nabsent.png,{EYES}", FileNotFoundError, "Line 2 .*absent.png"),
        (f"{HEADER}\ncolour.png,41,83,130,83", ValueError, "Line 2 .* outside .*120 pixels wide"),
        (f"{HEADER},images\ncolour.png,{EYES},1", ValueError, "Rename .*images"),
    ],
)
def test_table_that_does_not_fit_the_folder(tmp_path, photo, table, error, message):
    (tmp_path / "landmarks.csv").write_text(table)
    with pytest.raises(error, match=message):
        load_face_folder(tmp_path)


def test_sample_portraits_have_pupils_at_the_canonical_eyes():
    for face in load_sample_portraits().images:
        for x in (31, 63):
            assert face[62:65, x - 1 : x + 2].mean() < 0.5 * face[72:80, x - 4 : x + 4].mean()


def test_london():
    home = os.environ.get("SK_HALLUC_DATA")
    if not home or not Path(home, "london").is_dir():
        pytest.skip("needs the London set in SK_HALLUC_DATA")
    faces = load_face_folder(Path(home, "london"))
    assert faces.images.shape == (204, 128, 96)
    assert len(set(faces.subjects)) == 102
    assert set(faces.gender) == {"female", "male"}
    assert len(faces.ethnicity) == 204


def test_missing_table_is_explained(tmp_path):
    with pytest.raises(
        FileNotFoundError, match=r"no landmarks table at .*landmarks\.csv.*right_eye_x.*train"
    ):
        load_face_folder(tmp_path)
