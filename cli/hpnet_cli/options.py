"""Arguments that several subcommands share. Rates stay text until `Intent.parse` reads them."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

BundlePath = Annotated[str, Argument(metavar="BUNDLE", help="A folder, or an s3:// address.")]
DataPath = Annotated[
    Path, Argument(metavar="DATA", help="Class folders, a CSV, an archive, parquet and more.")
]
Out = Annotated[str, Option(metavar="BUNDLE", help="The new bundle's folder or s3:// address.")]
TargetError = Annotated[
    str | None, Option(metavar="RATE", help="Certify at most this error, such as 0.02 or 2%.")
]
MaxMiss = Annotated[
    list[str] | None,
    Option(metavar="CLASS=RATE", help="At most this share of CLASS is accepted as another class."),
]
MaxWrong = Annotated[
    list[str] | None,
    Option(metavar="CLASS=RATE", help="At most this share of the answers CLASS is wrong."),
]
RejectRate = Annotated[
    str | None, Option(metavar="RATE", help="Reject about this share of images.")
]
Threshold = Annotated[
    str | None, Option(metavar="T", help="Reject images whose hardness exceeds this, from 0 to 1.")
]
Budget = Annotated[
    str | None,
    Option(metavar="RATE", help="Mean classifier cost, as a share of always using the costliest."),
]
Device = Annotated[
    str, Option(envvar="HPNET_DEVICE", metavar="auto|cpu|cuda", help="Where to run.")
]
GroupBy = Annotated[
    str | None,
    Option(
        metavar="COLUMN|folder|none",
        help="What marks related images, which stay in one split. By default it is found out.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the figures as JSON.")]
ModelsDir = Annotated[
    str | None,
    Option(metavar="FOLDER", help="Bundles to swap to, and those learnt.  [default: models]"),
]
NoPromote = Annotated[
    bool, Option("--no-promote", help="Leave each certified model for an admin to promote.")
]

Policy = dict[str, Any]
"""The values of the options in `_POLICY`, as keywords for `Intent.parse`."""
_POLICY = {
    "target_error": TargetError,
    "max_miss": MaxMiss,
    "max_wrong": MaxWrong,
    "reject_rate": RejectRate,
    "threshold": Threshold,
    "budget": Budget,
}
_Command = Callable[..., None]


def with_policy(*, threshold: bool) -> Callable[[_Command], _Command]:
    """Shows typer the policy's options in place of a command's keyword `policy`."""
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _POLICY.items()
        if threshold or name != "threshold"
    ]

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def run(**given: Any) -> None:
            policy = {option.name: given.pop(option.name) for option in added}
            command(**given, policy=policy)

        own = signature(command)
        shown = [
            parameter
            for each in own.parameters.values()
            for parameter in (added if each.name == "policy" else [each])
        ]
        run.__signature__ = own.replace(parameters=shown)  # type: ignore[attr-defined]
        return run

    return decorate
