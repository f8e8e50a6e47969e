"""`hpnet train` and `hpnet calibrate`: the commands that write a bundle."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hpnet_cli import options


@options.with_policy(threshold=False)
def train(
    data: options.DataPath,
    out: options.Out,
    *,
    policy: options.Policy,
    recipe: Annotated[str, Option(metavar="default|paper", help="How to train.")] = "default",
    thorough: Annotated[
        bool, Option("--thorough", help="Spend compute to leave fewer images to people.")
    ] = False,
    classifier: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A timm or Hugging Face model, convnet, or an .onnx file."),
    ] = None,
    hpnet: Annotated[str | None, Option(metavar="NAME", help="The HP-Net's network.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="For networks that learn.")] = None,
    size: Annotated[
        int | None,
        Option(metavar="PIXELS", help="The input has the area of a square of this side."),
    ] = None,
    fine_tune: Annotated[
        bool | None, Option("--fine-tune/--frozen", help="Whether pretrained trunks learn too.")
    ] = None,
    always_review: Annotated[
        list[str] | None, Option(metavar="LABEL", help="Reject every image predicted as this.")
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A wrapped classifier's classes, one a line.")
    ] = None,
    preprocess: Annotated[
        Path | None,
        Option(metavar="FILE", help="JSON: what an ONNX file doesn't say itself."),
    ] = None,
    blend: Annotated[
        bool, Option("--blend", help="Let the HP-Net change a wrapped classifier's answers.")
    ] = False,
    int8: Annotated[
        bool | None, Option(help="Try INT8. The default for all but a wrapped classifier.")
    ] = None,
    reviewed: Annotated[
        list[Path] | None, Option(metavar="FOLDER", help="Reviewed images, only to train on.")
    ] = None,
    group_by: options.GroupBy = None,
    keep_splits_of: Annotated[
        str | None, Option(metavar="BUNDLE", help="Keep each image in the split it had there.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="The HTML report.  [default: BUNDLE-report.html]")
    ] = None,
    json: options.Json = False,
    seed: Annotated[int, Option(metavar="N", help="Decides the splits and the training.")] = 0,
    device: options.Device = "auto",
) -> None:
    """Train an HP-Net and a classifier, and certify them. Run it again to resume."""
    from hpnet.bundle.locations import locate, on_disk
    from hpnet_cli.commands.evaluate import show
    from hpnet_training import api

    report = report or Path(f"{on_disk(locate(out).expanduser())}-report.html")
    try:
        result = api.train(
            data,
            out,
            **policy,
            recipe=recipe,
            thorough=thorough,
            classifier=classifier,
            hpnet=hpnet,
            epochs=epochs,
            size=size,
            fine_tune=fine_tune,
            always_review=always_review,
            labels=labels,
            preprocess=preprocess,
            blend=blend,
            int8=int8,
            reviewed=reviewed,
            group_by=group_by,
            keep_splits_of=keep_splits_of,
            seed=seed,
            device=device,
        )
    except api.TargetMissed as missed:
        show(missed.result, json, report)
        raise
    show(result, json, report)


@options.with_policy(threshold=False)
def calibrate(
    bundle: options.BundlePath,
    data: options.DataPath,
    out: options.Out,
    *,
    policy: options.Policy,
    add: Annotated[
        bool, Option("--add", help="Keep the bundle's calibration images, and add these.")
    ] = False,
    group_by: options.GroupBy = None,
    device: options.Device = "auto",
) -> None:
    """Certify a bundle's networks again, on new labelled images or on this machine."""
    from hpnet_training import api

    result = api.calibrate(bundle, data, out, **policy, add=add, group_by=group_by, device=device)
    print(result)
