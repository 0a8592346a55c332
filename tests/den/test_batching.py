import numpy as np
import pytest
import torch

from traitscope.encoder.batching import Batches
from traitscope.encoder.model import Encoder


def test_an_encoder_out_of_memory_halves_its_batches_and_gives_the_same(recipe):
    texts = [f"post number {'very ' * (n % 9)}{n}" for n in range(300)]
    encoder, sizes = Encoder(recipe.encoder_settings), []

    def small_gpu(_, arguments):
        sizes.append(len(arguments[0].ids))
        if sizes[-1] > 200:
            raise torch.OutOfMemoryError

    encoder.embed(texts[:1])
    encoder._batches = Batches(2048)
    encoder.transformer.register_forward_pre_hook(small_gpu)
    np.testing.assert_allclose(encoder.embed(texts), recipe.encoder.embed(texts), atol=1e-5)
    assert [size > 200 for size in sizes[:5]] == [True] * 4 + [False]
    assert max(sizes[4:]) <= 128


def test_one_item_that_does_not_fit_is_an_error():
    def never_fits(_):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        Batches(8).map(never_fits, [2, 2, 2])
