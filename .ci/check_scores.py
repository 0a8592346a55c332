"""Checks the folder that an installed traitscope scored, and the encoder on this torch."""

import sys

from numpy.linalg import norm

import traitscope
from traitscope.encoder.linear import has_onednn
from traitscope.encoder.model import Encoder
from traitscope.settings.den import MINILM, EncoderSettings

assert traitscope.__file__.startswith(sys.prefix), traitscope.__file__
results = traitscope.Results(sys.argv[1])
scored = results.users.query("status == 'ok'")
assert len(scored) and scored[["pen_extraversion", "mbti_e"]].notna().all(axis=None)
assert results.report.html and not results.manifest["mlflow"]["unlogged"]

# Each precision of a transformer calls other private operators of torch.
posts = ["We walked to the lake and back.", "Nobody told me that the shop had closed!"]
exact = Encoder(EncoderSettings(name=MINILM, precision="fp32")).embed(posts)
for precision in ["bf16", "int8"] if has_onednn("cpu") else ["bf16"]:
    error = norm(
        Encoder(EncoderSettings(name=MINILM, precision=precision)).embed(posts) - exact
    ) / norm(exact)
    print(f"{precision} departs from fp32 by {error:.3f}")
    assert 0 < error < 0.1
