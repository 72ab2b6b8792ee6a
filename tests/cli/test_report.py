import base64
import hashlib
import io
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from PIL import Image


class Page(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.text, self.tags, self.images = "", set(), {}
        self.feed(Path(name).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            kind, data = dict(attributes)["src"].split(",")
            assert kind == "data:image/png;base64"
            self.images[dict(attributes)["alt"]] = np.asarray(Image.open(io.BytesIO(base64.b64decode(data))))

    def handle_data(self, data):
        self.text += data


def reject(constant):
    raise AssertionError(f"{constant} is not JSON")


def test_report_and_json_give_the_same_evidence(cli, small, tmp_path):
    first, clear = tmp_path / "a &amp; {{ b }}.png", tmp_path / "clear.png"
    Image.fromarray(small).save(first)
    Image.new("RGBA", (40, 48)).save(clear)
    run = cli(
        "enhance",
        first,
        clear,
        "-o",
        tmp_path / "out.png",
        "--box 6,8,28,30 --scale 3 --report r.html --json",
    )
    facts, page = json.loads(run.out, parse_constant=reject), Page("r.html")

    (job,) = facts["jobs"]
    (result,) = job["results"]
    assert facts["settings"] == {"box": [6, 8, 28, 30], "scale": 3}
    assert [(frame["used"], frame["residual"] is None) for frame in result["frames"]] == [
        (True, False),
        (False, True),
    ]
    for file, path in ((job["files"][0], first), (result["output"], Path("out.png"))):
        assert file == {"name": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
        assert file["name"] in page.text and file["sha256"] in page.text
    assert "does not establish identity" in facts["notice"] and facts["notice"] in page.text
    assert tmp_path.name not in run.out + page.text
    assert not page.tags & {"script", "link", "a", "iframe"}

    np.testing.assert_array_equal(page.images["Input, 28×30 pixels"], small[8:38, 6:34])
    np.testing.assert_array_equal(page.images["Result, ×3"], Image.open("out.png"))
    assert (page.images["Alternative 1"] != page.images["Alternative 2"]).any()
    assert {"Cubic", "Uncertainty:", "Frame"} <= {caption.split()[0] for caption in page.images}


def test_report_shows_nothing_that_transparency_hides(cli, small):
    for name, hidden in (("a", 0), ("b", 200)):
        cutout = np.dstack([small, np.full((48, 40), 255, np.uint8)])
        cutout[:12] = hidden, hidden, hidden, 0
        Image.fromarray(cutout).save(f"{name}.png")
        cli(f"enhance {name}.png -o {name}.tif --report {name}.html --box 6,8,28,30 --scale 2")
    np.testing.assert_equal(Page("a.html").images, Page("b.html").images)
    assert not Page("a.html").images["Result, ×2"][:7, :, 3].any()


def test_report_brightens_a_dark_result_and_explains_the_frames(cli, small):
    for name, pixels in (("a", small // 8), ("same", small // 8), ("other", small[::-1] // 8)):
        Image.fromarray(pixels).save(f"{name}.png")
    run = cli("enhance a.png same.png other.png -o out.png --report r.html --json --box 6,8,28,30")
    page, frames = Page("r.html"), json.loads(run.out)["jobs"][0]["results"][0]["frames"]
    assert page.images["Result, brightened"].mean() > 4 * np.mean(Image.open("out.png"))
    np.testing.assert_array_equal(page.images["The whole frame"], small // 8)
    assert '<rect x="6" y="8" width="28" height="30"/>' in Path("r.html").read_text("utf-8")
    assert [frame["used"] for frame in frames] == [True, False, False]
    assert frames[1]["note"] == "It repeats frame 0." and frames[1]["note"] in page.text
    assert frames[2]["note"] and frames[2]["note"] in page.text
