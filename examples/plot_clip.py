"""
A clip from a shaking camera
============================

``enhance`` detects the face, follows it and fuses the frames. One frame shows something else, and gets
no weight.
"""

import matplotlib.pyplot as plt

from sk_halluc import degrade, enhance
from sk_halluc.datasets import load_sample_portraits

photo = load_sample_portraits().photos[0][:252, 96:348]
(burst,) = degrade([photo], 6, n_frames=9, max_shift=1, random_state=0)
frames = list(burst.frames)
frames[5] = frames[5][::-1]

one, nine = enhance(frames[:1], scale=6), enhance(frames, scale=6)
print("Frames used:", nine.frames_used)

x, y, width, height = (6 * value for value in nine.box)
panels = {
    "First frame": frames[0],
    "Spline": nine.spline / 255,
    "From one frame": one.image / 255,
    "From the clip": nine.image / 255,
    "Truth": photo[y : y + height, x : x + width],
}
figure, axes = plt.subplots(1, len(panels), figsize=(10, 2.4), layout="constrained")
for axis, (title, image) in zip(axes, panels.items(), strict=True):
    axis.imshow(image, interpolation="nearest")
    axis.set(title=title, xticks=[], yticks=[])
plt.show()
