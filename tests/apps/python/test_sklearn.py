"""scikit-learn's conventions."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rbmkit import RBM

WEIGHTS = "training is random and in float32, so a weight equals repeated rows only on average"
DRAWS = "score_samples of real-valued columns is estimated from draws that depend on a row's place"
EXPECTED_FAILURES = {
    "check_methods_sample_order_invariance": DRAWS,
    "check_methods_subset_invariance": DRAWS,
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS,
    "check_sample_weights_invariance:zeros": WEIGHTS,  # their name in older releases
}


@parametrize_with_checks([RBM(3, n_iter=2)])
def test_check_estimator(estimator, check, request):
    name = check.func.__name__ + (f":{check.keywords['kind']}" if "kind" in check.keywords else "")
    if reason := EXPECTED_FAILURES.get(name):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    check(estimator)


def test_a_binary_rows_results_do_not_depend_on_its_place(fitted, bars):
    for method in [fitted.transform, fitted.score_samples]:
        assert method(bars[[9, 2]]) == pytest.approx(method(bars)[[9, 2]], abs=1e-7)


def test_pickling_keeps_the_model_and_its_random_sequence(fitted, bars):
    copy = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(copy.transform(bars), fitted.transform(bars))
    assert np.array_equal(copy.sample(5, steps=2), fitted.sample(5, steps=2))


def test_a_pipeline_learns_from_the_features(animals):
    rbm = RBM(4, n_iter=100, random_state=0, options={"ignore": "kind"})
    pipeline = make_pipeline(rbm, LogisticRegression()).set_output(transform="pandas")
    assert pipeline.fit(animals, animals.kind).score(animals, animals.kind) > 0.95
    assert list(rbm.transform(animals)) == ["rbm0", "rbm1", "rbm2", "rbm3"]


def test_grid_search_prefers_the_larger_model(bars):
    rbm = RBM(n_iter=300, learning_rate=0.05, random_state=0)
    search = GridSearchCV(rbm, {"n_components": [1, 8]}, cv=2, error_score="raise")
    search.fit(np.vstack([bars, bars]))
    assert search.best_params_ == {"n_components": 8}


def test_a_bernoulli_rbm_converts(bars):
    grey = 0.9 * bars + 0.05
    theirs = BernoulliRBM(6, n_iter=100, random_state=0).fit(grey)
    ours = RBM.from_sklearn(theirs)
    assert ours.components_ == pytest.approx(theirs.components_, abs=1e-6)
    assert ours.transform(grey) == pytest.approx(theirs.transform(grey), abs=1e-5)
    assert ours.free_energy(bars) == pytest.approx(theirs._free_energy(bars), abs=1e-4)
    moved = abs(ours.partial_fit(bars).components_ - theirs.components_).max()
    assert 0 < moved < 0.2
    with pytest.raises(ValueError, match="fitted BernoulliRBM"):
        RBM.from_sklearn(BernoulliRBM())


def test_numpy_is_enough():
    script = """if True:
        import pickle, sys
        sys.modules.update(sklearn=None, scipy=None, pandas=None)
        from rbmkit import RBM
        rbm = RBM(random_state=0).set_params(n_components=3, n_iter=2)
        assert rbm.fit_transform([[0, 1], [1, 0]]).shape == (2, 3)
        assert pickle.loads(pickle.dumps(rbm)).sample(4, steps=1).shape == (4, 2)
    """
    subprocess.run([sys.executable, "-c", script], check=True)
