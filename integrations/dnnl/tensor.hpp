#pragma once

#include <cstdint>
#include <memory>

#include "integrations/dnnl/logical_tensor.hpp"

struct dnnl_graph_tensor {
  void* data;
  dnnl_engine_t engine;  ///< Null for a host scalar, whose `data` points to `scalar`.
  tenon::drop_in::Description description;
  std::shared_ptr<std::byte> owned = {};
  std::int64_t scalar = 0;
};
