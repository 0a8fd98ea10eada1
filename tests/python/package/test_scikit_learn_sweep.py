"""scikit-learn's estimators and metrics give NumPy's results, and leave the data on the device."""

import numpy as np
import pytest
from dispatching import check_on_device, library, samples

X = samples(200, 4)
TARGETS = X @ [1, -2, 0.5, 3] + np.random.default_rng(1).normal(size=len(X))
CLASSES = np.digitize(TARGETS, np.quantile(TARGETS, [0.3, 0.7]))
IS_HIGH = CLASSES // 2
SCORES = 1 / (1 + np.exp(-X[:, 0]))


def named(name):
    module, _, member = name.rpartition(".")
    return getattr(library(f"sklearn.{module}"), member)


def outputs(estimator, names, x):
    """Fitted attributes, and what methods give for x."""
    members = (getattr(estimator, name) for name in names.split())
    return [member(x) if callable(member) else member for member in members]


ESTIMATORS = [
    ("decomposition.PCA", {"n_components": "mle", "whiten": True}, None, "transform score"),
    ("decomposition.PCA", {"n_components": 0.8}, None, "components_ noise_variance_"),
    ("linear_model.Ridge", {"solver": "svd"}, TARGETS, "coef_ predict"),
    ("linear_model.RidgeCV", {}, TARGETS, "alpha_ predict"),
    ("discriminant_analysis.LinearDiscriminantAnalysis", {}, CLASSES, "coef_ predict"),
    ("naive_bayes.GaussianNB", {}, CLASSES, "theta_ predict"),
    (
        "mixture.GaussianMixture",
        {"n_components": 2, "init_params": "random_from_data", "random_state": 0, "tol": 1},
        None,
        "means_ covariances_",
    ),
    ("preprocessing.StandardScaler", {}, None, "transform"),
    ("preprocessing.MinMaxScaler", {}, None, "transform"),
    ("preprocessing.Normalizer", {}, None, "transform"),
    ("preprocessing.PolynomialFeatures", {}, None, "transform"),
]


@pytest.mark.parametrize(("name", "options", "y", "names"), ESTIMATORS)
def test_estimators(name, options, y, names):
    def program(x, *y):
        return outputs(named(name)(**options).fit(x, *y), names, x)

    check_on_device(program, X, *([] if y is None else [y]))


def test_logistic_regression():
    """SciPy's optimiser runs on the host, and reads a loss and a gradient at each step."""

    def program(x, y):
        model = named("linear_model.LogisticRegression")().fit(x, y)
        return outputs(model, "coef_ predict predict_proba", x)

    check_on_device(program, X, IS_HIGH, rtol=1e-6, share=0.2)


def test_cross_validation_of_a_pipeline():
    def program(x, y):
        steps = named("preprocessing.StandardScaler")(), named("linear_model.Ridge")(solver="svd")
        model = named("pipeline.make_pipeline")(*steps)
        return list(named("model_selection.cross_val_score")(model, x, y, cv=2))

    check_on_device(program, X, TARGETS)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("r2_score", (TARGETS, TARGETS + SCORES)),
        ("mean_squared_error", (TARGETS, TARGETS + SCORES)),
        ("median_absolute_error", (TARGETS, TARGETS + SCORES)),
        ("accuracy_score", (CLASSES, IS_HIGH)),
        ("roc_curve", (IS_HIGH, SCORES)),
        ("pairwise.euclidean_distances", (X, X[:3] + 1)),
        ("pairwise.rbf_kernel", (X, X[:3] + 1)),
    ],
)
def test_metrics(name, data):
    check_on_device(named(f"metrics.{name}"), *data)
