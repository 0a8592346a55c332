"""`traitscope study`: the evaluation of SLDA's paper, on any dump."""

from traitscope.analysis.study.tables import TooLittleData, page
from traitscope.errors import TraitscopeError, require_extra
from traitscope.workflows.request import Request
from traitscope.workflows.run import running


def run(request: Request) -> None:
    require_extra("study", "The study")
    if request.settings.slda.refine:
        raise TraitscopeError("The study measures the topic model alone: run it without --refine.")
    from traitscope.workflows.study_parts import PARTS, Study

    asked_for = request.settings.study.parts
    with running(request) as job:
        study = Study(job)
        tables = study.label_posts()
        for name, (doing, part) in PARTS.items():
            if asked_for and name not in asked_for:
                continue
            try:
                with job.stage(name, doing):
                    tables += part(study)
            except TooLittleData as reason:
                if asked_for:
                    raise TraitscopeError(f"--part {name} cannot run. {reason}") from None
                job.notes.append(f"Left out: {name}. {reason}")
        files = {table.file_name: table.csv() for table in tables}
        for file_name, text in (files | {"study.md": page(tables, job.notes)}).items():
            job.output.add_file(file_name, text)
            job.tracker.log_text(file_name, text)
        for table in tables:
            job.metrics |= table.metrics()
        job.notes.append("The tables are in study.md.")
