"""Writes a translated graph as a Tenon graph, with Wildcards for what PyTorch runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

import torch
from torch import fx

import tenon
from tenon import LogicalTensor, Op, OpKind
from tenon.torch.translation import Translation
from tenon.torch.values import Value, tensor

# Each user gets its own copy of these, so that they never cross into another partition, where they
# would have to be stored. Tenon merges the copies that meet.
REPEATED = {
    OpKind.Constant,
    OpKind.Expand,
    OpKind.Range,
    OpKind.Slice,
    OpKind.StaticReshape,
    OpKind.StaticTranspose,
}


class SpecGraph:
    """An op and its result have one id."""

    def __init__(self, graph: fx.Graph, translation: Translation) -> None:
        self.graph = tenon.Graph()
        #: Each spec op, with the ids of its inputs.
        self.ops: dict[int, tuple[Value, list[int]]] = {}
        #: The tensors that PyTorch supplies or sees.
        self.nodes: dict[int, fx.Node] = {}
        #: A fence is a Wildcard that hands on its input. Fences give restless ops partitions of
        #: their own, so that a decoder's new cache length compiles those alone.
        self.fences: dict[int, int] = {}

        self._translation = translation
        self._restless = translation.restless_nodes(graph.output_node())
        self._counter = count()
        self._ids: dict[Value | fx.Node, int] = {}
        self._fenced: dict[int, int] = {}

        output = graph.output_node()
        needs = {node: list(self._stored_inputs(node)) for node in [*translation.foreign, output]}
        seen = {translation.values.get(each) for inputs in needs.values() for each in inputs}
        for node in graph.nodes:
            value = translation.values.get(node)
            if value is None or value.kind is None:
                self._ids[value or node] = next(self._counter)
        live = self._live_values(seen)
        self._shared = self._shared_by_layers(live)
        for value in live:
            if value in seen or value.kind not in REPEATED:
                self._ids[value] = self._add(value, self._is_restless(value))
        self._add_wildcards(needs)
        for needed in needs[output]:
            self.graph.add(Op(next(self._counter), OpKind.End, [self._exposed(needed)]))
        for node, value in translation.values.items():
            if value.kind is None:
                self._exposed(node)

    def _stored_inputs(self, node: fx.Node) -> Iterator[fx.Node]:
        for each in node.all_input_nodes:
            if each in self._translation.on_demand:
                yield from self._stored_inputs(each)
            else:
                yield each

    def _live_values(self, seen: set[Value | None]) -> list[Value]:
        live = set(seen)
        for value in reversed(self._translation.origins):
            if value in live:
                live.update(value.inputs)
        return [value for value in self._translation.origins if value in live]

    def _is_restless(self, value: Value) -> bool:
        return self._translation.origins[value] in self._restless

    def _shared_by_layers(self, live: Sequence[Value]) -> set[Value]:
        """The restless values, such as a mask, that several restless partitions read."""
        shared = set()
        # Whether each reader is restless, and the most fences between it and the graph's end.
        readers = defaultdict[Value, set[tuple[bool, int]]](set)
        for value in reversed(live):
            places = readers[value]
            if value.kind not in REPEATED or not places:
                restless = self._is_restless(value)
                depth = max((fences + (kind != restless) for kind, fences in places), default=0)
                if restless and sum(kind for kind, _ in places) > 1:
                    shared.add(value)
                    depth += 2
                places = {(restless, depth)}
            for each in value.inputs:
                readers[each] |= places
        return shared

    def _add(self, value: Value, restless: bool) -> int:
        inputs = [self._input(each, restless) for each in value.inputs]
        id = next(self._counter)
        self.ops[id] = value, inputs
        self.graph.add(value.as_op(id, inputs, self._translation.origins[value].name))
        return id

    def _input(self, value: Value, restless: bool) -> int:
        if value.kind in REPEATED:
            return self._add(value, restless)
        id = self._ids[value]
        if value.kind is None:
            return id
        if self._is_restless(value) != restless:
            return self._behind_fence(id, value.dtype)
        if value in self._shared:
            # Apart from its first reader, so that this is like the others. With one fence, it would
            # join the ops that feed that reader.
            return self._behind_fence(self._behind_fence(id, value.dtype), value.dtype)
        return id

    def _behind_fence(self, source: int, dtype: torch.dtype) -> int:
        if source not in self._fenced:
            id = self._fenced[source] = next(self._counter)
            self.fences[id] = source
            sides = [tensor(source, dtype)], [tensor(id, dtype)]
            self.graph.add(Op(id, OpKind.Wildcard, *sides, name="fence"))
        return self._fenced[source]

    def _exposed(self, node: fx.Node) -> LogicalTensor:
        value = self._translation.values.get(node)
        id = self._ids[value or node]
        self.nodes[id] = node
        return tensor(id, value.dtype if value else None)

    def _add_wildcards(self, needs: dict[fx.Node, list[fx.Node]]) -> None:
        last_effect: list[int] = []
        for node in self._translation.foreign:
            result = self._exposed(node)
            inputs = [self._exposed(each) for each in needs[node]]
            # Random numbers are drawn in eager mode's order.
            random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
            ordered = random or node.is_impure()
            after = last_effect if ordered else []
            self.graph.add(Op(result.id, OpKind.Wildcard, inputs, [result], {}, node.name, after))
            last_effect = [result.id] if ordered else last_effect
