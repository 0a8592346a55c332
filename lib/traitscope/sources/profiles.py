"""The user that the address of a profile stands for."""

import re
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

_ADDRESS = re.compile(r"(?:https?://\S+|(?:[\w-]+\.)+[a-z]{2,}/\S+)")
_TWITTER = re.compile(r"(?:\w+\.)?(?:twitter|x)\.com")
_TWITTER_PATH = re.compile(r"/(?:i/user/|@|(?!(?:i|intent|search|hashtag|home)\b))(\w+)(?:/.*)?")
_REDDIT = re.compile(r"(?:\w+\.)?reddit\.com")
_REDDIT_PATH = re.compile(r"/?(?:u/|user/|r/u_)([\w-]+)(?:/.*)?")
_BLUESKY = re.compile(r"(?:\w+\.)?bsky\.app")
_BLUESKY_PATH = re.compile(r"/profile/@?([^/]+)(?:/.*)?")
# Mastodon's pages and actors, and those of Lemmy, Friendica and PeerTube.
_FEDIVERSE_PATH = re.compile(
    r"(?:/web|/deck)?/(?:@|(?:users?|u|profile|accounts)/)([^/@]+)(?:@([^/]+))?(?:/.*)?"
)
_NUMBERED_ACCOUNT = re.compile(r"/(?:ap/users|web/accounts)/(\d+)(?:/.*)?")
_OTHER_SCHEME = re.compile(r"(?:at://|acct:)@?([^/]+)(?:/.*)?")


class NoProfile(ValueError):
    """The address is of a platform that we know, but names nobody."""


def names_in(address: str) -> set[str]:
    """The ids and handles that a lower-case address may mean; none if it is no address."""
    if found := _OTHER_SCHEME.fullmatch(address) or _REDDIT_PATH.fullmatch(address):
        return {found[1]}
    if not _ADDRESS.fullmatch(address):
        return set()
    try:
        url = urlsplit(address.replace("/#!/", "/") if "://" in address else f"//{address}")
    except ValueError:
        return set()
    path = unquote(url.path).rstrip("/")
    if name := _on_platform(url, path):
        return {name}
    if found := _NUMBERED_ACCOUNT.fullmatch(path):
        return {f"https://{url.netloc}/ap/users/{found[1]}"}
    return {f"https://{url.netloc}{path}", *filter(None, [fediverse_handle(url.netloc, path)])}


def fediverse_handle(server: str, path: str) -> str | None:
    """`name@server`, if the path of an account or of one of its posts has the name."""
    found = _FEDIVERSE_PATH.fullmatch(path)
    return f"{found[1]}@{found[2] or server}" if found else None


def _on_platform(url: SplitResult, path: str) -> str | None:
    if _TWITTER.fullmatch(url.netloc):
        query = parse_qs(url.query)
        if path.startswith("/intent/") and (
            named := query.get("user_id") or query.get("screen_name")
        ):
            return named[0]
        found = _TWITTER_PATH.fullmatch(path)
    elif _REDDIT.fullmatch(url.netloc):
        found = _REDDIT_PATH.fullmatch(path)
    elif _BLUESKY.fullmatch(url.netloc):
        found = _BLUESKY_PATH.fullmatch(path)
    else:
        return None
    if not found:
        raise NoProfile
    return found[1]
