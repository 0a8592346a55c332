import numpy as np
import pytest

from traitscope.den.domain import Domain
from traitscope.den.graph import UserGraph
from traitscope.lists import Lists

WIDTH = 64


def users(posts, tokens, shift=0.0):
    """A post is the mean of its tokens, which scatter about their writer's own subject."""
    rng = np.random.default_rng([posts, tokens])
    ids = Lists.of([np.zeros(tokens, np.int32)] * posts)
    for subject in rng.normal(shift, 0.05, (100, WIDTH)):
        vectors = rng.normal(subject, tokens**-0.5, (posts, WIDTH))
        yield UserGraph([""] * posts, ids, ids, ids, vectors)


@pytest.mark.parametrize(
    ("posts", "tokens", "shift", "is_outside"),
    [(50, 30, 0, False), (25, 60, 0, False), (3, 30, 0, False), (50, 30, 0.1, True),
     (25, 60, 0.1, True), (3, 30, 0.3, True)],
)  # fmt: skip
def test_other_subjects_are_told_from_long_posts_and_few_posts(posts, tokens, shift, is_outside):
    domain = Domain.of(users(50, 30), [])
    distances = domain.measure(users(posts, tokens, shift))[:, -1]
    share = np.mean(distances > domain.ranges["embedding"][-1])
    assert share > 0.9 if is_outside else share < 0.1
