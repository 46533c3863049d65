// Recurrent layers and their gradients, on oneDNN's primitives.

#include <cstring>

#include "backend/buffer.hpp"
#include "interface/text.hpp"
#include "kernels/dnnl/candidates.hpp"
#include "kernels/dnnl/primitive.hpp"
#include "kernels/recurrent_problem.hpp"

namespace tenon::kernels::onednn {
namespace {

using Cell = Recurrence::Cell;
using In = RecurrentInput;
using Given = RecurrentBackwardInput;
using Descriptor = dnnl::rnn_primitive_desc_base;

// How oneDNN sees a Recurrent's ports. It gives the gates an axis of their own.
struct Tensors {
  Tensors(const Recurrence& net, DataType src_type, DataType weights_type, DataType state_type)
      : src(dense(src_type, {net.steps, net.batch, net.width})),
        dst(dense(src_type, net.result_shape())),
        bias(dense(DataType::f32, {net.layers, net.directions(), net.biases(), net.hidden})),
        hidden(dense(state_type, net.state_shape())),
        cell(dense(DataType::f32, net.state_shape())) {
    for (const size_t i : {0, 1}) {
      const Dims shape{net.layers, net.directions(), i == 0 ? net.width : net.hidden, net.gates(),
                       net.hidden};
      plain_weights.at(i) = dense(weights_type, shape);
      any_weights.at(i) = describe_any(weights_type, shape);
    }
  }

  static Desc dense(DataType type, const Dims& shape) {
    return {shape, to_dnnl(type), dense_strides(shape)};
  }

  Desc src, dst, bias, hidden, cell;
  std::array<Desc, 2> plain_weights, any_weights;
};

dnnl::rnn_direction direction_of(const Recurrence& net) {
  using enum dnnl::rnn_direction;
  constexpr std::array all{unidirectional_left2right, unidirectional_right2left,
                           bidirectional_concat, bidirectional_sum};
  return all.at(std::to_underlying(net.direction));
}

// Calls `use` with the forward descriptor, and with a function that makes the backward one.
template <class Use>
Offer with_descriptors(const Recurrence& net, const Tensors& t, dnnl::prop_kind kind,
                       const dnnl::primitive_attr& attributes, const Use& use) {
  const auto& [layer, iter] = t.any_weights;
  const auto create = [&]<class Forward, class Backward>(const auto& how, const auto&... ports) {
    const auto make = [&]<class Made>(dnnl::prop_kind purpose, const auto&... rest) {
      return std::make_from_tuple<Made>(
          std::tuple_cat(std::tuple(engine(), purpose), how, std::tuple(rest..., attributes)));
    };
    const auto forward = make.template operator()<Forward>(kind, ports...);
    return use(forward, [&]() -> Descriptor {
      return make.template operator()<Backward>(dnnl::prop_kind::backward, ports..., ports...,
                                                forward);
    });
  };
  const auto without_cell_state = [&]<class Forward, class Backward>(const auto&... activation) {
    return create
        .template operator()<typename Forward::primitive_desc, typename Backward::primitive_desc>(
            std::tuple(activation..., direction_of(net)), t.src, t.hidden, layer, iter, t.bias,
            t.dst, t.hidden);
  };
  using namespace dnnl;
  switch (net.cell) {
    case Cell::lstm:
      return create
          .template operator()<lstm_forward::primitive_desc, lstm_backward::primitive_desc>(
              std::tuple(direction_of(net)), t.src, t.hidden, t.cell, layer, iter, t.bias, t.dst,
              t.hidden, t.cell);
    case Cell::gru: return without_cell_state.template operator()<gru_forward, gru_backward>();
    case Cell::gru_reset_after:
      return without_cell_state.template operator()<lbr_gru_forward, lbr_gru_backward>();
    default:
      return without_cell_state.template operator()<vanilla_rnn_forward, vanilla_rnn_backward>(
          net.cell == Cell::rnn_relu ? algorithm::eltwise_relu : algorithm::eltwise_tanh);
  }
}

constexpr std::array all_roles{DNNL_ARG_SRC_LAYER,          DNNL_ARG_WEIGHTS_LAYER,
                               DNNL_ARG_WEIGHTS_ITER,       DNNL_ARG_BIAS,
                               DNNL_ARG_SRC_ITER,           DNNL_ARG_SRC_ITER_C,
                               DNNL_ARG_DST_LAYER,          DNNL_ARG_DST_ITER,
                               DNNL_ARG_DST_ITER_C,         DNNL_ARG_WORKSPACE,
                               DNNL_ARG_DIFF_DST_LAYER,     DNNL_ARG_DIFF_DST_ITER,
                               DNNL_ARG_DIFF_DST_ITER_C,    DNNL_ARG_DIFF_SRC_LAYER,
                               DNNL_ARG_DIFF_WEIGHTS_LAYER, DNNL_ARG_DIFF_WEIGHTS_ITER,
                               DNNL_ARG_DIFF_BIAS,          DNNL_ARG_DIFF_SRC_ITER,
                               DNNL_ARG_DIFF_SRC_ITER_C};
/// One address for each of those roles: a Recurrent's inputs and outputs, the workspace, and the
/// gradients of the outputs and of the inputs.
using Addresses = std::array<void*, all_roles.size()>;
constexpr size_t first_output = 6;
constexpr size_t first_input_gradient = 13;

Desc desc_of(const Descriptor& descriptor, int role) {
  return descriptor.query_md(dnnl::query::exec_arg_md, role);
}

// One pass over the sequence, which takes the arguments that its descriptor has a use for.
class Sweep {
 public:
  explicit Sweep(const Descriptor& descriptor) : primitive_(descriptor, pick(descriptor)) {}

  const std::string& implementation() const { return primitive_.implementation(); }
  size_t scratchpad_bytes() const { return primitive_.scratchpad_bytes(); }

  void run(const Addresses& all, void* scratchpad) const {
    Addresses addresses;
    std::ranges::transform(used_, addresses.begin(), [&](size_t index) { return all[index]; });
    primitive_.run(addresses, scratchpad);
  }

 private:
  std::vector<Primitive::Argument> pick(const Descriptor& descriptor) {
    std::vector<Primitive::Argument> arguments;
    for (size_t i = 0; i < all_roles.size(); ++i) {
      const Desc desc = desc_of(descriptor, all_roles[i]);
      if (desc.is_zero()) continue;
      used_.push_back(i);
      arguments.push_back({all_roles[i], desc});
    }
    return arguments;
  }

  std::vector<size_t> used_;
  Primitive primitive_;
};

Packing weights_packing(const Problem& problem, const Tensors& t, const Descriptor& descriptor,
                        size_t input) {
  const Desc to = desc_of(descriptor, all_roles.at(input));
  Packing request = packing(input, t.plain_weights.at(input - In::weights), to);
  // An opaque form does not show in the recipe, and depends on the rest of the problem.
  if (to.get_format_kind() != dnnl::memory::format_kind::blocked)
    request.recipe += cat(" for ", problem.as<ir::Recurrent>().cell, " port ", input, " of ",
                          problem.inputs[In::src].shape, " on ", problem.target.threads);
  return request;
}

class ForwardKernel final : public Kernel {
 public:
  ForwardKernel(const Problem& problem, const Tensors& t, const Descriptor& descriptor)
      : sweep_(descriptor) {
    traits_.implementation = sweep_.implementation();
    for (const size_t input : {In::weights, In::hidden_weights})
      traits_.packings.push_back(weights_packing(problem, t, descriptor, input));
    reserve_scratch(sweep_.scratchpad_bytes());
  }

  void run(const Arguments& arguments) const override {
    Addresses at{};
    std::ranges::copy(arguments.inputs, at.begin());
    std::ranges::copy(arguments.outputs, at.begin() + first_output);
    sweep_.run(at, arguments.scratchpad);
  }

 private:
  Sweep sweep_;
};

// Writes two forms of one tensor, the second at an offset.
class TwoForms final : public Kernel {
 public:
  TwoForms(const Packing& first, const Packing& second)
      : first_(first.packer), second_(second.packer), offset_(aligned(first.bytes)) {
    traits_.implementation = first_->traits().implementation;
    reserve_scratch(
        std::max(first_->traits().scratchpad_bytes, second_->traits().scratchpad_bytes));
  }

  void run(const Arguments& arguments) const override {
    first_->run(arguments);
    const std::array<void*, 1> rest{arguments.output<std::byte>() + offset_};
    second_->run({arguments.inputs, rest, arguments.scratchpad, arguments.threads});
  }

 private:
  std::shared_ptr<const Kernel> first_;
  std::shared_ptr<const Kernel> second_;
  size_t offset_;
};

// Runs the layers forwards again, for the gates that the way back needs.
class GradientKernel final : public Kernel {
 public:
  GradientKernel(const Tensors& t, const Descriptor& forward, const Descriptor& backward)
      : forward_(forward), backward_(backward), bias_bytes_(t.bias.get_size()) {
    traits_.implementation = backward_.implementation();
    size_t shared_bytes = std::max(forward_.scratchpad_bytes(), backward_.scratchpad_bytes());
    for (const size_t input : {In::weights, In::hidden_weights}) {
      const Desc& plain = t.plain_weights.at(input - In::weights);
      const Packing there = packing(input, plain, desc_of(forward, all_roles.at(input)));
      const Packing back = packing(input, plain, desc_of(backward, all_roles.at(input)));
      traits_.packings.push_back({input, cat(there.recipe, " and ", back.recipe),
                                  aligned(there.bytes) + back.bytes,
                                  std::make_shared<TwoForms>(there, back)});
      const Desc sums = desc_of(backward, all_roles.at(first_input_gradient + input));
      weights_.push_back({input, aligned(there.bytes), reserve_scratch(sums.get_size()),
                          sums.get_size(), reorder_kernel(sums, plain)});
      shared_bytes = std::max(shared_bytes, weights_.back().unpack->traits().scratchpad_bytes);
    }
    for (size_t i = 0; i < remembered_.size(); ++i)
      remembered_[i] = reserve_scratch(desc_of(forward, all_roles[first_output + i]).get_size());
    shared_ = reserve_scratch(shared_bytes);
  }

  void run(const Arguments& arguments) const override {
    const auto in = [&](size_t i) {
      return i < arguments.inputs.size() ? arguments.inputs[i] : nullptr;
    };
    std::byte* const scratch = arguments.scratchpad;
    Addresses at{in(In::src),
                 in(In::weights),
                 in(In::hidden_weights),
                 in(Given::bias),
                 in(Given::hidden),
                 in(Given::cell),
                 scratch + remembered_[0],
                 scratch + remembered_[1],
                 scratch + remembered_[2],
                 scratch + remembered_[3],
                 in(Given::diff_dst),
                 in(Given::diff_hidden),
                 in(Given::diff_cell)};
    forward_.run(at, scratch + shared_);

    // oneDNN adds to the gradients of the weights and the bias.
    std::ranges::copy(arguments.outputs, at.begin() + first_input_gradient);
    std::memset(arguments.outputs[In::bias], 0, bias_bytes_);
    for (const Weights& each : weights_) {
      at[each.port] = static_cast<std::byte*>(at[each.port]) + each.backward_form;
      at[first_input_gradient + each.port] = std::memset(scratch + each.sums, 0, each.sums_bytes);
    }
    backward_.run(at, scratch + shared_);
    for (const Weights& each : weights_)
      each.unpack->run({{&at[first_input_gradient + each.port], 1},
                        arguments.outputs.subspan(each.port, 1),
                        scratch + shared_,
                        arguments.threads});
  }

 private:
  struct Weights {
    size_t port;
    size_t backward_form;  // Within the packed input.
    size_t sums;           // Within the scratchpad.
    size_t sums_bytes;
    std::shared_ptr<const Kernel> unpack;
  };

  Sweep forward_;
  Sweep backward_;
  size_t bias_bytes_;
  std::vector<Weights> weights_;
  // Within the scratchpad: the three results and the workspace, and what the primitives share.
  std::array<size_t, 4> remembered_ = {};
  size_t shared_;
};

Offer create_forward(const Problem& problem) {
  if (!has_dense_tensors(problem)) return refuse("a tensor is not dense");
  const auto& op = problem.as<ir::Recurrent>();
  const Recurrence net = recurrence_of(op, problem);
  if (net.cell == Cell::rnn_relu) return refuse("its ReLU swallows NaN");
  const Tensors t(net, problem.inputs[In::src].type, problem.inputs[In::weights].type,
                  problem.inputs[In::hidden].type);
  dnnl::primitive_attr attributes = attributes_for(problem.target);
  if (problem.inputs[In::src].type == DataType::u8) {
    constexpr int gates_and_channels = 0b11000;
    attributes.set_rnn_data_qparams(op.scale, op.shift);
    attributes.set_rnn_weights_qparams(op.weight_scales.size() > 1 ? gates_and_channels : 0,
                                       op.weight_scales);
  }
  return with_descriptors(net, t, dnnl::prop_kind::forward_inference, attributes,
                          [&](const Descriptor& forward, const auto& /*backward*/) {
                            return offer<ForwardKernel>(problem, t, forward);
                          });
}

Offer create_gradient(const Problem& problem) {
  if (!has_dense_tensors(problem)) return refuse("a tensor is not dense");
  const Recurrence net = recurrence_of(problem.as<ir::RecurrentGradient>(), problem);
  if (net.cell == Cell::gru && net.width > net.gates() * net.hidden)
    return refuse("with an input wider than its gates, oneDNN overruns its scratchpad");
  const Tensors t(net, DataType::f32, DataType::f32, DataType::f32);
  return with_descriptors(net, t, dnnl::prop_kind::forward_training, attributes_for(problem.target),
                          [&](const Descriptor& forward, const auto& backward) {
                            return offer<GradientKernel>(t, forward, backward());
                          });
}

}  // namespace

Offer recurrent(const Problem& problem) { return guarded(problem, create_forward); }
Offer recurrent_gradient(const Problem& problem) { return guarded(problem, create_gradient); }

}  // namespace tenon::kernels::onednn
