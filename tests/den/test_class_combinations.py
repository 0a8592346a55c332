import numpy as np
from scipy.special import expit

from traitscope.den.class_combinations import ClassCombinations

LABELS = np.array([[0, 0, 5.0]] * 10 + [[0, 1, 6]] * 20 + [[1, 1, 7]] * 10 + [[1, np.nan, 8]] * 3)
IS_CLASS = np.array([True, True, False])


def test_a_class_has_the_chances_of_its_combinations():
    joint = ClassCombinations.of(LABELS, IS_CLASS)
    np.testing.assert_allclose(expit(joint(np.zeros((1, 3)))), [[1 / 4, 3 / 4, 0.5]])
    only_both = np.log(3) * (joint.combinations[:, 0] == 1)
    np.testing.assert_allclose(expit(joint(only_both[None])), [[3 / 6, 5 / 6, 0.5]])


def test_a_user_who_lacks_a_label_teaches_no_combination():
    targets = ClassCombinations.of(LABELS, IS_CLASS).targets(LABELS)
    assert np.isnan(targets[40:]).all()
    np.testing.assert_allclose(targets[:40].mean(0), 0, atol=1e-12)


def test_one_class_has_nothing_to_be_read_with():
    joint = ClassCombinations.of(LABELS, np.array([True, False, False]))
    assert joint.targets(LABELS).shape == (len(LABELS), 0)
    assert not joint(np.zeros((2, 0))).any()
