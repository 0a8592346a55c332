"""The `traitscope` command. Nothing heavy is imported until a command runs."""

import argparse
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, get_origin

from traitscope import __version__
from traitscope.errors import TraitscopeError
from traitscope.failures import exit_status, writing_to
from traitscope.garbage import collect_garbage_seldom

if TYPE_CHECKING:
    from traitscope.workflows.request import Request


@dataclass(frozen=True)
class Command:
    """`sections` are the settings whose flags it takes; the others are keys of `_ARGUMENTS`."""

    purpose: str
    sections: tuple[str, ...]
    options: tuple[str, ...] = ()
    operands: tuple[str, ...] = ("inputs", "out")


COMMANDS = {
    "score": Command(
        "Score every post and user of a dump.",
        ("score", "input", "output", "slda"),
        ("model", "topics", "only", "incremental", "backfill"),
    ),
    "explain": Command(
        "Show the posts, words and categories that moved one user's scores.",
        ("explain",),
        ("platform", "dump", "scorer", "json"),
        ("results", "user"),
    ),
    "compare": Command(
        "Compare two groups of users, two periods or two runs.",
        ("compare",),
        ("a", "b", "csv"),
        ("results", "other_results"),
    ),
    "export": Command(
        "Write a table as CSV that is safe to open in a spreadsheet.",
        ("export",),
        operands=("results", "file"),
    ),
    "ingest": Command("Turn a dump into the posts table.", ("input",)),
    "fit-topics": Command(
        "Fit SLDA and label the posts.", ("input", "output", "slda"), ("register",)
    ),
    "study": Command("Run the study of SLDA's paper.", ("input", "output", "slda", "study")),
    "train": Command("Train DEN on labelled users.", ("input", "train"), ("register",)),
    "evaluate": Command("Measure DEN beside baselines.", ("input", "evaluate"), ("model",)),
    "ablate": Command("Train and measure DEN's variants.", ("input", "train", "ablate")),
    "promote": Command(
        "Make a registered version the champion, if it is no worse.",
        ("input",),
        operands=("name", "version", "on", "work"),
    ),
    "rollback": Command("Undo the last promotion.", (), operands=("name",)),
}

_ARGUMENTS: dict[str, dict[str, Any]] = {
    "inputs": {"as": "inputs", "nargs": "+", "metavar": "INPUT", "help": "A file, folder or glob."},
    "out": {"required": True, "metavar": "DIR", "help": "The folder for the results."},
    "name": {"as": "name", "metavar": "NAME", "help": "A model in MLflow's registry."},
    "version": {"as": "version", "type": int, "metavar": "VERSION", "help": "The candidate."},
    "on": {
        "dest": "inputs",
        "nargs": "+",
        "required": True,
        "metavar": "INPUT",
        "help": "Input that neither version has seen; for DEN, with labels.",
    },
    "work": {
        "as": "--out",
        "default": "",
        "metavar": "DIR",
        "help": "Keep the comparison here. A cluster needs it, for its working files.",
    },
    "incremental": {
        "action": "store_true",
        "help": "Score only the dumps that --out does not hold yet, and merge them in.",
    },
    "backfill": {
        "action": "store_true",
        "help": "With --incremental: score everything again, by today's models.",
    },
    "model": {
        "metavar": "REF",
        "help": "A DEN model: a folder or models:/name@alias. Default: the starter model.",
    },
    "topics": {
        "metavar": "REF",
        "help": "An SLDA model: a folder or models:/name@alias. Default: fit one on the input.",
    },
    "only": {"choices": ["pen", "den"], "help": "Run one of the two models."},
    "register": {"metavar": "NAME", "help": "Register the model in MLflow under this name."},
    "results": {"as": "results", "metavar": "DIR", "help": "The --out folder of `score`."},
    "other_results": {
        "as": "other_results",
        "nargs": "?",
        "metavar": "OTHER_DIR",
        "help": "The folder of side B, if it has its own.",
    },
    "user": {"as": "user", "metavar": "USER", "help": "A user_id of the users table."},
    "platform": {"help": "The user's platform, if several have that id."},
    "dump": {
        "dest": "inputs",
        "nargs": "+",
        "default": [],
        "metavar": "INPUT",
        "help": "Where the posts' text is, if the dump has moved; or what `ingest` made of it.",
    },
    "scorer": {"as": "--model", "metavar": "REF", "help": "The DEN model, if it has moved."},
    "json": {"action": "store_true", "help": "Print JSON."},
    "a": {
        "action": "append",
        "default": [],
        "metavar": "CONDITION",
        "help": "Side A: community=NAME,..., platform=NAME,..., users=FILE or period=FIRST..LAST. "
        "Repeat it to narrow the side.",
    },
    "b": {
        "action": "append",
        "default": [],
        "metavar": "CONDITION",
        "help": "Side B, likewise. Default: the rest of DIR, or all of OTHER_DIR.",
    },
    "csv": {"default": "", "metavar": "FILE", "help": "Also write the table to this file."},
    "file": {"as": "csv", "metavar": "FILE", "help": "The CSV file to write."},
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    return exit_status(lambda: _run(argv))


def _run(argv: Sequence[str] | None) -> int:
    arguments = vars(_parser().parse_args(argv))
    _log_to_terminal()
    collect_garbage_seldom()
    request = _request(arguments)
    workflow = "score_incremental" if request.incremental else request.command
    with writing_to(request.csv and os.path.abspath(request.csv), "the CSV file"):
        importlib.import_module(f"traitscope.workflows.{workflow.replace('-', '_')}").run(request)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="traitscope",
        description="Score the personality language of every user in a social-media dump.",
    )
    parser.add_argument("--version", action="version", version=f"traitscope {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        sub = subparsers.add_parser(
            name, help=command.purpose, description=command.purpose, allow_abbrev=False
        )
        for argument in (*command.operands, *command.options):
            how = dict(_ARGUMENTS[argument])
            sub.add_argument(how.pop("as", f"--{argument}"), **how)
        sub.add_argument("--config", metavar="FILE", help="A TOML file of settings, or `paper`.")
        sub.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="Change one setting."
        )
        for section in command.sections:
            _add_setting_flags(sub, section)
    return parser


def _add_setting_flags(parser: argparse.ArgumentParser, section: str) -> None:
    from traitscope.settings.loading import declared_settings, flag_of

    group = parser.add_argument_group(f"{section} settings")
    for key, field in declared_settings().items():
        flag = flag_of(field)
        if not (key.startswith(f"{section}.") and flag):
            continue
        how: dict[str, Any] = {"metavar": key.partition(".")[2].upper()}
        if field.annotation is bool:
            how = {"action": "store_true"}
        elif get_origin(field.annotation) in (list, tuple):
            how["action"] = "append"
        text = (field.description or "").replace("%", "%%")
        group.add_argument(flag, dest=key, default=argparse.SUPPRESS, help=text, **how)


def _request(arguments: dict[str, Any]) -> "Request":
    from traitscope.settings.loading import load_settings
    from traitscope.workflows.request import Request

    flags = {key: arguments.pop(key) for key in list(arguments) if "." in key}
    settings = load_settings(arguments.pop("config"), arguments.pop("set"), flags)
    if arguments.get("backfill") and not arguments["incremental"]:
        raise TraitscopeError("--backfill goes with --incremental.")
    return Request(settings=settings, **arguments)


def _log_to_terminal() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("traitscope")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # These print a failed job's stack traces, which `main` has dealt with.
    for name in ("py4j", "DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        logging.getLogger(name).disabled = True
