"""``sk-halluc find``, and its page in a real browser. Those tests skip without Playwright and Chromium."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

HOSTILE_NAMES = [
    "<img src=x onerror=alert(1)> &amp; <!--<script> {{ 7 }}.png",
    'it\'s "$(touch hacked)" `touch hacked` ${a}\\ !b; *.png',
    "-o two\r\nlines \u202egnp.png",
    os.fsdecode(b"caf\xe9.png"),
]


def centre(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def test_faces_of_a_picture_are_listed_as_enhance_numbers_them(cli, refused, small):
    Image.fromarray(np.hstack([small, small[:, ::-1]])).save("two.png")
    assert [line[:7] for line in cli("find two.png").out.splitlines()] == ["Face 1:", "Face 2:"]
    found = json.loads(cli("find two.png --json").out)
    assert found["page"] == "two-faces-2.html" and Path("two-faces.html").exists()
    left, right = found["faces"]
    assert centre(left["box"])[0] < 40 < centre(right["box"])[0] and right["time"] is None
    (job,) = json.loads(cli("enhance two.png -o out.png --face 2 --json").out)["jobs"]
    assert job["results"][0]["box"] == right["box"]
    assert "already exists" in refused("find two.png -o two-faces.html")
    assert "it is an input" in refused("find two.png -o two.png --overwrite")


def test_visitors_are_listed_with_their_times(cli, visits):
    first, second = json.loads(cli("find visits.mp4 --json").out)["faces"]
    assert (first["start"], first["end"]) == pytest.approx((0.5, 1.9), abs=0.35)
    assert (second["start"], second["end"]) == pytest.approx((3.0, 4.4), abs=0.35)
    assert centre(first["box"])[0] < 64 < centre(second["box"])[0]
    assert len(json.loads(cli("find visits.mp4 --json --time 2.5-").out)["faces"]) == 1


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        program = shutil.which("chromium") or driver.chromium.executable_path
        if not os.path.exists(program):
            pytest.skip("Chromium is not installed.")
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Open a page that must load nothing else, show no dialog and raise no error."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []

    def open_(name):
        page = context.new_page()
        page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto(Path(name).absolute().as_uri())
        return page

    yield open_
    context.close()
    assert faults == []


def drag(page, shape, start, end):
    shown = page.locator("#frame").bounding_box()
    for (x, y), act in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(
            shown["x"] + x / shape[1] * shown["width"], shown["y"] + y / shape[0] * shown["height"], steps=3
        )
        act()


def copied_arguments(page):
    """Copy the command, and return the arguments that a real shell makes of it."""
    page.click("#copy")
    page.get_by_text("Copied").wait_for()
    command = page.evaluate("navigator.clipboard.readText()")
    done = subprocess.run(
        ["bash", "-c", f"sk-halluc() {{ printf '%s\\0' \"$@\"; }}; {command}"],
        capture_output=True,
        check=True,
    )
    return [os.fsdecode(word) for word in done.stdout.split(b"\0")[:-1]]


@pytest.mark.parametrize("name", HOSTILE_NAMES, ids=["markup", "quotes", "controls", "bytes"])
def test_dragged_box_gives_a_command_that_works_for_any_name(cli, open_page, small, name):
    Image.fromarray(small).save(name)
    cli("find -o page.html --", Path(name))
    page = open_page("page.html")
    assert page.locator("h1 bdi *").count() == 0 and page.locator("img").count() == 2
    assert not name.isprintable() or page.text_content("h1 bdi") == name
    drag(page, small.shape, (34, 38), (6, 8))
    words = copied_arguments(page)
    assert Path(words[1]) == Path(name) and words[-2:] == ["--box", "6,8,28,30"]
    cli([*words, "--scale", "2"])
    assert Image.open(words[3]).size == (56, 60) and not Path("hacked").exists()


def test_page_steps_through_frames_and_follows_a_face(cli, open_page, visits):
    _, second = json.loads(cli("find visits.mp4 --frames 2- --json").out)["faces"]
    page = open_page("visits-faces.html")
    page.click("#faces li:nth-child(2) button")
    assert page.text_content("#found") == "2"
    box = ",".join(map(str, second["box"]))
    assert copied_arguments(page)[4:] == ["--frames", "2-", "--reference", str(second["frame"]), "--box", box]

    with_face = page.get_attribute("#frame", "src")
    page.locator("#step").fill("0")
    assert page.text_content("#found") == "" and page.is_disabled("#copy")
    assert page.get_attribute("#frame", "src") != with_face
    page.click("#next")
    page.keyboard.press("ArrowRight")
    assert page.text_content("#place") == "Frame 4, 0.40 s"
    page.locator("#zoom").fill("1")
    drag(page, (64, 128), (10, 5), (30, 20))
    assert copied_arguments(page)[-4:] == ["--reference", "4", "--box", "10,5,20,15"]


def test_page_without_a_face_still_takes_a_box(cli, open_page):
    Image.linear_gradient("L").resize((200, 100)).save("ramp.png")
    assert cli("find ramp.png").out == "No face was found.\n"
    page = open_page("ramp-faces.html")
    drag(page, (100, 200), (150, 50), (205, 104))
    assert copied_arguments(page)[-1] == "150,50,50,50"
    page.check("#text")
    assert copied_arguments(page)[-3:] == ["--text", "--box", "150,50,50,50"]
