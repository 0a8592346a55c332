"""The archive that Twitter gives the owner of an account."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from traitscope.errors import TraitscopeError
from traitscope.settings.input import InputSettings
from traitscope.sources.dates import timestamp
from traitscope.sources.files import InputFile
from traitscope.sources.json_records import JsonDocument
from traitscope.sources.records import Item, Post
from traitscope.sources.twitter import Twitter, User

# The other scripts hold direct messages, likes, deleted tweets, and headers without text.
TWEETS_SCRIPT = re.compile(r"\s*window\.YTD\.(?:community_)?tweets?\.part\d+\s*=")
TWEETS_FILE = r"(?:community-)?tweets?(?:-part\d+)?\.js"
_SECOND = 1_000_000


class TwitterArchive(Twitter):
    """The author is in `account.js`, and the whole of a long tweet in `note-tweet.js`."""

    name = "twitter-archive"

    def __init__(self, file: InputFile, settings: InputSettings) -> None:
        account = next(_entries(file, r"account\.js", "account", settings), {})
        if "accountId" not in account:
            raise TraitscopeError(
                f"{file} does not say whose tweets it holds. "
                "Keep the archive's account.js beside it, or give the whole archive."
            )
        self._owner = User(id=account["accountId"], username=account.get("username"))
        notes = _entries(file, r"note-tweet(?:-part\d+)?\.js", "noteTweet", settings)
        self._long_texts = {
            (timestamp(note.get("createdAt")) or 0) // _SECOND: note.get("core", {}).get("text")
            for note in notes
        }

    def owner(self) -> User:
        return self._owner

    def read(self, record: Any) -> Iterable[Item]:
        for item in super().read(record):
            if isinstance(item, Post) and item.created_at and "…" in (item.text or ""):
                # Nothing but its time links a note to its tweet.
                second = item.created_at // _SECOND
                notes = (self._long_texts.get(second + lag) for lag in (0, -1, 1))
                item.text = next((note for note in notes if _continues(item, note)), item.text)
            yield item


def _continues(post: Post, note: str | None) -> bool:
    words = re.findall(r"[^\W\d]+", (post.text or "").rpartition("…")[0])
    return bool(note and words and all(word in note for word in words[-3:] if word != "amp"))


def _entries(
    beside: InputFile, name: str, wrapper: str, settings: InputSettings
) -> Iterator[dict[str, Any]]:
    for file in beside.siblings(name):
        for _, record in JsonDocument(file, settings).records(None):
            if isinstance(record, dict):
                yield record.get(wrapper, record)
