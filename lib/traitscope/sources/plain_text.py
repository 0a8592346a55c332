"""The work on a post's text: its plain wording, its language and its number of words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from traitscope.sources.records import Format
from traitscope.text.language import reads_as_english
from traitscope.text.words import SplitTexts


def with_wording(posts: pa.Table, format: Format) -> pa.Table:
    """The posts with plain `text`, `is_english` and `n_words`, unless they have them already."""
    if "n_words" in posts.column_names:
        return posts
    texts = _without_nul(format.plain_text(posts["text"].combine_chunks().fill_null("")))
    split = SplitTexts(texts)
    return (
        posts.set_column(posts.column_names.index("text"), "text", texts)
        .append_column("is_english", reads_as_english(split))
        .append_column("n_words", pa.array(split.n_words))
    )


def _without_nul(texts: pa.Array) -> pa.Array:
    content = texts.buffers()[2]
    has_nul = content is not None and not np.frombuffer(content, np.uint8).all()
    return pc.replace_substring(texts, "\0", " ") if has_nul else texts
