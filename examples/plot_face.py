"""
A face, and what its pixels leave open
======================================

The built-in model enlarges two faces of 12×16 pixels. The result is its best estimate. The drawn faces
shrink back to the same input, so the pixels cannot choose between them.
"""

import matplotlib.pyplot as plt

from sk_halluc import cubic_spline, degrade, load_face_model, sample_images
from sk_halluc.datasets import load_sample_portraits

truth = load_sample_portraits().images
low = degrade(truth, 8)

model = load_face_model(aligned=True)
result, std = model.predict(low, return_std=True)
drawn = sample_images(model, low, 2, random_state=0)

columns = {
    "Input": low,
    "Spline": cubic_spline(low, 8),
    "Result": result,
    "Deviation × 4": 4 * std,
    "One draw": drawn[:, 0],
    "Another": drawn[:, 1],
    "Truth": truth,
}
figure, axes = plt.subplots(2, len(columns), figsize=(10, 4.2), layout="constrained")
for column, (title, images) in zip(axes.T, columns.items(), strict=True):
    column[0].set_title(title)
    for axis, image in zip(column, images, strict=True):
        axis.imshow(image, "gray", vmin=0, vmax=255, interpolation="nearest")
        axis.set_axis_off()
plt.show()
