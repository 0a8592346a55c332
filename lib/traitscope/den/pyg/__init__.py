"""DEN in PyTorch Geometric. Import that library only below this package, which makes it load."""

from contextlib import nullcontext
from unittest.mock import patch

import torch

# PyG compiles a few classes with TorchScript as it loads, and newer torch no longer has that.
_has_script = hasattr(torch.jit, "script")
with nullcontext() if _has_script else patch("torch.jit.script", lambda plain: plain, create=True):
    import torch_geometric  # noqa: F401
