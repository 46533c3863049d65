"""The table from ATen ops to spec ops.

A translation takes an example of the node's result, and then the op's arguments in the order of its
schema, with defaults filled in and tensors as Values. It returns a Value, or one for each result of
a tuple, with None for those that it cannot give.
"""

from collections.abc import Callable, Sequence

from tenon.torch.table import linear, movement, normalization, pointwise
from tenon.torch.values import Value

type Translation = Callable[..., Value | Sequence[Value | None]]

TRANSLATIONS: dict[object, Translation] = {
    **linear.ROWS,
    **movement.ROWS,
    **movement.VIEWS,
    **normalization.ROWS,
    **pointwise.ROWS,
}

#: Ops whose results share the memory of their first argument.
VIEWS = frozenset(movement.VIEWS)
