"""The distributions that draw by rejection, and those made from them, against SciPy's."""

import numpy as np
import pytest
import quern
from scipy import stats

COUNT = 20_000


def distance(drawn, distribution):
    """Kolmogorov's, in units that chance passes 2 of once in a thousand times."""
    values, counts = np.unique(np.asarray(drawn), return_counts=True)
    return abs(np.cumsum(counts) / COUNT - distribution.cdf(values)).max() * COUNT**0.5


@pytest.mark.parametrize(
    ("name", "distribution", "cases"),
    [
        ("poisson", stats.poisson, [[0.1], [9.9], [10.0], [37.5], [1e6]]),
        (
            "binomial",
            stats.binom,
            [[1, 0.3], [19, 0.5], [20, 0.5], [90, 0.8], [10**6, 1e-6], [10**6, 0.4]],
        ),
        ("standard_gamma", stats.gamma, [[0.2], [1.0], [3.5], [1e4]]),
        ("beta", stats.beta, [[0.5, 3.0]]),
        ("standard_t", stats.t, [[3.0]]),
    ],
)
def test_draws_follow_the_distribution(name, distribution, cases):
    draw = getattr(quern.random.default_rng(1), name)
    for parameters in cases:
        assert distance(draw(*parameters, COUNT), distribution(*parameters)) < 2, parameters


def test_vectors_have_their_moments():
    rng, cov = quern.random.default_rng(2), [[2, 1, 2], [1, 1, 1], [2, 1, 2]]
    drawn = np.asarray(rng.multivariate_normal([0, 5, 1], cov, COUNT))
    np.testing.assert_allclose(drawn.mean(0), [0, 5, 1], atol=0.05)
    np.testing.assert_allclose(np.cov(drawn.T), cov, atol=0.1)
    shares = np.asarray(rng.dirichlet([0.5, 1, 2.5], COUNT))
    np.testing.assert_allclose(shares.mean(0), [0.125, 0.25, 0.625], atol=0.01)
