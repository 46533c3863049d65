"""Walks an ATen graph, and asks the table for each node's spec ops."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any

import sympy
import torch
from torch import fx
from torch._subclasses import FakeTensor
from torch.fx.experimental.symbolic_shapes import free_symbols

import tenon
from tenon.torch.table import TRANSLATIONS, VIEWS
from tenon.torch.values import DATA_TYPES, Unsupported, Value, require

aten = torch.ops.aten
WEIGHT_PRODUCTS = (aten.addmm.default, aten.convolution.default, aten.mm.default)


def example(node: fx.Node) -> Any:
    """What tracing saw the node give."""
    return node.meta.get("val")


def symbols_around(node: fx.Node) -> set[sympy.Symbol]:
    """The sizes on which a node's inputs and results depend."""
    leaves = torch.utils._pytree.tree_leaves([example(n) for n in (node, *node.all_input_nodes)])
    symbolic = (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)
    return {s for leaf in leaves if isinstance(leaf, symbolic) for s in free_symbols(leaf)}


class Translation:
    """Sorts the nodes of a graph by who runs them."""

    def __init__(self, graph: fx.Graph) -> None:
        #: The inputs that give each symbolic size when the graph is called.
        self.symbols = {
            example(node).node.expr: node
            for node in graph.find_nodes(op="placeholder")
            if isinstance(example(node), torch.SymInt)
        }
        self.values: dict[fx.Node, Value] = {}
        #: The node behind each spec op, in running order.
        self.origins: dict[Value, fx.Node] = {}
        #: The nodes that PyTorch runs.
        self.foreign: list[fx.Node] = []
        #: Views and sizes. Tenon has its own, and PyTorch makes those that it needs itself, so that
        #: results alias as they do in eager mode.
        self.on_demand: set[fx.Node] = set()
        self._tuples: dict[object, Any] = {}
        for node in graph.nodes:
            self._visit(node)

    def restless_nodes(self, output: fx.Node) -> set[fx.Node]:
        """In a graph that returns a growing cache, the nodes that depend on a size like its length.

        Those are the sizes on which no product by weights depends.
        """
        symbols = {node: symbols_around(node) for node in set(self.origins.values())}
        common = {s for node in symbols if node.target in WEIGHT_PRODUCTS for s in symbols[node]}
        if symbols_around(output) <= common:
            return set()
        return {node for node, own in symbols.items() if own - common}

    def _visit(self, node: fx.Node) -> None:
        whole = node.args[0] if node.target is operator.getitem else None
        if node.op != "call_function":
            self._supply(node)
        elif whole in self._tuples:
            if node.users:
                self._define(node, self._tuples[whole][node.args[1]])
            if whole in self.on_demand:
                self.on_demand.add(node)
        elif isinstance(example(node), torch.SymInt) and self._can_hold(example(node)):
            self.on_demand.add(node)
        else:
            try:
                self._translate(node)
            except Unsupported:
                self.foreign.append(node)
                self._supply(node)

    def _supply(self, node: fx.Node) -> None:
        tensor = example(node)
        if isinstance(tensor, torch.Tensor) and self._can_hold(tensor):
            self._define(node, Value(tensor.dtype))

    def _define(self, node: fx.Node, value: Value) -> None:
        value.shape = example(node).shape
        self.values[node] = value

    def _can_hold(self, result: Any) -> bool:
        if isinstance(result, torch.SymInt):
            return set(free_symbols(result)) <= self.symbols.keys()
        if isinstance(result, list | tuple):
            return all(each is None or self._can_hold(each) for each in result)
        return (
            type(result) is FakeTensor
            and result.device.type == "cpu"
            and result.layout == torch.strided
            and result.dtype in DATA_TYPES
            and result.ndim <= tenon.max_rank
            and not result.is_neg()
            and set(free_symbols(result)) <= self.symbols.keys()
        )

    def _translate(self, node: fx.Node) -> None:
        require(node.target in TRANSLATIONS and self._can_hold(example(node)))
        result = TRANSLATIONS[node.target](example(node), *self._arguments(node))
        if isinstance(result, Value):
            self._adopt(node, [result])
            self._define(node, result)
        else:
            require(all(user.target is operator.getitem for user in node.users))
            parts = [user for user in node.users if user.users]
            require(all(example(part) is not None for part in parts))
            self._adopt(node, [result[part.args[1]] for part in parts])  # type: ignore[index]
            self._tuples[node] = result
        if node.target in VIEWS:
            self.on_demand.add(node)

    def _arguments(self, node: fx.Node) -> Iterator[Any]:
        def operand(argument: fx.Node) -> Any:
            require(self._can_hold(example(argument)))
            return self.values.get(argument, example(argument))

        given, named = fx.map_arg((node.args, node.kwargs), operand)
        yield from given
        for parameter in node.target._schema.arguments[len(given) :]:  # type: ignore[union-attr]
            yield named.get(parameter.name, parameter.default_value)

    def _adopt(self, node: fx.Node, results: Sequence[Value | None]) -> None:
        """Records the node's spec ops, if Tenon takes them all."""
        fresh: dict[Value, fx.Node] = {}

        def check(value: Value) -> None:
            if value.kind is None or value in self.origins or value in fresh:
                return
            for each in value.inputs:
                check(each)
            try:
                tenon.validated(value.as_op(0, range(1, len(value.inputs) + 1)))
            except tenon.Error as error:
                raise Unsupported from error
            fresh[value] = node

        for result in results:
            if result is None or result.kind is None or result in self.origins:
                raise Unsupported
            check(result)
        self.origins |= fresh
