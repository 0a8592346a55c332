"""`traitscope score`: read, clean, SLDA, graphs, DEN, report."""

from traitscope.spark.samples import user_samples
from traitscope.spark.users import user_sums, users_table
from traitscope.workflows.category_stages import add_categories, prepare_dictionary
from traitscope.workflows.den_stages import prepare_den, score_den
from traitscope.workflows.ingest import read_dump
from traitscope.workflows.period_stages import add_periods, score_den_with_periods
from traitscope.workflows.reporting import add_report
from traitscope.workflows.request import Request
from traitscope.workflows.run import running
from traitscope.workflows.slda_stages import label_posts, prepare_topics


def run(request: Request) -> None:
    with running(request) as job:
        topics = prepare_topics(job, request.topics) if request.only != "den" else None
        den = prepare_den(job, request.model) if request.only != "pen" else None
        dictionary = prepare_dictionary(job) if job.settings.score.has_categories else None
        posts = read_dump(job).posts

        if topics:
            slda, files, written, sums = label_posts(job, topics, posts)
            job.output.add_table("posts", files)
        else:
            kept = posts if job.settings.output.text else posts.drop("text")
            with job.stage("posts", "Writing posts"):
                slda, written = None, job.write_table("posts", kept)
            sums = user_sums(written, None)
        traits = traits_by_period = None
        window, trait_names = job.settings.score.window, den.description.trait_names if den else []
        if den and window:
            traits, traits_by_period = score_den_with_periods(job, den, posts, window)
        elif den:
            samples = user_samples(posts, den.description.den.max_posts)
            traits = score_den(job, den, samples, posts, job.counts.kept)

        with job.stage("users", "Writing users"):
            users = job.write_table("users", users_table(sums, slda, traits, job.versions))
        if window:
            add_periods(job, window, written, slda, traits_by_period, trait_names)
        if dictionary:
            add_categories(job, dictionary, posts)
        add_report(job, slda, written, users, trait_names)
