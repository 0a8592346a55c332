"""How shares vary between posts and between users, which says how far to trust a user's mean."""

from dataclasses import dataclass

_USUAL_WEIGHT, _LEAST_WEIGHT, _MOST_WEIGHT = 10.0, 1.0, 50.0
# Too few users, or too few posts beyond their first, cannot tell the two variances apart.
_FEWEST_DEGREES_OF_FREEDOM = 30
# Keeps an interval from closing on a corpus whose posts are all alike.
_LEAST_VARIANCE = 0.05**2


@dataclass(frozen=True)
class Norm:
    """A share's corpus `mean`, which counts as `weight` posts, and its `variance` within a user."""

    mean: float
    variance: float
    weight: float


def estimate_norm(
    users: int, posts: int, squared_posts: int, total: float, squares: float, between: float
) -> Norm:
    """By one-way analysis of variance, from sums over the users.

    With n and s the number and the sum of a user's shares: `squared_posts` sums n * n, `total` s,
    `between` s * s / n, and `squares` the square of every share.
    """
    if not posts:
        return Norm(0, _LEAST_VARIANCE, _USUAL_WEIGHT)
    mean = total / posts
    if min(users - 1, posts - users) < _FEWEST_DEGREES_OF_FREEDOM:
        return Norm(mean, max(squares / posts - mean**2, _LEAST_VARIANCE), _USUAL_WEIGHT)
    within = max((squares - between) / (posts - users), _LEAST_VARIANCE)
    of_users = ((between - total * mean) - within * (users - 1)) / (posts - squared_posts / posts)
    weight = within / of_users if of_users > 0 else _MOST_WEIGHT
    return Norm(mean, within, min(max(weight, _LEAST_WEIGHT), _MOST_WEIGHT))
