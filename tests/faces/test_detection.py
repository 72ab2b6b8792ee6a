import tracemalloc

import numpy as np
import pytest
from PIL import Image
from skimage import data

from sk_halluc import detect_faces
from sk_halluc.datasets import load_sample_portraits, make_text_pages
from sk_halluc.faces.detection import _detector, _networks, find_faces, inspect_face
from sk_halluc.imaging.real_cameras import through_jpeg

PORTRAITS = load_sample_portraits()
both_people = pytest.mark.parametrize("person", [0, 1])


def portrait(person=0, apart=8):
    """Return a sample portrait with its eyes so many pixels apart, and the eyes."""
    photo, eyes = Image.fromarray(PORTRAITS.photos[person]), PORTRAITS.landmarks[person][:2]
    size = np.rint(np.array(photo.size) * apart / np.linalg.norm(eyes[1] - eyes[0])).astype(int)
    return np.asarray(photo.resize(tuple(size), Image.LANCZOS)), (eyes + 0.5) * size / photo.size - 0.5


def miss(face, eyes):
    return np.linalg.norm(face.landmarks[:2] - eyes, axis=1).mean() / np.linalg.norm(eyes[1] - eyes[0])


def backdrop(size):
    return np.array(Image.fromarray(data.coffee()).resize(size, Image.BICUBIC))


@both_people
@pytest.mark.parametrize("apart", [4.5, 6, 11, 13, 24, 90])
def test_a_face_of_any_size_is_found_once(person, apart):
    frame, eyes = portrait(person, apart)
    (face,) = find_faces(frame)
    assert miss(face, eyes) < 0.12
    assert face.box[2] == face.box[3] == pytest.approx(2.7 * apart, rel=0.2)
    assert face.frontalness > 0.6


@both_people
@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_the_landmarks_turn_with_the_face(person, quarters):
    frame, eyes = portrait(person)
    for _ in range(quarters):
        frame, eyes = np.rot90(frame), np.column_stack([eyes[:, 1], frame.shape[1] - 1 - eyes[:, 0]])
    (face,) = find_faces(frame)
    assert miss(face, eyes) < 0.12
    assert abs(np.exp(1j * face.roll) - (-1j) ** quarters) < 0.25
    assert miss(inspect_face(frame, face.box), eyes) < 0.12


@both_people
def test_dark_grey_compressed_footage(person):
    frame, eyes = portrait(person)
    dark = 0.15 * frame.mean(-1) + np.random.default_rng(0).normal(0, 1, frame.shape[:2])
    (face,) = find_faces(through_jpeg(dark.clip(0).astype(np.uint8)[None], 85)[0])
    assert miss(face, eyes) < 0.15


@pytest.mark.parametrize(
    "change", [lambda x: x / 255, lambda x: x.astype(np.uint16) * 257, np.asfortranarray]
)
def test_the_type_of_the_pixels_makes_no_difference(change):
    frame, _ = portrait()
    (face,), (same,) = find_faces(frame), find_faces(change(frame))
    assert same.landmarks == pytest.approx(face.landmarks, abs=0.01)


@both_people
def test_a_face_that_fills_a_small_frame(person):
    frame, eyes = portrait(person, 9)
    left, top = np.rint(eyes.mean(0) - (11.5, 8)).astype(int)
    (face,) = find_faces(frame[top : top + 24, left : left + 24])
    assert miss(face, eyes - (left, top)) < 0.12


def test_small_faces_in_a_large_frame_and_on_the_seams_of_its_tiles():
    frame, (small, eyes) = backdrop((1920, 1080)), portrait(apart=6)
    places = np.array([[40, 700], [512, 512], [1023, 200], [1860, 1010]])
    for left, top in places - np.rint(eyes.mean(0) + np.array([0, 3])).astype(int):
        frame[top : top + len(small), left : left + small.shape[1]] = small
    centres = [(x + width / 2, y + height / 2) for x, y, width, height in detect_faces(frame)]
    assert np.array(centres) == pytest.approx(places, abs=4)


def test_tiles_propose_what_the_whole_frame_would(monkeypatch):
    pyramid, detector = _detector._pyramid(data.astronaut()[:301, :333]), _detector._built_in()
    poses, logits = detector._propose(pyramid)
    monkeypatch.setattr(_detector, "_TILE", 64)
    tiled_poses, tiled_logits = detector._propose(pyramid)
    assert tiled_logits == pytest.approx(logits, abs=0.01)
    assert tiled_poses == pytest.approx(poses, abs=0.05)


def test_a_crowd_is_found_whole():
    frame, eyes = portrait(apart=6)
    left, top = np.rint(eyes.mean(0) - 14).astype(int)
    assert len(find_faces(np.tile(frame[max(top, 0) :, left:][:32, :28], (10, 12, 1)))) == 120


def test_memory_stays_near_the_size_of_the_frame():
    frame = backdrop((3000, 2000))
    tracemalloc.start()
    find_faces(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * frame.nbytes


@pytest.mark.parametrize("name", ["coffee", "rocket", "page", "text", "brick", "coins", "gravel"])
def test_pictures_without_a_face(name):
    assert find_faces(getattr(data, name)()) == []


@pytest.mark.parametrize(
    "frame", [np.zeros((4, 4)), np.full((5, 900, 3), 255, np.uint8), np.full((40, 40), np.nan)]
)
def test_blank_frames(frame):
    assert detect_faces(frame) == []
    face = inspect_face(frame, (0, 0, 4, 4))
    assert face.confidence < 0.5 and np.isfinite(face.landmarks).all()


@both_people
@pytest.mark.parametrize("apart", [4, 8, 16])
def test_a_rough_box_is_enough(person, apart):
    frame, eyes = portrait(person, apart)
    for across, down, growth in [(0.25, 0, 1), (-0.18, 0.18, 1.25), (0, -0.25, 0.75)]:
        middle = eyes.mean(0) + apart * np.array([2.4 * across, 0.35 + 2.4 * down])
        side = 2.4 * apart * growth
        face = inspect_face(frame, (*(middle - side / 2), side, side))
        assert miss(face, eyes) < 0.1 and face.confidence > 0.9


def test_a_box_of_text_is_no_face():
    page = make_text_pages(1, shape=(64, 192), font_size=14, random_state=0)[0]
    assert max(inspect_face(page, (x, 10, 40, 24)).confidence for x in range(0, 150, 30)) < 0.5


def test_a_view_of_a_ramp_reads_off_its_own_coordinates():
    rows, columns = np.indices((80, 90))
    view = _networks.views(np.dstack([columns, rows]), np.array([[40.3 + 37.6j, 8j]]))[0]
    # The face is on its side, so along a row of the view y grows, and down a column x shrinks.
    assert np.diff(view, axis=1) == pytest.approx(np.broadcast_to([0, 1], (32, 31, 2)), abs=1e-3)
    assert np.diff(view, axis=0) == pytest.approx(np.broadcast_to([-1, 0], (31, 32, 2)), abs=1e-3)
    assert view.mean((0, 1)) == pytest.approx([40.3 + 0.15 * 8, 37.6], abs=1e-3)
