import pytest

from den.made_up import labelled_posts, tiny
from operations.nights import SAMPLE_SIZE


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    file = tmp_path_factory.mktemp("labelled") / "users.csv"
    labelled_posts(60, seed=11).drop(columns="big5_e_score").to_csv(file, index=False)
    return file


@pytest.fixture(scope="session")
def den(traitscope, labelled):
    """Version 1 of the registered model `nightly`."""
    settings = tiny(f"den.max_posts={SAMPLE_SIZE}", "den.min_words=50", "train.epochs=1")
    return traitscope("train", labelled, "--register", "nightly", *settings).folder


@pytest.fixture(scope="session")
def worse_den(traitscope, den, labelled, tmp_path_factory):
    """Version 2, which has learnt the labels upside down."""
    posts = labelled_posts(40, seed=12).drop(columns="big5_e_score")
    posts[["mbti_e", "mbti_t"]] = 1 - posts[["mbti_e", "mbti_t"]]
    file = tmp_path_factory.mktemp("flipped") / "users.csv"
    posts.to_csv(file, index=False)
    settings = tiny(f"den.max_posts={3 * SAMPLE_SIZE}", "den.min_words=50", "train.epochs=1")
    return traitscope("train", file, "--register", "nightly", *settings).folder
