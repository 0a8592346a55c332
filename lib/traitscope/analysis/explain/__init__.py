"""Why a user got a score."""
