"""`traitscope score`: read, clean, SLDA, graphs, DEN, report."""

from traitscope.den.description import DenDescription
from traitscope.den.starter import STARTER_MODEL
from traitscope.spark.users import users_table
from traitscope.workflows.den_stages import score_den
from traitscope.workflows.ingest import read_dump
from traitscope.workflows.reporting import add_report
from traitscope.workflows.request import Request
from traitscope.workflows.run import running
from traitscope.workflows.slda_stages import label_posts, prepare_topics


def run(request: Request) -> None:
    with running(request) as job:
        topics = prepare_topics(job) if request.only != "den" else None
        den = (
            job.use_model("den", request.model or str(STARTER_MODEL))
            if request.only != "pen"
            else None
        )
        posts = read_dump(job).posts

        if topics:
            slda, written = label_posts(job, topics, posts)
        else:
            kept = posts if job.settings.output.text else posts.drop("text")
            with job.stage("posts", "Writing posts"):
                slda, written = None, job.write_table("posts", kept)
        traits = score_den(job, den, posts) if den else None

        with job.stage("users", "Writing users"):
            users = job.write_table("users", users_table(written, slda, traits))
        names = DenDescription.load(den.folder).trait_names if den else []
        add_report(job, slda, written, users, names)
