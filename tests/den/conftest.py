import pytest

from den.made_up import TINY_BERT, labelled_posts, write_corpus
from traitscope.den.training import Recipe, train_model
from traitscope.den.word_vectors import word_vectors
from traitscope.encoder.model import Encoder
from traitscope.settings.den import DenSettings, EncoderSettings, TrainSettings
from traitscope.store.location import Location
from traitscope.text.dictionary import open_dictionary


@pytest.fixture(scope="session")
def recipe():
    den, dictionary = DenSettings(), open_dictionary()
    settings = EncoderSettings(name=TINY_BERT, precision="fp32")
    encoder = Encoder(settings)
    vectors = word_vectors(den, dictionary, encoder)
    return Recipe(den, TrainSettings(epochs=3), settings, encoder, dictionary, vectors)


@pytest.fixture(scope="session")
def corpus(recipe, tmp_path_factory):
    posts = labelled_posts(150)
    posts.loc[posts["user_id"].str.endswith("7"), "mbti_t"] = None
    traits = ["mbti_e", "mbti_t", "big5_e_score"]
    return write_corpus(tmp_path_factory.mktemp("corpus"), recipe, posts, traits)


@pytest.fixture(scope="session")
def split(corpus):
    return corpus.split(0.2, 0.2, seed=1)


@pytest.fixture(scope="session")
def model(recipe, corpus, split, tmp_path_factory):
    checkpoint = Location.of(tmp_path_factory.mktemp("epochs") / "checkpoint")
    return train_model(recipe, corpus, split, checkpoint)
