#include "tools/support/onednn_peer.hpp"

#include <array>
#include <set>

#include <oneapi/dnnl/dnnl_graph.hpp>

#include "interface/text.hpp"

namespace tenon::tools {
namespace {

namespace dg = dnnl::graph;

dg::op::kind to_peer(OpKind kind) {
#define TENON_KIND(name) dg::op::kind::name,
  constexpr std::array kinds{TENON_DNNL_OP_KINDS(TENON_KIND)};
#undef TENON_KIND
  return kinds.at(static_cast<size_t>(kind));
}

dg::op::attr attribute_named(const std::string& name) {
#define TENON_ATTRIBUTE(type, name) {#name, dg::op::attr::name},
  static const std::map<std::string, dg::op::attr> attributes{
      TENON_DNNL_ATTRIBUTES(TENON_ATTRIBUTE)};
#undef TENON_ATTRIBUTE
  return attributes.at(name);
}

dg::logical_tensor to_peer(const LogicalTensor& tensor) {
  constexpr std::array types{dnnl_data_type_undef,
                             dnnl_f32,
                             dnnl_bf16,
                             dnnl_f16,
                             dnnl_f8_e4m3,
                             dnnl_f8_e5m2,
                             dnnl_s64,
                             dnnl_s32,
                             dnnl_s8,
                             dnnl_u8,
                             dnnl_s4,
                             dnnl_u4,
                             dnnl_boolean};
  using PeerProperty = dg::logical_tensor::property_type;
  constexpr std::array properties{PeerProperty::variable, PeerProperty::constant,
                                  PeerProperty::host_scalar};
  return {tensor.id,
          static_cast<dg::logical_tensor::data_type>(types.at(static_cast<size_t>(tensor.type))),
          *tensor.shape, tensor.strides.value_or(dense_strides(*tensor.shape)),
          properties.at(static_cast<size_t>(tensor.property))};
}

dg::graph to_peer(const Graph& graph) {
  using Mode = dnnl::fpmath_mode;
  constexpr std::array modes{Mode::strict, Mode::tf32, Mode::bf16, Mode::f16, Mode::any};
  dg::graph result(dnnl::engine::kind::cpu);
  result.set_fpmath_mode(modes.at(static_cast<size_t>(graph.fpmath)), graph.fpmath_applies_to_int);
  for (const Op& op : graph.ops()) {
    dg::op peer(op.id, to_peer(op.kind), op.name);
    for (const auto& [name, value] : op.attributes) {
      // Empty lists are Tenon's defaults, and oneDNN has its own.
      if (value != AttributeValue(Dims()))
        std::visit([&](const auto& held) { peer.set_attr(attribute_named(name), held); }, value);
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
