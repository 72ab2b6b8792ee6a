"""Write the tiny models that later releases must still open: ``python -m tests.data.make_models``.

Run it once for each release. It makes a folder named after the version; the files beside it are of 0.2.0.
"""

from pathlib import Path

import joblib
import numpy as np

from sk_halluc import __version__, degrade, make_hallucinator, save_model
from tests.synthetic import toy_faces


def main():
    folder, high = Path(__file__).parent / __version__, toy_faces(13, (24, 16))
    folder.mkdir()
    low, expected = degrade(high, 4), {}
    for preset in ("neighbors", "mixture", "paper"):
        model = make_hallucinator(preset)
        if preset == "mixture":
            model.set_params(prior__n_components=16, prior__rank=16)
        model.fit(low[1:], high[1:])
        save_model(model, folder / f"{preset}.npz", include_images=True)
        joblib.dump(model, folder / f"{preset}.joblib")
        expected[preset] = model.predict(low[:1]).astype(np.float32)
    np.savez(folder / "expected.npz", low=low[:1], **expected)


if __name__ == "__main__":
    main()
