import pandas as pd
import pytest

import stabkit as sk
from tests.oracles.all_pairs import sample

X, Y = sample()
FRAME, MODEL = pd.DataFrame(X, columns=list("abc")), sk.LinearModel([0, 0, 0])
CLASS, GOOD = sk.RidgeClass(1, intercept=False), {"epsilon": 1, "reference": MODEL}


@pytest.mark.parametrize("group", [{"a": ["a"], "b": ["b", "c"]}, [["a"], ["b", "c"]]])
@pytest.mark.parametrize(
    "call",
    [
        lambda g: sk.model_reliance(MODEL, FRAME, Y, g),
        lambda g: sk.model_class_reliance(CLASS, FRAME, Y, g, epsilon=1),
        lambda g: sk.reliance_table(CLASS, FRAME, Y, {"all": g}, epsilon=1),
        lambda g: sk.population_class_reliance(
            CLASS, FRAME.assign(y=Y).cov(), g, epsilon=1
        ),
        lambda g: sk.bootstrap_interval(CLASS, FRAME, Y, g, **GOOD),
        lambda g: sk.finite_sample_interval(
            CLASS,
            FRAME,
            Y,
            g,
            y_range=(-9, 9),
            loss_floor=0.1,
            feature_bound=99,
            **GOOD,
        ),
    ],
)
def test_several_groups_as_one_point_to_the_table(call, group):
    with pytest.raises(TypeError, match="reliance_table"):
        call(group)
