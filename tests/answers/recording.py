"""The scripts beside this one ask other libraries for answers, which the tests then read."""

import json
from pathlib import Path

import numpy as np


def save(script, cases):
    """Writes {case: {name: array}} to the JSON file that is named like the script."""

    def line(name, array):
        array = np.asarray(array)
        values = [float(f"{x:.9g}") if array.dtype.kind == "f" else int(x) for x in array.flat]
        fields = {"shape": array.shape, "values": values}
        return f'  "{name}": {json.dumps(fields, separators=(",", ":"))}'

    blocks = (
        f'"{case}": {{\n' + ",\n".join(line(*each) for each in arrays.items()) + "\n}"
        for case, arrays in cases.items()
    )
    Path(script).with_suffix(".json").write_text("{\n" + ",\n".join(blocks) + "\n}\n")
