#pragma once

#include <string>
#include <string_view>

#include "backend/graph.hpp"

// The IR as text, which docs/architecture.md describes:
//
//     %x: f32[8,32]
//     %w: const f32[32,64]@[1,32]
//     %b: const f32[64]
//     %y: f32[8,64] = matmul(%x, %w, %b) {post=[add(_, $2), relu]}
//     return %y
namespace tenon::ir {

enum class Names : std::uint8_t {
  kept,
  /// Results are numbered in running order, so that graphs which differ only in names print alike.
  renumbered,
};

std::string print(const Graph& graph, Names names = Names::kept);
std::string print_node(const Graph& graph, NodeId id);
/// A field's value.
std::string print(const Field& field);
/// The name and the fields. Ops are equal exactly if these are.
std::string print(const Operation& op);
/// The op with the types and strides of its inputs and outputs: all that its kernel depends on.
std::string signature_of(const Graph& graph, const Node& node);

/// Ports are numbered in order of appearance. Without a `return`, unused results are the outputs.
/// Throws an Error that names the line.
Graph parse(std::string_view text);

}  // namespace tenon::ir
