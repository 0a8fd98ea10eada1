"""scikit-learn's PCA on the default device, with data of some size that stays there."""

import numpy as np
import pytest
from dispatching import check_on_device, library, samples

PCA = library("sklearn.decomposition").PCA


@pytest.mark.parametrize("solver", ["covariance_eigh", "full", "randomized"])
def test_fit_and_transform(solver):
    def program(x):
        pca = PCA(3, svd_solver=solver, power_iteration_normalizer="QR", random_state=0).fit(x)
        return pca.components_, pca.explained_variance_, pca.transform(x)

    check_on_device(program, samples(20_000, 12, np.float32), rtol=2e-4, share=1e-4)
