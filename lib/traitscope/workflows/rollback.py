"""`traitscope rollback`: undo the last promotion."""

from traitscope.tracking.aliases import roll_back
from traitscope.workflows.request import Request


def run(request: Request) -> None:
    print(f"The champion of {request.name} is version {roll_back(request.name)} again.")
