"""Keyed hashes in place of user and post ids."""

import hashlib
import os
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from traitscope.errors import TraitscopeError

KEY_VARIABLE = "TRAITSCOPE_PSEUDONYM_KEY"
_SHORTEST_KEY = 8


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

    def replace(self, table: pa.Table, column: str) -> pa.Table:
        """The table with a column of ids hashed, each together with its platform."""
        named = pc.binary_join_element_wise(column, table["platform"], table[column], "\0")
        coded = named.combine_chunks().dictionary_encode()
        hashes = [
            hashlib.blake2b(name.encode(), key=self.key, digest_size=16).hexdigest()
            for name in coded.dictionary.to_pylist()
        ]
        ids = pa.array(hashes, pa.string()).take(coded.indices)
        return table.set_column(table.column_names.index(column), column, ids)
