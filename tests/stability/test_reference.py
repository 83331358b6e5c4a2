"""The stored cases, which were solved by n refits at 80 digits."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import stabkit

CASES = sorted((Path(__file__).parents[1] / "data").glob("loo-*.json"))


def test_the_cases_are_present():
    assert len(CASES) >= 7


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_reference_case(path):
    case = json.loads(path.read_text())
    kernel = getattr(stabkit, case["kernel"].pop("name"))(**case["kernel"])
    loo = stabkit.leave_one_out(case["X"], case["y"], kernel, ridge=case["ridge"])
    assert_allclose(loo.residuals, case["residuals"], rtol=1e-9)
    assert_allclose(loo.distances, case["distances"], rtol=1e-9)
