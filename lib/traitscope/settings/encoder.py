"""The encoder's settings."""

from traitscope.encoder.choices import Pooling, Precision
from traitscope.settings.section import Section, setting


class EncoderSettings(Section):
    """The language model that reads each post. After training, only `precision` can be changed."""

    name: str = setting(
        "sentence-transformers/all-MiniLM-L6-v2", "A model on the Hugging Face hub, or a folder."
    )
    revision: str = setting("", "The branch or commit on the hub. Default: the main branch.")
    pooling: Pooling = setting(
        "two_layers",
        "How a post's embedding is made: from the mean token of both the middle and the last "
        "layer, from that of the last layer alone, or from the `[CLS]` token.",
    )
    max_tokens: int = setting(
        70, "The maximum length of a post in tokens, including special tokens.", ge=8, le=512
    )
    precision: Precision = setting(
        "auto",
        "The number format. `auto` uses bf16 if the hardware supports it, int8 for MiniLM on x86 "
        "without VNNI, and otherwise fp32.",
    )
