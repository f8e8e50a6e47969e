"""How many images of other things a bundle answers. It should answer none.

python -m benchmarks.rejection.strangers BUNDLE DIR...
"""

import sys
from pathlib import Path

from benchmarks.rejection.empty_frames import empty_frames
from benchmarks.runs import print_table
from hpnet import Predictor


def main(bundle, *folders):
    predictor, rows = Predictor.load(bundle), []
    photos = {name: sorted(Path(name).rglob("*.[jJ][pP]*[gG]")) for name in folders}
    for name, images in (photos | {"Blank frames and noise": empty_frames()}).items():
        reasons = [answer.reason for answer in predictor.predict_many(images)]
        rows.append([name, len(reasons), reasons.count("unfamiliar"), reasons.count(None)])
    print_table(["Images", "In all", "Unfamiliar", "Answered"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
