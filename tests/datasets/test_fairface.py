import os
from pathlib import Path

import numpy as np
import pytest

from sk_halluc.datasets import load_fairface

FOLDER = Path(os.environ.get("SK_HALLUC_DATA", "absent"), "fairface")


def test_missing_pictures_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"210 of the 210 pictures.*val"):
        load_fairface(tmp_path, "test")
    with pytest.raises(ValueError, match="split"):
        load_fairface(tmp_path, "val")


@pytest.mark.skipif(not FOLDER.is_dir(), reason="needs FairFace in SK_HALLUC_DATA")
def test_the_test_faces_are_balanced_and_upright():
    faces = load_fairface(FOLDER, "test")
    assert np.shape(faces.photos) == (210, 224, 224, 3)
    assert np.unique(faces.race, return_counts=True)[1].tolist() == [30] * 7
    assert (faces.landmarks[:, :2, 1].mean(1) < faces.landmarks[:, 3:, 1].mean(1)).all()
