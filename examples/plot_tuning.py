"""
Searching over σ
================

``cross_val_priors`` runs the neighbour search once. Each value of σ then costs only a solve.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV

from sk_halluc import degrade, make_hallucinator
from sk_halluc.datasets import make_text_pages
from sk_halluc.model_selection import cross_val_priors

y = make_text_pages(3, shape=(128, 192), random_state=0)
X = degrade(y, 4, n_frames=3, noise=4, random_state=0)

model, sigmas = make_hallucinator(search="global"), np.geomspace(0.5, 100, 12)
priors = cross_val_priors(model, X, y, cv=3)
search = GridSearchCV(model["map"], {"sigma_gradient": sigmas}, cv=3).fit(priors, y)

plt.semilogx(sigmas, search.cv_results_["mean_test_score"], "o-")
plt.xlabel("sigma_gradient")
plt.ylabel("Held-out PSNR (dB)")
plt.show()
