#include "integrations/python/binding/binding.hpp"

namespace tenon::python {
namespace {

using Tensor = LogicalTensor;

// Keyword arguments stand for the Attributes at the end of a method's parameters.

template <auto method>
Tensor product(Builder& self, const Tensor& x, const Tensor& weights,
               const std::optional<Tensor>& bias, const nb::kwargs& attributes) {
  return (self.*method)(x, weights, bias, attributes_from(attributes));
}

template <auto method>
Tensor pool(Builder& self, const Tensor& x, const Dims& kernel, const nb::kwargs& attributes) {
  return (self.*method)(x, kernel, attributes_from(attributes));
}

}  // namespace

void bind_builder(nb::module_& module) {
  nb::class_<Builder>(module, "Builder", "Builds a graph, and works out ids, types and shapes.")
      .def(nb::init())
      .def("input", &Builder::input, "type"_a, "shape"_a, "strides"_a = nb::none())
      .def("constant", &Builder::constant, "type"_a, "shape"_a, "strides"_a = nb::none())
      .def("output", &Builder::output, "value"_a)
      .def("finish", &Builder::finish)
      .def(
          "op",
          [](Builder& self, OpKind kind, const std::vector<Tensor>& inputs, DataType type,
             const nb::kwargs& attributes) {
            return self.op(kind, inputs, attributes_from(attributes), type);
          },
          "kind"_a, "inputs"_a, "type"_a = DataType::undef, "attributes"_a)
      .def(
          "results",
          [](Builder& self, size_t count, OpKind kind, const std::vector<Tensor>& inputs,
             DataType type, const nb::kwargs& attributes) {
            return self.results(count, kind, inputs, attributes_from(attributes), type);
          },
          "count"_a, "kind"_a, "inputs"_a, "type"_a = DataType::undef, "attributes"_a)
      .def("wildcard", &Builder::wildcard, "inputs"_a, "type"_a, "shape"_a)
      .def("add", &Builder::add)
      .def("subtract", &Builder::subtract)
      .def("multiply", &Builder::multiply)
      .def("divide", &Builder::divide)
      .def("select", &Builder::select, "condition"_a, "a"_a, "b"_a)
      .def("sum", &Builder::sum, "parts"_a, "scales"_a = std::vector<float>())
      .def("scale_shift", &Builder::scale_shift, "x"_a, "scale"_a, "shift"_a, "axis"_a = -1)
      .def("inner_product", &Builder::inner_product, "x"_a, "weights"_a, "bias"_a = nb::none())
      .def("channel_shuffle", &Builder::channel_shuffle, "x"_a, "groups"_a, "axis"_a = -1)
      .def("relu", &Builder::relu)
      .def("gelu", &Builder::gelu)
      .def("sigmoid", &Builder::sigmoid)
      .def("tanh", &Builder::tanh)
      .def("swish", &Builder::swish)
      .def("clamp", &Builder::clamp, "x"_a, "min"_a, "max"_a)
      .def("cast", &Builder::cast, "x"_a, "type"_a)
      .def("quantize", &Builder::quantize, "x"_a, "type"_a, "scale"_a, "zero_point"_a = 0)
      .def("dequantize", &Builder::dequantize, "x"_a, "scale"_a, "zero_point"_a = 0)
      .def("matmul", product<&Builder::matmul>, "a"_a, "b"_a, "bias"_a = nb::none(), "attributes"_a)
      .def(
          "hybrid_matmul",
          [](Builder& self, const Tensor& x, const Tensor& weights, bool symmetric,
             const nb::kwargs& attributes) {
            return self.hybrid_matmul(x, weights, symmetric, attributes_from(attributes));
          },
          "x"_a, "weights"_a, "symmetric"_a = true, "attributes"_a)
      .def("convolution", product<&Builder::convolution>, "x"_a, "weights"_a, "bias"_a = nb::none(),
           "attributes"_a)
      .def("depthwise_convolution", product<&Builder::depthwise_convolution>, "x"_a, "weights"_a,
           "bias"_a = nb::none(), "attributes"_a)
      .def("max_pool", pool<&Builder::max_pool>, "x"_a, "kernel"_a, "attributes"_a)
      .def("avg_pool", pool<&Builder::avg_pool>, "x"_a, "kernel"_a, "attributes"_a)
      .def("softmax", &Builder::softmax, "x"_a, "axis"_a = -1)
      .def("layer_norm", &Builder::layer_norm, "x"_a, "gamma"_a, "beta"_a, "epsilon"_a = 1e-5)
      .def("group_norm", &Builder::group_norm, "x"_a, "groups"_a, "gamma"_a, "beta"_a,
           "epsilon"_a = 1e-5)
      .def("reshape", &Builder::reshape, "x"_a, "shape"_a)
      .def("pad", &Builder::pad, "x"_a, "begin"_a, "end"_a, "value"_a = 0)
      .def("transpose", &Builder::transpose, "x"_a, "order"_a)
      .def("concat", &Builder::concat, "parts"_a, "axis"_a);
}

}  // namespace tenon::python
