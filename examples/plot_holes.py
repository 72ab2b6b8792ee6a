"""
Filling a hole
==============

NaN marks the pixels that are unknown. The deviation shows which part of the result is a guess.
"""

import matplotlib.pyplot as plt
import numpy as np

from sk_halluc import load_face_model
from sk_halluc.datasets import load_sample_portraits

truth = load_sample_portraits().images[0]
damaged = truth.astype(float)
damaged[55:71, 20:42] = damaged[96:108, 48:66] = np.nan

(filled,), (std,) = load_face_model(aligned=True).predict([damaged], return_std=True)

panels = {"Input": damaged, "Filled": filled, "Deviation × 8": 8 * std, "Truth": truth}
figure, axes = plt.subplots(1, 4, figsize=(8, 3), layout="constrained")
for axis, title in zip(axes, panels, strict=True):
    axis.imshow(panels[title], "gray", vmin=0, vmax=255)
    axis.set(title=title, xticks=[], yticks=[])
plt.show()
