"""The built-in text model on fonts, scans and plates that it has never seen."""

import string
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from sklearn.utils import Bunch

from sk_halluc import Burst, degrade, enhance, load_text_model
from sk_halluc.datasets import make_text_pages
from sk_halluc.imaging.color import luminance
from sk_halluc.imaging.homographies import fit_homography
from sk_halluc.imaging.real_cameras import Processing
from sk_halluc.io.images import read_image

from ._run import Run, ratio, rms, to_bytes
from ._text import edit_distance, read_text

_SCALE = 4
_JPEG = {"blur": 0.3, "noise": 2, "jpeg": 85}
_CLIP = {
    "blur": 0.3,
    "noise": 2,
    "n_frames": 9,
    "max_shift": 0.8,
    "max_rotation": 0.5,
    "codec": "h264",
    "crf": 18,
}
_ALPHABET = string.ascii_uppercase + string.digits
_CODE_ROWS, _CODE_LENGTH = 8, 16
_LETTERING = np.s_[19:45, 31:153]  # of a plate that fills its picture
model = cache(load_text_model)


def _fonts(folder: Path | None) -> list[Path]:
    assert folder
    return sorted(folder.glob("*.[ot]tf"))


def _enhanced(images: list[np.ndarray], camera: dict[str, Any]) -> list[Any]:
    lows = [degrade([image], _SCALE, random_state=i, **camera)[0] for i, image in enumerate(images)]
    return [enhance(low.frames if isinstance(low, Burst) else [low], model=model()) for low in lows]


def middle_of_page(path: Path) -> np.ndarray:
    """Return a band of a book page, reduced to 768 pixels across."""
    page = Image.open(path).convert("L")
    page = page.resize((768, 768 * page.height // page.width), Image.Resampling.LANCZOS)
    return np.asarray(page)[page.height // 2 :][:320]


def _sets(run: Run) -> Iterator[tuple[str, list[np.ndarray], list[str], dict[str, Any]]]:
    """Yield a name, sharp pictures, what they say, and a camera."""

    def pages(size: int) -> tuple[list[np.ndarray], list[str]]:
        made = [
            make_text_pages(
                shape=(240, 768), font=font, font_size=size * _SCALE, random_state=i, return_text=True
            )
            for i, font in enumerate(_fonts(run.fonts))
        ]
        return [page[0] for page, _ in made], [" ".join(said[0].split()) for _, said in made]

    seven, said = pages(7)
    yield "Fonts, 7 px", seven, said, {}
    yield "Fonts, 5 px", *pages(5), {}
    yield "Fonts, 7 px, light on dark", [to_bytes(230 - 0.8 * page) for page in seven], said, {}
    yield "Fonts, 7 px, faded, JPEG 85", [to_bytes(110 + 0.35 * page) for page in seven], said, _JPEG
    yield "Fonts, 7 px, H.264, 9 frames", seven, said, _CLIP
    if run.scans:
        scans = [middle_of_page(path) for path in sorted(run.scans.glob("*.jpg"))]
        yield "Scans", scans, [read_text(scan) for scan in scans], {}
    if run.plates:
        plates = [read_image(path).pixels for path in sorted(run.plates.glob("*.png"))]
        said = [text if len(text := _read_plate(plate)) >= 6 else "" for plate in plates]
        yield "Plates, JPEG 85", plates, said, _JPEG
        yield "Plates, H.264, 9 frames", plates, said, _CLIP


def _read_plate(image: np.ndarray) -> str:
    # Tesseract finds no line among the bodywork, so it gets the lettering alone, as ink on white.
    grey = luminance(image[_LETTERING])
    ink, paper = np.percentile(grey, (2, 70))
    page = np.pad(255 * (grey - ink) / (paper - ink), 10, constant_values=255)
    return "".join(letter for letter in read_text(page, one_line=True) if letter in _ALPHABET)


def unseen(run: Run) -> None:
    """Error, calibration and Tesseract's character error rate."""
    rows = []
    for name, truth, said, camera in _sets(run):
        results, read = _enhanced(truth, camera), _read_plate if name.startswith("Plates") else read_text
        columns = {"Spline": [r.spline for r in results], "enhance": [r.image for r in results]}
        baseline, error = (rms(images, truth) for images in columns.values())
        covered = np.mean(
            [np.mean(abs(r.image - true) <= 2 * r.std) for r, true in zip(results, truth, strict=True)]
        )
        row = {"Input": name, "Pictures": len(truth), "Error": f"{ratio(error, baseline):.3f}"}
        row |= {
            "Worse": np.sum(error > baseline),
            "Within 2 std": f"{covered:.1%}",
            "Characters": len("".join(said)),
        }
        for method, images in columns.items():
            wrong = sum(
                edit_distance(read(image), text) for image, text in zip(images, said, strict=True) if text
            )
            row[f"Misread: {method}"] = f"{wrong / len(''.join(said)):.1%}"
        rows.append(row)
        run.picture(
            f"unseen_{len(rows)}",
            {k: [i[:128, :256] for i in v] for k, v in (columns | {"Truth": truth}).items()},
        )
    run.table("unseen", "The built-in text model at ×4", rows)


def code_sheet(font: Path, size: int, rng: np.random.Generator) -> Bunch:
    """Return rows of random characters, each one's place, and a picture of each that it could be."""
    face = ImageFont.truetype(font, size * _SCALE, layout_engine=ImageFont.Layout.BASIC)
    width, height = int(face.getlength("W")) + 1, round(1.3 * face.size) | 1
    glyphs = []
    for letter in _ALPHABET:
        cell = Image.new("L", (width, height))
        ImageDraw.Draw(cell).text((width // 2, height * 0.8), letter, 255, face, "ms")
        glyphs.append(np.asarray(cell, float))
    width |= 1  # An odd pitch puts the characters at every phase of the frame's pixels.
    letters = rng.integers(len(_ALPHABET), size=(_CODE_ROWS, _CODE_LENGTH))
    ink = np.zeros((np.array([height, width]) * letters.shape + 16) // _SCALE * _SCALE)
    cells = [np.s_[8 + y * height :, 8 + x * width :] for y, x in np.ndindex(letters.shape)]
    for cell, letter in zip(cells, letters.flat, strict=True):
        ink[cell][:height, : glyphs[0].shape[1]] = glyphs[letter]
    return Bunch(
        image=to_bytes(230 - 0.8 * ink),
        glyphs=230 - 0.8 * np.array(glyphs),
        cells=cells,
        letters=letters.ravel(),
    )


def wrong_characters(sheet: Bunch, image: np.ndarray) -> np.ndarray:
    """Read each cell as the glyph of the true font that correlates best with it, and say which are wrong."""
    _, height, width = sheet.glyphs.shape
    seen = np.array([image[cell][:height, :width].ravel() for cell in sheet.cells])
    scores = np.corrcoef(seen, sheet.glyphs.reshape(len(_ALPHABET), -1))[: len(seen), len(seen) :]
    return scores.argmax(1) != sheet.letters


def greatest_in_cells(sheet: Bunch, values: np.ndarray) -> np.ndarray:
    """Return the greatest of ``values`` on each character's ink."""
    _, height, width = sheet.glyphs.shape
    inks = sheet.glyphs[sheet.letters] < 170
    return np.array(
        [values[cell][:height, :width][ink].max() for cell, ink in zip(sheet.cells, inks, strict=True)]
    )


def codes(run: Run) -> None:
    """Random codes at falling sizes: how many characters are wrong, and not marked as unsure."""
    rows, rng = [], np.random.default_rng(0)
    for name, camera in {"clean": {}, "JPEG 60": {"blur": 0.5, "noise": 4, "jpeg": 60}}.items():
        for size in (10, 8, 7, 6, 5, 4, 3):
            sheets = [code_sheet(font, size, rng) for font in _fonts(run.fonts)]
            pairs = list(zip(sheets, _enhanced([sheet.image for sheet in sheets], camera), strict=True))
            wrong = np.concatenate([wrong_characters(sheet, result.image) for sheet, result in pairs])
            marked = np.concatenate([greatest_in_cells(sheet, result.unsure) for sheet, result in pairs])
            shares = {"Wrong": wrong, "Marked": marked, "Wrong and not marked": wrong & ~marked}
            rows.append(
                {"Camera": name, "Font size": size} | {k: f"{v.mean():.1%}" for k, v in shares.items()}
            )
    run.table("codes", f"{len(wrong)} random capitals and digits a row, 1 frame, ×4", rows)


MOTIONS = {
    "drifts": (0, 0),
    "grows by half": (0.5, 0),
    "shrinks by a third": (-1 / 3, 0),
    "turns": (0, 1),
    "grows and turns": (0.8, 1),
}


def plate_clip(font: Path, growth: float, turn: float, rng: np.random.Generator) -> Bunch:
    """Film a plate, 44 pixels wide in the first frame, that moves before a still background."""
    plate = Image.new("RGBA", (704, 176), (225, 225, 215, 255))
    draw, text = ImageDraw.Draw(plate), "".join(rng.choice(list(_ALPHABET), 7))
    draw.rectangle([0, 0, 703, 175], outline=(30, 30, 30), width=8)
    draw.text((352, 88), text, (25, 25, 30), ImageFont.truetype(font, 125), "mm")
    ground = Image.fromarray(rng.integers(40, 140, (12, 24, 3), np.uint8)).resize((1280, 640)).convert("RGBA")
    outline, speed, frames = (
        np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (22, 5.5),
        rng.normal(0, 7, 2) * (1, 0.4),
        [],
    )
    for time in np.linspace(0, 1, 9):
        depth = 1 / (1 + growth * time) * (1 + 0.008 * turn * time * outline[:, :1])
        seen = (outline * (1 - 0.15 * turn * time, 1) / depth) @ (1, 1j) * np.exp(0.12j * turn * time)
        corners = (
            np.column_stack([seen.real, seen.imag])
            + (80, 40)
            + time * speed
            + (time > 0) * rng.normal(0, 0.2, 2)
        )
        back = fit_homography(8 * corners, 16 * (outline - outline[0]))
        moved = plate.transform(
            ground.size, Image.Transform.PERSPECTIVE, back.ravel()[:8].tolist(), Image.Resampling.BILINEAR
        )
        frames.append(Image.alpha_composite(ground, moved).convert("RGB"))
    low = np.stack([np.asarray(frame.reduce(8), np.float32) for frame in frames])
    low = Processing(codec="h264", crf=18)(low + rng.normal(0, 2, (*low.shape[:3], 1)))
    return Bunch(frames=low, box=(58, 34, 44, 12), truth=np.asarray(frames[0].reduce(2))[136:184, 232:408])


def moving(run: Run) -> None:
    """A rendered plate in nine frames of H.264, followed by a homography and by an affine warp."""
    rows, affine = [], load_text_model().set_params(register__motion="affine")
    for name, motion in MOTIONS.items():
        rng = np.random.default_rng(0)
        clips = [plate_clip(font, *motion, rng) for font in _fonts(run.fonts) * 2]
        truth, columns = [clip.truth for clip in clips], {}
        for method, count, pipeline in [
            ("1 frame", 1, model()),
            ("9, affine", 9, affine),
            ("9 frames", 9, model()),
        ]:
            results = [enhance(clip.frames[:count], box=clip.box, model=pipeline) for clip in clips]
            columns[method] = [result.image for result in results]
        baseline = rms([result.spline for result in results], truth)
        rows.append(
            {"The plate": name} | {k: f"{ratio(rms(v, truth), baseline):.3f}" for k, v in columns.items()}
        )
        run.picture(f"moving_{len(rows)}", columns | {"Truth": truth})
    run.table("moving", f"{len(clips)} plates a row, 44 pixels wide in the first frame, ×4", rows)
