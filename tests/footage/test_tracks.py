import numpy as np
import pytest
from PIL import Image, ImageFilter
from skimage import data

from sk_halluc import Track, find_tracks
from sk_halluc.footage import _tracks_scan
from sk_halluc.footage._boxes import Box
from sk_halluc.footage._tracks import link
from sk_halluc.footage._tracks_scan import Look, Sighting
from sk_halluc.io.video import Clip
from tests.clips import write_clip

ROOM = Image.fromarray(data.coffee()).resize((400, 240))
VISITOR = Image.fromarray(data.astronaut()[:256, 96:352]).reduce(4)
NOSE = np.array([32, 31])


def room_with(*corners, visitor=VISITOR):
    room = ROOM.copy()
    for corner in corners:
        room.paste(visitor, corner)
    return np.asarray(room)


def clip_of(tmp_path, frames, **options):
    return write_clip(tmp_path / "door.mp4", frames, crf="18", preset="ultrafast", **options)


def centre(box):
    return np.array([box.x + box.width / 2, box.y + box.height / 2])


def looks(*boxes_in_each, confidence=0.999, interval=0.25):
    return [
        Look(6 * i, interval * i, [Sighting(Box(*box), confidence, 1) for box in boxes])
        for i, boxes in enumerate(boxes_in_each)
    ]


def test_a_visit_of_one_second_is_found(tmp_path):
    empty, visited = room_with(), room_with((50, 80))
    (track,) = find_tracks(clip_of(tmp_path, [visited if 103 <= i < 128 else empty for i in range(200)]))
    assert 103 <= track.frames[0] < 110 and 121 <= track.frames[-1] < 128
    assert track.times == pytest.approx(track.frames / 25)
    assert centre(track.box) == pytest.approx(np.add(NOSE, (50, 80)), abs=4)


def test_a_face_that_sits_still_stays_one_track_and_is_not_searched_again(tmp_path, monkeypatch):
    searched, locate = [], _tracks_scan.locate_faces
    monkeypatch.setattr(_tracks_scan, "locate_faces", lambda *args: searched.append(1) or locate(*args))
    (track,) = find_tracks(clip_of(tmp_path, [room_with((50, 80))] * 100, g="200"))
    assert (track.frames[0], track.frames[-1]) == (0, 99)
    assert len(searched) == 1
    assert 40 < track.best < 60


def test_a_walker_is_followed_while_another_sits(tmp_path):
    frames = [room_with((300, 10), *([(4 * (i - 10), 150)] if i >= 10 else [])) for i in range(80)]
    sitter, walker = find_tracks(Clip(clip_of(tmp_path, frames)))
    assert centre(sitter.box_at(79)) == pytest.approx(np.add(NOSE, (300, 10)), abs=4)
    for i in range(20, 80):
        assert centre(walker.box_at(i)) == pytest.approx(np.add(NOSE, (4 * (i - 10), 150)), abs=4)


def test_the_best_frame_is_a_sharp_one(tmp_path):
    sharp, soft = (room_with((50, 80), visitor=VISITOR.filter(ImageFilter.GaussianBlur(r))) for r in (0, 1))
    (track,) = find_tracks(clip_of(tmp_path, [sharp if 50 <= i < 65 else soft for i in range(75)]))
    assert 50 <= track.best < 65


def test_a_range_keeps_the_numbers_of_the_clip(tmp_path, capsys):
    path = clip_of(tmp_path, [room_with((50, 80))] * 40)
    (track,) = find_tracks(path, 10, 30, progress=True)
    assert (track.frames[0], track.frames[-1]) == (10, 29)
    assert "Finding faces" in capsys.readouterr().err
    assert list(find_tracks(path, 39)[0].frames) == [39]
    with pytest.raises(ValueError, match="frames 0 to 39"):
        find_tracks(path, 40)


def test_an_empty_room_has_no_tracks(tmp_path):
    assert find_tracks(clip_of(tmp_path, [np.roll(room_with(), 3 * i, 1) for i in range(20)])) == []


def test_people_who_pass_each_other_keep_their_tracks():
    first, second = link(looks(*([(20 * i, 50, 20, 20), (150 - 20 * i, 52, 20, 20)] for i in range(8))))
    assert [box.x for box in first.boxes] == list(range(0, 160, 20))
    assert [box.x for box in second.boxes] == list(range(150, 0, -20))


@pytest.mark.parametrize(("missed", "n_tracks"), [(3, 1), (5, 2)])
def test_a_track_outlasts_a_short_gap_only(missed, n_tracks):
    seen = [[(10, 10, 20, 20)]] * 3
    assert len(link(looks(*seen, *[[]] * missed, *seen))) == n_tracks


def test_a_time_lapse_is_linked():
    assert len(link(looks(*[[(10, 10, 20, 20)]] * 4, interval=5))) == 1


def test_doubtful_sightings_make_no_track():
    assert link(looks(*[[(10, 10, 20, 20)]] * 8, confidence=0.6)) == []
    assert link(looks([], [(10, 10, 20, 20)], [], confidence=0.9)) == []


def test_boxes_are_interpolated_and_held_at_the_ends():
    track = Track(
        np.array([10, 20]), np.array([0.4, 0.8]), [Box(0, 0, 10, 10), Box(20, 10, 20, 20)], np.ones(2), 20
    )
    assert [track.box_at(i) for i in (0, 12, 99)] == [(0, 0, 10, 10), (4, 2, 12, 12), (20, 10, 20, 20)]
    assert track.box == (20, 10, 20, 20)


def test_regions_hold_every_change_and_cut_no_known_face():
    rng = np.random.default_rng(0)
    for _ in range(30):
        changed = rng.random((180, 320)) < 1.5e-4
        known = [Box(*map(int, rng.integers(0, 900, 2)), 90, 90) for _ in range(4)]
        cover = np.zeros((1080, 1920), int)
        for region in _tracks_scan._regions_to_search(changed, known, cover.shape):
            cover[region.pixels] += 1
        assert cover.max() <= 1 and cover[changed.repeat(6, 0).repeat(6, 1)].all()
        assert all(np.ptp(cover[box.pixels]) == 0 for box in known)
