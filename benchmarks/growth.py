"""How PEN's time and memory grow with the posts and the cores. Sizes are given in millions."""

import sys

from timing import command
from tweets import tweets_file

if __name__ == "__main__":
    for size in sys.argv[1:] or ["0.5", "5", "10", "1.6:1", "1.6:2"]:
        millions, _, cores = size.partition(":")
        file = tweets_file(round(float(millions) * 1e6))
        run = command("score", file, "--only", "pen", cores=int(cores) if cores else None)
        print(
            f"{millions} million posts on {cores or 'all'} cores: {run.seconds:.0f} s, "
            f"peak MiB {run.memory}, stages {run.manifest['seconds']}",
            flush=True,
        )
