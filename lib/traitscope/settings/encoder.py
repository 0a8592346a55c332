"""The encoder's settings."""

from traitscope.encoder.choices import Pooling, Precision
from traitscope.settings.section import Section, setting


class EncoderSettings(Section):
    """The transformer that reads each post. A trained model keeps all but the precision."""

    name: str = setting(
        "sentence-transformers/all-MiniLM-L6-v2", "A model on the Hugging Face hub, or a folder."
    )
    revision: str = setting("", "The hub's branch or commit; if empty, the main branch.")
    pooling: Pooling = setting(
        "two_layers",
        "A post's vector: its tokens' means in the middle and the last layer side by side, "
        "the last alone, or `[CLS]`.",
    )
    max_tokens: int = setting(70, "The longest post, special tokens included.", ge=8, le=512)
    precision: Precision = setting(
        "auto", "`auto` is bf16 with units for it, int8 for MiniLM on x86 without VNNI, else fp32."
    )
