// Gives each op the first kernel in the table that takes it, and the scratchpad that this needs.
// Where a kernel wants an input packed, the packing becomes an op of its own.

#include "backend/text_form.hpp"
#include "interface/text.hpp"
#include "passes/kernel_cache.hpp"
#include "passes/passes.hpp"

namespace tenon::passes {
namespace {

KernelCache::Choice cached_choice(const Compilation& compilation, const ir::Node& node,
                                  const std::string& key) {
  KernelCache& cache = KernelCache::shared();
  if (KernelCache::Choice known = cache.find(key)) return known;
  const ir::Graph& graph = compilation.graph;
  auto choice = std::make_shared<const kernels::Choice>(
      kernels::choose_kernel({graph, node, compilation.target}, compilation.options));
  cache.add(key, choice, estimated_bytes(*choice->kernel, graph, node));
  return choice;
}

}  // namespace

void select_kernels(Compilation& compilation) {
  const ir::Graph& graph = compilation.graph;
  const Target& target = compilation.target;
  const std::string setting =
      cat(target.threads, " ", target.isa, " ", target.fpmath,
          target.int8_activations ? " int8" : "", " ", join(compilation.options.disable), " ");
  ir::Rewriter rewriter(compilation.graph);
  const auto assign = [&](ir::NodeId id, KernelCache::Choice choice) {
    rewriter.set_scratchpad(id, choice->kernel->traits().scratchpad_bytes);
    compilation.kernels[id] = std::move(choice);
  };

  // Equal layers share their kernel, however little the cache may keep.
  std::unordered_map<std::string, KernelCache::Choice> chosen;
  std::map<std::pair<ir::ValueId, std::string>, ir::ValueId> packed;
  for (const ir::NodeId id : graph.schedule()) {
    const ir::Node& node = graph.node(id);
    if (ir::is_view(node.op)) continue;
    const std::string signature = signature_of(graph, node);
    KernelCache::Choice& choice = chosen[signature];
    if (!choice) choice = cached_choice(compilation, node, setting + signature);
    assign(id, choice);

    rewriter.set_origins(node.origins);
    for (const Packing& packing : choice->kernel->traits().packings) {
      const ir::ValueId source = node.inputs[packing.input];
      const auto [entry, is_new] = packed.try_emplace({source, packing.recipe});
      if (is_new) {
        entry->second = rewriter.add(ir::Pack{packing.recipe}, {source}, graph.value(source));
        rewriter.set_packed_bytes(entry->second, packing.bytes);
        assign(graph.value(entry->second).producer,
               std::make_shared<kernels::Choice>(choice->name, packing.packer));
      }
      rewriter.set_input(id, packing.input, entry->second);
    }
  }
}

}  // namespace tenon::passes
