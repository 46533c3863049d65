#include <array>
#include <ranges>

#include "backend/threads.hpp"
#include "interface/text.hpp"
#include "kernels/processor.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {
namespace {

using enum ir::Stage;
constexpr bool optional = true;
constexpr bool required = false;

constexpr std::array all_passes{
    Pass{"lower", lower, lowered, required},
    Pass{"canonicalize", canonicalize, lowered, optional, canonical_rules},
    Pass{"fold_padding", fold_padding, lowered, optional},
    Pass{"fold_quantization", fold_quantization, lowered, optional, quantization_rules},
    Pass{"remove_duplicates", remove_duplicates, lowered, optional},
    Pass{"narrow_work", narrow_work, lowered, optional},
    Pass{"quantize_recurrent", quantize_recurrent, lowered, optional},
    Pass{"expand_dequantize", expand_dequantize, lowered, required},
    Pass{"widen_types", widen_types, lowered, optional},
    Pass{"fuse", fuse, lowered, optional, fusion_rules},
    Pass{"fuse_attention", fuse_attention, lowered, optional, attention_rules},
    Pass{"share_heads", share_heads, lowered, optional},
    Pass{"fold_requantize", fold_requantize, lowered, optional},
    Pass{"fuse_outputs", fuse_outputs, lowered, optional},
    Pass{"merge_siblings", merge_siblings, lowered, optional},
    Pass{"keep_planes", keep_planes, lowered, optional},
    Pass{"fuse_depthwise", fuse_depthwise, lowered, optional},
    Pass{"assign_layouts", assign_layouts, laid_out, required},
    Pass{"concat_in_place", concat_in_place, laid_out, optional},
    Pass{"select_kernels", select_kernels, laid_out, required},
    Pass{"hoist_constants", hoist_constants, laid_out, optional},
    Pass{"plan_memory", plan_memory, laid_out, required},
};

}  // namespace

Compilation::Compilation(ir::Graph graph, Options options, FpMath fpmath)
    : graph(std::move(graph)),
      options(std::move(options)),
      target{available_threads(), std::min(kernels::best_isa(), this->options.max_isa),
             this->options.fpmath.value_or(fpmath), this->options.int8_activations} {}

std::span<const Pass> pipeline() { return all_passes; }

void compile(Compilation& compilation, std::span<const Pass> passes) {
  std::vector<const Pass*> unverified;
  const auto verify_so_far = [&] {
    if (unverified.empty()) return;
    try {
      verify(compilation.graph, unverified.back()->leaves);
    } catch (const Error& error) {
      fail(Status::internal, "pass ", join(unverified | std::views::transform(&Pass::name), " or "),
           " broke the graph: ", error.what());
    }
    unverified.clear();
  };
  for (const Pass& pass : passes) {
    if (pass.optional && !compilation.options.enabled(pass.name)) continue;
    const bool changes_graph = pass.run != plan_memory;
    if (!changes_graph) verify_so_far();
    pass.run(compilation);
    if (changes_graph) unverified.push_back(&pass);
  }
  verify_so_far();
}

}  // namespace tenon::passes
