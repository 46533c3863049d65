#include "tools/support/onednn_peer.hpp"

#include <set>

#include <oneapi/dnnl/dnnl_graph.hpp>

#include "integrations/dnnl/enums.hpp"
#include "interface/text.hpp"

namespace tenon::tools {
namespace {

namespace dg = dnnl::graph;

dg::logical_tensor to_peer(const LogicalTensor& tensor) {
  return {
      tensor.id,
      static_cast<dg::logical_tensor::data_type>(drop_in::data_types.theirs(tensor.type)),
      *tensor.shape, tensor.strides.value_or(dense_strides(*tensor.shape)),
      static_cast<dg::logical_tensor::property_type>(drop_in::properties.theirs(tensor.property))};
}

dg::graph to_peer(const Graph& graph) {
  dg::graph result(dnnl::engine::kind::cpu);
  result.set_fpmath_mode(static_cast<dnnl::fpmath_mode>(drop_in::fpmath_modes.theirs(graph.fpmath)),
                         graph.fpmath_applies_to_int);
  for (const Op& op : graph.ops()) {
    dg::op peer(op.id, static_cast<dg::op::kind>(drop_in::op_kinds.theirs(op.kind)), op.name);
    for (auto [name, value] : op.attributes) {
      if (name.starts_with("pads_") && value == AttributeValue(Dims()))
        value = Dims(op.outputs[0].shape->size() - 2, 0);
      const auto key = static_cast<dg::op::attr>(drop_in::attribute_names.theirs(name));
      // Empty lists are Tenon's defaults, and oneDNN has its own.
      if (value != AttributeValue(Dims()) && value != AttributeValue(std::vector<float>()))
        std::visit([&](const auto& held) { peer.set_attr(key, held); }, value);
    }
    for (const LogicalTensor& input : op.inputs) peer.add_input(to_peer(input));
    for (const LogicalTensor& output : op.outputs) peer.add_output(to_peer(output));
    result.add_op(peer);
  }
  result.finalize();
  return result;
}

}  // namespace

struct OneDnnPeer::State {
  struct Step {
    dg::compiled_partition code;
    std::vector<dg::tensor> inputs = {};
    std::vector<dg::tensor> outputs = {};
    dg::tensor scratchpad = {};
  };

  State(const Graph& graph, const Tensors& inputs, dg::partition::policy policy)
      : fused(policy == dg::partition::policy::fusion) {
    std::set<Id> ends;
    for (const Op& op : graph.ops())
      if (op.kind == OpKind::End) ends.insert(op.id);
    const auto bind = [&](const dg::logical_tensor& port) {
      const Id id = port.get_id();
      void* memory = (inputs.contains(id) ? inputs.at(id)
                                          : results.try_emplace(id, graph.tensor(id)).first->second)
                         .memory.data();
      return graph.tensor(id).property == Property::host_scalar
                 ? dg::tensor::make_scalar_tensor(port, memory)
                 : dg::tensor(port, engine, memory);
    };
    size_t scratch_bytes = 0;
    for (const dg::partition& part : to_peer(graph).get_partitions(policy)) {
      if (ends.contains(part.get_ops()[0])) continue;
      if (!part.is_supported())
        fail(Status::unsupported, "oneDNN Graph does not support op ", part.get_ops()[0]);
      Step& step =
          steps.emplace_back(part.compile(part.get_input_ports(), part.get_output_ports(), engine));
      for (const dg::logical_tensor& port : part.get_input_ports())
        step.inputs.push_back(bind(port));
      for (const dg::logical_tensor& port : part.get_output_ports())
        step.outputs.push_back(bind(port));
      scratch_bytes =
          std::max(scratch_bytes, step.code.get_scratchpad_logical_tensor().get_mem_size());
    }
    scratch = Buffer(scratch_bytes);
    for (Step& step : steps)
      step.scratchpad = {step.code.get_scratchpad_logical_tensor(), engine, scratch.data()};
  }

  bool fused;
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  Tensors results;
  Buffer scratch;
  std::vector<Step> steps;
};

OneDnnPeer::OneDnnPeer(const Graph& graph, const Tensors& inputs) {
  // This also empties the cache, which knows constants only by their addresses.
  dg::set_constant_tensor_cache(1);
  std::string failure;
  for (const auto policy : {dg::partition::policy::fusion, dg::partition::policy::debug}) {
    try {
      state_ = std::make_unique<State>(graph, inputs, policy);
      return;
    } catch (const dnnl::error& error) {
      failure = error.what();
    }
  }
  fail(Status::unsupported, "oneDNN Graph: ", failure);
}

OneDnnPeer::~OneDnnPeer() = default;

void OneDnnPeer::run() {
  for (State::Step& step : state_->steps)
    step.code.execute(state_->stream, step.inputs, step.outputs, step.scratchpad);
  state_->stream.wait();
}

const Tensors& OneDnnPeer::results() const { return state_->results; }
bool OneDnnPeer::is_fused() const { return state_->fused; }

}  // namespace tenon::tools
