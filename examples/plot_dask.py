"""
On a Dask cluster
=================

A grid search and a batch of predictions run on Dask's workers. This needs the ``dask`` extra. The cluster
here lives in one process; give ``Client`` a scheduler's address to use other machines.
"""

import matplotlib.pyplot as plt
from distributed import Client
from sklearn.model_selection import GridSearchCV

from sk_halluc import degrade, make_hallucinator
from sk_halluc.datasets import make_text_pages
from sk_halluc.model_selection import on_dask, predict_batches

pages = make_text_pages(8, shape=(96, 192), random_state=0)
low, counts = degrade(pages, 2), [2, 8, 24]
search = GridSearchCV(make_hallucinator(search="global"), {"prior__n_neighbors": counts}, cv=2, n_jobs=-1)

local = {"processes": False, "n_workers": 2, "host": "tcp://127.0.0.1", "dashboard_address": None}
with Client(**local) as client, on_dask(client):
    search.fit(low[:4], pages[:4])
    results = predict_batches(search.best_estimator_, low[4:], n_jobs=-1, batch_size=2)

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 2.6), layout="constrained")
left.plot(counts, search.cv_results_["mean_test_score"], "o-")
left.set(xlabel="Neighbours", ylabel="Held-out PSNR (dB)")
right.imshow(results[0], "gray", vmin=0, vmax=255)
right.set_axis_off()
plt.show()
