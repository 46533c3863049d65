#include "integrations/dnnl/partition.hpp"

#include <algorithm>

#include "integrations/dnnl/boundary.hpp"

namespace tenon::drop_in {
namespace {

const ClientPartition& opened(const_dnnl_graph_partition_t handle) { return *need(handle).shared; }

template <class T>
void copy_out(const std::vector<T>& values, size_t count, T* result) {
  need(result);
  require(count == values.size(), "the count is not the partition's");
  std::ranges::copy(values, result);
}

}  // namespace

Graph Conditions::empty_graph() const {
  Graph graph;
  graph.fpmath = fpmath;
  graph.fpmath_applies_to_int = fpmath_applies_to_int;
  return graph;
}

}  // namespace tenon::drop_in

using namespace tenon::drop_in;

dnnl_status_t dnnl_graph_partition_destroy(dnnl_graph_partition_t partition) {
  return destroy(partition);
}

dnnl_status_t dnnl_graph_partition_get_id(const_dnnl_graph_partition_t partition, size_t* id) {
  return guarded([&] { need(id) = opened(partition).id; });
}

dnnl_status_t dnnl_graph_partition_is_supported(const_dnnl_graph_partition_t partition,
                                                uint8_t* supported) {
  return guarded([&] { need(supported) = opened(partition).supported() ? 1 : 0; });
}

dnnl_status_t dnnl_graph_partition_get_engine_kind(const_dnnl_graph_partition_t partition,
                                                   dnnl_engine_kind_t* kind) {
  return guarded([&] { need(kind) = opened(partition).conditions.engine_kind; });
}

dnnl_status_t dnnl_graph_partition_get_op_num(const_dnnl_graph_partition_t partition,
                                              size_t* count) {
  return guarded([&] { need(count) = opened(partition).ours.ops().size(); });
}

dnnl_status_t dnnl_graph_partition_get_ops(dnnl_graph_partition_t partition, size_t count,
                                           size_t* result) {
  return guarded([&] {
    std::vector<size_t> ids;
    for (const tenon::Op& op : opened(partition).ours.ops()) ids.push_back(op.id);
    copy_out(ids, count, result);
  });
}

dnnl_status_t dnnl_graph_partition_get_input_ports_num(const_dnnl_graph_partition_t partition,
                                                       size_t* count) {
  return guarded([&] { need(count) = opened(partition).inputs.size(); });
}

dnnl_status_t dnnl_graph_partition_get_input_ports(const_dnnl_graph_partition_t partition,
                                                   size_t count, Description* ports) {
  return guarded([&] { copy_out(opened(partition).inputs, count, ports); });
}

dnnl_status_t dnnl_graph_partition_get_output_ports_num(const_dnnl_graph_partition_t partition,
                                                        size_t* count) {
  return guarded([&] { need(count) = opened(partition).outputs.size(); });
}

dnnl_status_t dnnl_graph_partition_get_output_ports(const_dnnl_graph_partition_t partition,
                                                    size_t count, Description* ports) {
  return guarded([&] { copy_out(opened(partition).outputs, count, ports); });
}
