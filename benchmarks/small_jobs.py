"""A hundred posts from the command line, and one user through a loaded MLflow model."""

import os
import statistics
from functools import partial
from itertools import islice

import mlflow
import pandas as pd
from timing import REPEATS, WORK, command, seconds
from tweets import tweets

from traitscope.den.starter import STARTER_MODEL
from traitscope.tracking.packaging import log_model

if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    os.chdir(WORK)
    stream = tweets(1000)
    # Five users with enough words, so that DEN has to run.
    posts = pd.DataFrame({"user_id": [*"abcde"] * 20, "text": islice(stream, 100)})
    posts.to_csv("hundred.csv", index=False)
    for arguments in (["score"], ["score", "--only", "pen"], ["ingest"]):
        runs = [command(arguments[0], "hundred.csv", *arguments[1:]) for _ in range(REPEATS)]
        times = ", ".join(f"{run.seconds:.1f}" for run in runs)
        print(f"{' '.join(arguments)} on 100 posts: {times} s; {runs[-1].manifest['seconds']}")
    run_id = mlflow.MlflowClient().create_run("0").info.run_id
    model = mlflow.pyfunc.load_model(log_model(STARTER_MODEL, run_id))
    users = [pd.DataFrame({"posts": [list(islice(stream, 100))]}) for _ in range(9)]
    times = [seconds(partial(model.predict, user)) for user in users]
    print(
        f"One user with 100 tweets: {statistics.median(times):.2f} s; the first, {times[0]:.2f} s"
    )
