// A small framework that hands its model to Tenon. It names tensors and ops by its own ids, owns
// all memory, and runs the one layer that Tenon does not know.

#include <algorithm>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include <tenon/tenon.hpp>

namespace {

using tenon::Id;

struct Tensor {
  tenon::Dims shape;
  std::vector<float> data = {};
  bool is_weight = false;
};

struct Layer {
  std::string type;
  std::vector<Id> inputs;
  Id output;
};

struct Model {
  std::map<Id, Tensor> tensors;
  std::map<Id, Layer> layers;
};

tenon::OpKind kind_of(const Layer& layer) {
  if (layer.type == "dense") return tenon::OpKind::MatMul;
  if (layer.type == "relu") return tenon::OpKind::ReLU;
  if (layer.type == "add") return tenon::OpKind::Add;
  return tenon::OpKind::Wildcard;
}

// Every layer is described, as Tenon must know which values the foreign ones need.
tenon::Graph describe(const Model& model) {
  const auto logical = [&](Id id) -> tenon::LogicalTensor {
    const Tensor& tensor = model.tensors.at(id);
    return {id, tenon::DataType::f32, tensor.shape, tenon::dense_strides(tensor.shape),
            tensor.is_weight ? tenon::Property::constant : tenon::Property::variable};
  };
  tenon::Graph graph;
  for (const auto& [id, layer] : model.layers) {
    tenon::Op op(id, kind_of(layer), {}, {logical(layer.output)});
    for (const Id input : layer.inputs) op.inputs.push_back(logical(input));
    op.name = layer.type;
    graph.add(op);
  }
  return graph;
}

void run_sort(Model& model, const Layer& layer) {
  std::vector<float>& result = model.tensors.at(layer.output).data;
  result = model.tensors.at(layer.inputs[0]).data;
  std::ranges::sort(result);
}

// A real framework would keep the compiled partition for its next call. Tensors inside the
// partition need no memory from us.
void run_in_tenon(Model& model, const tenon::Partition& partition,
                  const tenon::Constants& weights) {
  const tenon::CompiledPartition code = partition.compile();
  std::vector<tenon::Argument> arguments;
  for (const tenon::LogicalTensor& port : code.inputs()) {
    const Tensor& tensor = model.tensors.at(port.id);
    if (!tensor.is_weight) arguments.emplace_back(port.id, tensor.data);
  }
  for (const tenon::LogicalTensor& port : code.outputs()) {
    std::vector<float>& data = model.tensors.at(port.id).data;
    data.resize(port.bytes() / sizeof(float));
    arguments.emplace_back(port.id, data);
  }
  code.execute(arguments, weights);
}

void run(Model& model) {
  tenon::Constants weights;
  for (const auto& [id, tensor] : model.tensors)
    if (tensor.is_weight) weights.bind({id, tensor.data});

  // Partitions come in an order in which they can run.
  for (const tenon::Partition& partition : tenon::partition(describe(model))) {
    for (const tenon::Op& op : partition.ops())
      std::cout << to_string(op) << (partition.supported() ? ": Tenon\n" : ": the framework\n");
    if (partition.supported())
      run_in_tenon(model, partition, weights);
    else
      run_sort(model, model.layers.at(partition.ops()[0].id));
  }
}

}  // namespace

int main() {
  enum : Id { x = 100, w, product, active, sorted, y };
  const tenon::Dims row{1, 3};
  Model model{
      .tensors = {{x, {.shape = {1, 2}, .data = {1, 2}}},
                  {w, {.shape = {2, 3}, .data = {3, -4, 0, 1, 1, 1}, .is_weight = true}},
                  {product, {row}},
                  {active, {row}},
                  {sorted, {row}},
                  {y, {row}}},
      .layers = {{1, {"dense", {x, w}, product}},     // 5 -2  2
                 {2, {"relu", {product}, active}},    // 5  0  2
                 {3, {"sort", {active}, sorted}},     // 0  2  5
                 {4, {"add", {sorted, active}, y}}},  // 5  2  7
  };
  run(model);
  return model.tensors.at(y).data == std::vector<float>{5, 2, 7} ? 0 : 1;
}
