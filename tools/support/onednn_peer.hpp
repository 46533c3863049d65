#pragma once

#include <memory>

#include "tenon/graph.hpp"
#include "tools/support/tensors.hpp"

namespace tenon::tools {

/// A whole graph on the installed oneDNN Graph, at its fastest: with its constant cache on and
/// a scratchpad of ours. Where it cannot compile its own fusions, it runs op by op.
class OneDnnPeer {
 public:
  /// Borrows the inputs. Throws an Error if oneDNN Graph cannot run the graph.
  OneDnnPeer(const Graph& graph, const Tensors& inputs);
  OneDnnPeer(const OneDnnPeer&) = delete;
  OneDnnPeer& operator=(const OneDnnPeer&) = delete;
  ~OneDnnPeer();

  void run();
  const Tensors& results() const;
  bool is_fused() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon::tools
