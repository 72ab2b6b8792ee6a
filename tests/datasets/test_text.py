import string
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from scipy import ndimage

from sk_halluc.datasets import make_text_pages


def test_pages_are_seeded_and_black_on_white():
    pages = make_text_pages(2, shape=(60, 90), random_state=0)
    assert (pages.shape, pages.dtype, np.median(pages)) == ((2, 60, 90), np.uint8, 255)
    assert pages.min() < 20
    assert (pages[..., -1] == 255).all() and (pages[:, -1] == 255).all()
    np.testing.assert_array_equal(pages, make_text_pages(2, shape=(60, 90), random_state=0))
    assert (pages[0] != pages[1]).any()
    assert (pages != make_text_pages(2, shape=(60, 90), random_state=1)).any()


def test_default_text_covers_printable_ascii():
    _, texts = make_text_pages(8, random_state=0, return_text=True)
    assert set("".join(texts)) == set(string.ascii_letters + string.digits + string.punctuation + " \n")


def test_returned_text_is_what_is_drawn():
    pages, texts = make_text_pages(
        3, shape=(100, 120), font_size=24, text="o oo " + "o" * 20, return_text=True
    )
    assert [ndimage.label(page < 128)[1] for page in pages] == [text.count("o") for text in texts]


def test_text_flows_across_pages_and_repeats():
    _, texts = make_text_pages(4, shape=(30, 72), text="first\nsecond  third", return_text=True)
    assert texts == ["first", "second", "third", "first"]


def test_font_file_is_used():
    bold = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans-Bold.ttf")
    assert make_text_pages(font=bold, text="ink").mean() < make_text_pages(text="ink").mean() - 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_pages": 0}, "n_pages == 0"),
        ({"n_pages": 10**6}, "limit"),
        ({"shape": (10, 100)}, "too small"),
        ({"shape": 100}, "height, width"),
        ({"text": " \n"}, "one word"),
        ({"font": __file__}, "not a TrueType"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_text_pages(**arguments)
