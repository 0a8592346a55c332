import subprocess
import sys


def test_a_process_that_trained_ends_in_silence():
    script = (
        "from traitscope.performance import collect_garbage_seldom; collect_garbage_seldom()\n"
        "import torch; torch.optim.AdamW([torch.ones(2, requires_grad=True)])"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert ended.stderr == b""
