"""Builds the module that PyTorch runs: its own nodes, and a call for each of Tenon's partitions."""

import operator
from collections.abc import Collection
from typing import Any

import sympy
from torch import fx
from torch.fx.experimental.symbolic_shapes import has_free_symbols
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

import tenon
from tenon import OpKind
from tenon.torch import statistics, weights
from tenon.torch.region import Region
from tenon.torch.spec_graph import SpecGraph
from tenon.torch.specialization import Role, Specializer, Template
from tenon.torch.translation import Translation, example


def assemble(module: fx.GraphModule, parameters: Collection[int], freeze: bool) -> fx.GraphModule:
    """`parameters` are the positions of the inputs that are the model's own."""
    with statistics.compiling():
        return fx.GraphModule(module, Assembler(module.graph, parameters, freeze).result)


class Assembler:
    def __init__(self, graph: fx.Graph, parameters: Collection[int], freeze: bool) -> None:
        self.result = fx.Graph()
        self._translation = Translation(graph)
        self._spec = SpecGraph(graph, self._translation)
        self._copies: dict[fx.Node, fx.Node] = {}
        self._tensors: dict[int, fx.Node] = {}
        self._sizes: dict[sympy.Expr, Any] = {}
        self._specializers: dict[str, Specializer] = {}

        inputs = graph.find_nodes(op="placeholder")
        self._roles = {
            inputs[i]: Role.FROZEN if freeze else Role.FIXED
            for i in parameters
            if not has_free_symbols(example(inputs[i]))
        }
        for node in inputs:
            self._copy(node)
        # All at once and first, while Dynamo's guards have left them in the cache.
        self._frozen = [node for node, role in self._roles.items() if role is Role.FROZEN]
        frozen = tuple(map(self._copy, self._frozen))
        self._names = self.result.call_function(weights.names_of, (frozen,)) if frozen else None
        for partition in tenon.partition(self._spec.graph):
            if partition.supported:
                self._call(partition)
            elif (op := partition.ops[0]).id in self._spec.fences:
                self._tensors[op.id] = self._tensors[self._spec.fences[op.id]]
            elif op.kind == OpKind.Wildcard:
                self._copy(self._spec.nodes[op.id])
        self._copy(graph.output_node())
        statistics.note_foreign(self._translation.foreign)

    def _copy(self, node: fx.Node) -> fx.Node:
        if node not in self._copies:
            self._copies[node] = self.result.node_copy(node, self._copy)
        return self._copies[node]

    def _size(self, expression: sympy.Expr) -> Any:
        if expression not in self._sizes:
            tracer = fx.proxy.GraphAppendingTracer(self.result)
            symbols = {
                symbol: fx.Proxy(self._copy(self._translation.symbols[symbol]), tracer)
                for symbol in expression.free_symbols
            }
            self._sizes[expression] = sympy_interp(
                PythonReferenceAnalysis, symbols, expression
            ).node
        return self._sizes[expression]

    def _call(self, partition: tenon.Partition) -> None:
        nodes = self._spec.nodes
        inputs = [port.id for port in partition.inputs]
        outputs = [port.id for port in partition.outputs]
        template = Template(
            partition,
            self._spec.ops,
            roles=[self._roles.get(nodes.get(id), Role.VARYING) for id in inputs],
            examples={id: example(nodes[id]) for id in inputs + outputs if id in nodes},
        )
        # A model's layers are often alike, and can then share their compiled code.
        specializer = self._specializers.setdefault(template.signature, Specializer(template))
        places = [self._frozen.index(nodes[id]) for id in inputs if nodes.get(id) in self._frozen]
        call = self.result.call_function(
            Region(specializer, places),
            (
                tuple(self._tensors.get(id) or self._copy(nodes[id]) for id in inputs),
                tuple(self._size(each) for each in template.sizes),
                self._names,
            ),
        )
        for position, id in enumerate(outputs):
            self._tensors[id] = self.result.call_function(operator.getitem, (call, position))
            if id in nodes:
                self._copies[nodes[id]] = self._tensors[id]
