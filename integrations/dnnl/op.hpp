#pragma once

#include <map>
#include <string>
#include <vector>

#include "integrations/dnnl/logical_tensor.hpp"
#include "tenon/op.hpp"

/// An op as the client has described it so far. Nothing is checked until it joins a graph.
struct dnnl_graph_op {
  /// Throws `invalid_op` for any breach of its schema.
  tenon::Op validated() const;

  size_t id;
  dnnl_graph_op_kind_t kind;
  std::string name;
  std::vector<tenon::drop_in::Description> inputs = {};
  std::vector<tenon::drop_in::Description> outputs = {};
  std::map<dnnl_graph_op_attr_t, tenon::AttributeValue> attributes = {};
};
