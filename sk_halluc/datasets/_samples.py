"""Two portraits that come with the dependencies."""

from importlib.resources import files

import numpy as np
from sklearn.utils import Bunch

from ._faces import aligned_face

_PORTRAITS = {
    "Eileen Collins": ("skimage", "data/astronaut.png", [[202.8, 100.5], [245.9, 102.8], [224.0, 127.5]]),
    "Grace Hopper": (
        "matplotlib",
        "mpl-data/sample_data/grace_hopper.jpg",
        [[221.6, 189.5], [304.5, 185.8], [267.4, 239.5]],
    ),
}
_DESCRIPTION = """\
Sample portraits

Eileen Collins (NASA), as shipped with scikit-image, and Grace Hopper (US Navy), as shipped with Matplotlib.
Both photographs are in the public domain. The landmarks are model-labelled.
"""


def load_sample_portraits(*, color: bool = False) -> Bunch:
    """Load two public-domain portraits, without a download.

    Parameters
    ----------
    color : bool, default=False
        Whether the aligned faces are RGB instead of grey.

    Returns
    -------
    portraits : Bunch
        photos : list of ndarray
            The whole photographs, uint8 RGB.
        images, subjects, filenames, landmarks, DESCR
            As from `load_face_folder`. The landmarks, eye centres and nose tip, are model-labelled.

    Examples
    --------
    >>> portraits = load_sample_portraits()
    >>> portraits.images.shape, portraits.photos[0].shape
    ((2, 128, 96), (512, 512, 3))
    """
    from ..io.images import read_image

    filenames = [str(files(package) / name) for package, name, _ in _PORTRAITS.values()]
    landmarks = np.array([points for _, _, points in _PORTRAITS.values()])
    photos = [read_image(name).pixels.copy() for name in filenames]
    faces = [
        aligned_face(photo, points, color=color, method="similarity")
        for photo, points in zip(photos, landmarks, strict=True)
    ]
    return Bunch(
        photos=photos,
        images=np.stack(faces),
        subjects=np.array(list(_PORTRAITS)),
        filenames=np.array(filenames),
        landmarks=landmarks,
        DESCR=_DESCRIPTION,
    )
