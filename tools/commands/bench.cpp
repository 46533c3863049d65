#include <format>
#include <iostream>
#include <optional>

#include <nlohmann/json.hpp>

#include "benchmarks/workloads.hpp"
#include "interface/text.hpp"
#include "tools/commands/commands.hpp"
#include "tools/support/check.hpp"
#include "tools/support/onednn_peer.hpp"
#include "tools/support/samples.hpp"
#include "tools/support/session.hpp"
#include "tools/support/timing.hpp"

namespace tenon::tools {
namespace {

struct Measurement {
  std::vector<double> milliseconds;  // Tenon's, then the peer's if it was timed.
  std::string note;
  bool differs = false;
};

Measurement measure(const Graph& graph, const BenchCommand& command) {
  Tensors inputs;
  add_sample_inputs(graph, inputs);
  Session session(graph, inputs, command.policy);
  session.run();
  std::vector<std::function<void()>> sides{[&] { session.run(); }};

  Measurement result;
  std::optional<OneDnnPeer> peer;
  try {
    if (!command.peer.empty()) peer.emplace(graph, inputs);
  } catch (const Error& error) {
    result.note = error.what();
  }
  if (peer) {
    peer->run();
    if (!peer->is_fused()) result.note = "oneDNN Graph runs it only op by op";
    for (const Comparison& comparison :
         compare(graph, outputs_in(graph, peer->results()), outputs_in(graph, session.results()))) {
      if (!comparison.matches()) result = {{}, to_string(comparison), true};
    }
    if (!result.differs) sides.emplace_back([&] { peer->run(); });
  }
  result.milliseconds = time_interleaved(sides, command.seconds);
  return result;
}

void print_text(const std::string& name, const Measurement& result) {
  const std::vector<double>& ms = result.milliseconds;
  std::cout << std::format("{:30} Tenon {:9.4g} ms", name, ms[0]);
  if (ms.size() > 1)
    std::cout << std::format("   oneDNN Graph {:9.4g} ms   {:5.2f}x", ms[1], ms[1] / ms[0]);
  std::cout << (result.note.empty() ? "" : "   (" + result.note + ")") << '\n' << std::flush;
}

nlohmann::ordered_json as_json(const std::string& name, const Measurement& result) {
  const std::vector<double>& ms = result.milliseconds;
  nlohmann::ordered_json row{{"name", name}, {"tenon_ms", ms[0]}};
  if (ms.size() > 1) row.update({{"onednn_ms", ms[1]}, {"speedup", ms[1] / ms[0]}});
  if (!result.note.empty()) row["note"] = result.note;
  return row;
}

}  // namespace

int BenchCommand::operator()() const {
  std::vector<std::string> names = graphs;
  for (const benchmarks::Workload& workload : benchmarks::workloads())
    if (graphs.empty()) names.emplace_back(workload.name);
  // All are loaded first, so that a bad name does not cost the timings before it.
  std::vector<Graph> loaded;
  for (const std::string& name : names) loaded.push_back(load_graph(name));

  auto rows = nlohmann::ordered_json::array();
  bool differs = false;
  for (size_t i = 0; i < names.size(); ++i) {
    const Measurement result =
        with_context([&] { return names[i]; }, [&] { return measure(loaded[i], *this); });
    differs |= result.differs;
    if (json)
      rows.push_back(as_json(names[i], result));
    else
      print_text(names[i], result);
  }
  if (json) std::cout << rows.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
  return differs ? exit_mismatch : 0;
}

}  // namespace tenon::tools
