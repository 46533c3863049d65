#include "interface/ordering.hpp"

#include <algorithm>

// This adaptor has to be declared before the algorithms that use it.
#include <boost/graph/vector_as_graph.hpp>

#include <boost/graph/depth_first_search.hpp>

namespace tenon {
namespace {

// A depth-first search along dependencies finishes each vertex after all that it needs.
class Recorder : public boost::default_dfs_visitor {
 public:
  Recorder(Ordering& result, std::vector<std::size_t>& path) : result_(&result), path_(&path) {}

  void discover_vertex(std::size_t vertex, const Dependencies& /*graph*/) {
    path_->push_back(vertex);
  }

  void back_edge(std::pair<std::size_t, std::size_t> edge, const Dependencies& /*graph*/) {
    if (result_->cycle.empty())
      result_->cycle.assign(std::ranges::find(*path_, edge.second), path_->end());
  }

  void finish_vertex(std::size_t vertex, const Dependencies& /*graph*/) {
    path_->pop_back();
    result_->order.push_back(vertex);
  }

 private:
  Ordering* result_;
  std::vector<std::size_t>* path_;
};

}  // namespace

Ordering order_by(const Dependencies& dependencies) {
  Ordering result;
  if (dependencies.empty()) return result;
  std::vector<std::size_t> path;
  std::vector<boost::default_color_type> colors(dependencies.size());
  boost::depth_first_search(dependencies, Recorder(result, path), colors.data(), 0);
  return result;
}

}  // namespace tenon
