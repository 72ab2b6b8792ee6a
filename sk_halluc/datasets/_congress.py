"""Portraits of members of the United States Congress."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sklearn.utils import Bunch

from ..io.landmarks import read_landmarks
from ._faces import load_faces

_MANIFEST = Path(__file__).with_name("congress.csv")
_SOURCE = (
    "https://raw.githubusercontent.com/Hainish/congress-images-225x275/"
    "20531e981f99cd8fd42023d3e71000582f2e04c2/images/"
)
_DESCRIPTION = """\
Congress faces

One official portrait, 225 pixels wide and 275 high, for each of 879 members of the United States Congress:
596 to train on, 183 for validation and 100 for testing. Most sitters are older white men who smile, so a
model fitted here may do less well on other faces.

The photographs come from the US Government Printing Office. The @unitedstates project gathered them and
states that they are in the public domain. They are downloaded from
https://github.com/Hainish/congress-images-225x275. The landmarks are model-labelled, by MediaPipe FaceMesh.
"""


def fetch_congress_faces(
    *,
    data_home: str | os.PathLike[str] | None = None,
    download_if_missing: bool = True,
    color: bool = False,
    method: str = "similarity",
    n_retries: int = 3,
    delay: float = 1.0,
) -> Bunch:
    """Load 879 aligned portraits of 879 people, downloading those that are absent.

    Every file is checked against its SHA-256. An interrupted download resumes at the next call.

    Parameters
    ----------
    data_home : path-like, default=None
        The photos are kept in its subfolder ``congress``. By default the environment variable
        ``SK_HALLUC_DATA``, or else ``~/sk_halluc_data``. It may be read-only once it is complete.
    download_if_missing : bool, default=True
        If false, absent photos raise `OSError`.
    color : bool, default=False
        Whether to return RGB instead of grey.
    method : {"similarity", "affine"}, default="similarity"
        The warp, as in `sk_halluc.align_faces`.
    n_retries : int, default=3
        How many times a failed download is tried again.
    delay : float, default=1.0
        Seconds between tries.

    Returns
    -------
    faces : Bunch
        As from `load_face_folder`. ``split`` holds ``"train"``, ``"validation"`` or ``"test"``,
        ``landmarks`` includes the nose, and ``DESCR`` gives the credit.
    """
    if n_retries < 0 or delay < 0:
        raise ValueError(f"n_retries and delay cannot be negative; got {n_retries} and {delay}.")
    home = data_home or os.environ.get("SK_HALLUC_DATA") or "~/sk_halluc_data"
    folder = Path(home).expanduser() / "congress"
    table = read_landmarks(_MANIFEST)
    missing = {}
    for name, checksum in zip(table.files, table.columns.pop("sha256"), strict=True):
        path = folder / name
        if not path.exists():
            missing[path] = checksum
        elif hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
            raise OSError(f"{path} does not have the expected SHA-256. Remove it to download it again.")
    if missing:
        if not download_if_missing:
            raise OSError(
                f"{len(missing)} photos are missing from {folder} and download_if_missing is False."
            )
        folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(8) as pool:  # The files are small, so the time goes on waiting.
            list(pool.map(lambda path: _download(path, missing[path], n_retries, delay), missing))
    return load_faces(folder, table, _DESCRIPTION, color=color, method=method)


def _download(path: Path, checksum: str, n_retries: int, delay: float) -> None:
    from sklearn.datasets import fetch_file  # Slow to import, and needed only once.

    url = _SOURCE + path.name
    try:
        fetch_file(url, path.parent, path.name, checksum, n_retries, delay)
    except OSError as error:
        raise OSError(f"Could not download {url} into {path.parent}: {error}") from error
