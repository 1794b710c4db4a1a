import numpy as np
import pytest
from making import box_mask, planted

from voxelsieve.analysis import selectors

QUICK = {"ensemble": {"members": ["fisher", "anova"], "folds": 3}}


def fit(selector, shape, n, classes):
    X, y = planted(n=n, p=int(np.prod(shape)), classes=classes, rest=True, seed=n)
    return selector.fit(X, y, grid=box_mask(shape), regions=np.arange(X.shape[1]) % 3 + 1).transform(X)


@pytest.mark.parametrize("name", selectors.SELECTORS)
def test_a_second_fit_keeps_nothing_of_the_first(name):
    used, fresh = (selectors.create(name, k=4, **QUICK.get(name, {})) for _ in range(2))
    fit(used, (4, 4, 4), 24, "ab")
    assert len(used.ranking_) == 64
    np.testing.assert_array_equal(fit(used, (3, 4, 4), 20, "abc"), fit(fresh, (3, 4, 4), 20, "abc"))
    np.testing.assert_array_equal(used.scores_, fresh.scores_)
    np.testing.assert_array_equal(used.ranking_, fresh.ranking_)
    assert used.get_params() == fresh.get_params()
