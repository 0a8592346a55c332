"""`traitscope fit-topics`: fit SLDA and label the posts."""

from traitscope.spark.users import users_table
from traitscope.workflows.ingest import read_dump
from traitscope.workflows.reporting import add_report
from traitscope.workflows.request import Request
from traitscope.workflows.run import running
from traitscope.workflows.slda_stages import label_posts, prepare_topics


def run(request: Request) -> None:
    with running(request) as job:
        designer = prepare_topics(job, None)
        model, files, posts, sums = label_posts(job, designer, read_dump(job).posts)
        job.output.add_table("posts", files)
        job.notes.append(f"Apply these topics to another dump with --topics {request.out}")
        add_report(job, model, posts, users_table(sums, model, None, {}))
