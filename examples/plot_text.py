"""
Training on text
================

A model learns one font at one size, and enlarges words that it has not seen.
"""

import matplotlib.pyplot as plt

from sk_halluc import cubic_spline, degrade, make_hallucinator
from sk_halluc.datasets import make_text_pages
from sk_halluc.metrics import rms_error

pages = make_text_pages(6, random_state=0)
model = make_hallucinator(search="global").fit(degrade(pages, 4), pages)

truth = make_text_pages(shape=(32, 320), text="Sphinx of black quartz, judge my vow.")
burst = degrade(truth, 4, n_frames=3, random_state=0)
results = {
    "Spline": cubic_spline(burst, 4),
    "One frame": model.predict(degrade(truth, 4)),
    "Three frames": model.predict(burst),
    "Truth": truth,
}

figure, axes = plt.subplots(4, figsize=(7, 4.2), layout="constrained")
for axis, (name, images) in zip(axes, results.items(), strict=True):
    axis.imshow(images[0], "gray", vmin=0, vmax=255)
    axis.set(title=f"{name}: RMS error {rms_error(truth, images):.1f}", xticks=[], yticks=[])
plt.show()
