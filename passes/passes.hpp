#pragma once

#include <map>
#include <span>

#include "backend/executable.hpp"
#include "backend/graph.hpp"
#include "backend/verifier.hpp"
#include "kernels/table.hpp"
#include "patterns/rules.hpp"

namespace tenon::passes {

/// A graph on its way to an executable.
struct Compilation {
  Compilation(ir::Graph graph, Options options, FpMath fpmath = FpMath::strict);

  ir::Graph graph;
  Options options;
  Target target;
  /// From `select_kernels` on, for each node that runs.
  std::map<ir::NodeId, std::shared_ptr<const kernels::Choice>> kernels;
  /// Made by `plan_memory`.
  Executable executable;
};

struct Pass {
  std::string_view name;
  void (*run)(Compilation&);
  ir::Stage leaves;  ///< What holds once it has run.
  /// Whether it is an optimisation, which `Options::disable` may switch off.
  bool optional;
  /// The rules that it applies, if that is how it works.
  std::span<const patterns::Rule> (*rules)() = nullptr;
};

/// Every pass, in order.
std::span<const Pass> pipeline();
/// Runs the passes that are enabled. Verifies the graph once they are done, ahead of `plan_memory`.
void compile(Compilation& compilation, std::span<const Pass> passes = pipeline());

// Each pass is right on any valid graph. Its source file says what it does.
void lower(Compilation& compilation);
void canonicalize(Compilation& compilation);
void fold_padding(Compilation& compilation);
void remove_duplicates(Compilation& compilation);
void fold_quantization(Compilation& compilation);
void quantize_recurrent(Compilation& compilation);
void narrow_work(Compilation& compilation);
void expand_dequantize(Compilation& compilation);
void widen_types(Compilation& compilation);
void fuse(Compilation& compilation);
void fuse_attention(Compilation& compilation);
void share_heads(Compilation& compilation);
void fold_requantize(Compilation& compilation);
void fuse_outputs(Compilation& compilation);
void merge_siblings(Compilation& compilation);
void keep_planes(Compilation& compilation);
void fuse_depthwise(Compilation& compilation);
void assign_layouts(Compilation& compilation);
void concat_in_place(Compilation& compilation);
void select_kernels(Compilation& compilation);
void hoist_constants(Compilation& compilation);
void plan_memory(Compilation& compilation);

std::span<const patterns::Rule> canonical_rules();
std::span<const patterns::Rule> quantization_rules();
std::span<const patterns::Rule> fusion_rules();
std::span<const patterns::Rule> attention_rules();

}  // namespace tenon::passes
