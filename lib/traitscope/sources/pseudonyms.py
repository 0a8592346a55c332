"""Keyed hashes in place of user and post ids, and file names that only the key can read."""

import base64
import hashlib
import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from traitscope.errors import TraitscopeError
from traitscope.store.arrow_tables import each_distinct
from traitscope.store.schema import PROFILE_PREFIX

KEY_VARIABLE = "TRAITSCOPE_PSEUDONYM_KEY"
_SHORTEST_KEY = 8
_SEALED = "sealed:"


@dataclass(frozen=True)
class Pseudonyms:
    key: bytes = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        secret = os.environ.get(KEY_VARIABLE, "")
        if len(secret) < _SHORTEST_KEY:
            raise TraitscopeError(
                f"--pseudonymise needs a secret of at least {_SHORTEST_KEY} characters in "
                f"{KEY_VARIABLE}.\nMake one with `openssl rand -hex 32`, and keep it: "
                "the same key gives the same pseudonyms."
            )
        return cls(hashlib.blake2b(os.fsencode(secret)).digest())

    @cached_property
    def fingerprint(self) -> str:
        """Tells one key from another, and is slow, so that it does not help to guess a weak one."""
        return hashlib.pbkdf2_hmac("sha256", self.key, b"traitscope", 200_000, 8).hex()

    def of(self, name: str) -> str:
        return hashlib.blake2b(name.encode(), key=self.key, digest_size=16).hexdigest()

    def of_user(self, platform: str, user_id: str) -> str:
        """What `replace` makes of one user's id."""
        return self.of(f"user_id\0{platform}\0{user_id}")

    def replace(self, table: pa.Table, column: str) -> pa.Table:
        """The table with a column of ids hashed, each together with its platform."""
        named = pc.binary_join_element_wise(column, table["platform"], table[column], "\0")
        ids = each_distinct(named, self.of, pa.string())
        return table.set_column(table.column_names.index(column), column, ids)

    def hide_profiles(self, posts: pa.Table) -> pa.Table:
        """The posts without the user names that the communities of profiles hold."""

        def hidden(community: str) -> str:
            is_profile = community.startswith(PROFILE_PREFIX)
            return PROFILE_PREFIX + self.of(f"community\0{community}") if is_profile else community

        communities = each_distinct(posts["community"], hidden, pa.string())
        return posts.set_column(posts.column_names.index("community"), "community", communities)

    def seal(self, path: str) -> str:
        """A file may be named after a user. The same path is always encrypted alike."""
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        sealed = AESSIV(self._sealing_key).encrypt(path.encode(errors="surrogateescape"), None)
        return _SEALED + base64.urlsafe_b64encode(sealed).decode()

    def unseal(self, stored: str) -> str:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        sealed = base64.urlsafe_b64decode(stored.removeprefix(_SEALED))
        try:
            return AESSIV(self._sealing_key).decrypt(sealed, None).decode(errors="surrogateescape")
        except InvalidTag:
            raise TraitscopeError(
                f"The results were pseudonymised with another key. Set {KEY_VARIABLE} to that one."
            ) from None

    @property
    def _sealing_key(self) -> bytes:
        return hashlib.blake2b(key=self.key, person=b"paths").digest()


def stored_path(path: str, pseudonyms: Pseudonyms | None) -> str:
    """A dump's path as the results keep it."""
    return pseudonyms.seal(path) if pseudonyms else path


def real_path(stored: str) -> str:
    return Pseudonyms.from_environment().unseal(stored) if stored.startswith(_SEALED) else stored
