"""The driver's peak memory in `fit-topics`, as the posts grow and their vocabulary does not."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
from pen_labels import DATA, SENTIMENT140


def measure(tweets: pd.DataFrame, copies: int, folder: Path) -> dict[str, float]:
    posts = pd.concat([tweets] * copies, ignore_index=True)
    posts.assign(post_id=posts.index.astype(str)).to_parquet(folder / "posts.parquet")
    command = [sys.executable, "-m", "traitscope", "fit-topics", "posts.parquet", "--out", "out"]
    driver = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while driver.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, driver.memory_info().rss)
        time.sleep(0.05)
    manifest = json.loads((folder / "out" / "manifest.json").read_bytes())
    return {"posts": len(posts), "shards": manifest["fit"]["shards"], "driver_mb": peak // 2**20}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    source = parser.parse_args().data / SENTIMENT140
    columns = {"usecols": [4, 5], "names": ["user_id", "text"], "keep_default_na": False}
    tweets = pd.read_csv(source, encoding="latin-1", dtype=str, **columns)
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            print(measure(tweets, copies, Path(folder)))
