#include "tools/support/profile.hpp"

#include <algorithm>
#include <chrono>
#include <format>

#include <nlohmann/json.hpp>

#include "interface/text.hpp"
#include "tools/support/printable.hpp"
#include "tools/support/progress.hpp"
#include "tools/support/stepper.hpp"
#include "tools/support/timing.hpp"
#include "tools/support/work.hpp"

namespace tenon::tools {
namespace {

// For each step, its milliseconds in each run.
std::vector<std::vector<double>> time_steps(Stepper& stepper,
                                            const std::vector<Stepper::Step>& steps,
                                            double seconds) {
  using Clock = std::chrono::steady_clock;
  constexpr int fewest_runs = 3;
  constexpr int most_runs = 100'000;
  std::vector<std::vector<double>> samples(steps.size());
  std::vector<Clock::time_point> marks(steps.size() + 1);
  Progress progress("profiling", seconds);
  for (int run = 0; run < fewest_runs || (seconds > 0 && run < most_runs); ++run) {
    marks[0] = Clock::now();
    for (size_t i = 0; i < steps.size(); ++i) {
      stepper.run(steps[i]);
      marks[i + 1] = Clock::now();
    }
    for (size_t i = 0; i < steps.size(); ++i)
      samples[i].push_back(
          std::chrono::duration<double, std::milli>(marks[i + 1] - marks[i]).count());
    const double spent = std::chrono::duration<double>(marks.back() - marks[0]).count();
    seconds -= spent;
    progress.advance(spent);
  }
  return samples;
}

std::string billions_per_second(double amount, double milliseconds) {
  return amount > 0 && milliseconds > 0 ? std::format("{:.1f}", amount / milliseconds / 1e6) : "-";
}

}  // namespace

std::vector<KernelProfile> profile(const Graph& graph, const Tensors& inputs, Policy policy,
                                   double seconds) {
  Stepper stepper(graph, partition(graph, policy), inputs, Options().with_environment());
  std::vector<Stepper::Step> repeated;
  std::vector<KernelProfile> kernels;
  for (const Stepper::Step& step : stepper.steps()) {
    stepper.run(step);
    const ir::Node& node = *step.node;
    if (node.hoisted) continue;
    const ir::Value& result = step.graph->output_of(node);
    repeated.push_back(step);
    kernels.push_back({std::string(ir::name_of(node.op)), step.implementation(),
                       cat(result.type, result.shape), origin_names(graph, node),
                       flops_of(*step.graph, node), bytes_moved_by(*step.graph, node)});
  }
  const std::vector<std::vector<double>> samples = time_steps(stepper, repeated, seconds);
  for (size_t i = 0; i < kernels.size(); ++i) kernels[i].milliseconds = median(samples[i]);
  return kernels;
}

std::string to_table(const std::vector<KernelProfile>& kernels) {
  KernelProfile total{"total", "", "", {}, 0, 0};
  for (const KernelProfile& kernel : kernels) {
    total.flops += kernel.flops;
    total.bytes += kernel.bytes;
    total.milliseconds += kernel.milliseconds;
  }
  std::vector<std::vector<std::string>> rows{
      {"ms", "share", "GFLOP/s", "GB/s", "kernel", "implementation", "result", "ops"}};
  const auto add_row = [&](const KernelProfile& kernel) {
    const double ms = kernel.milliseconds;
    rows.push_back({std::format("{:.4f}", ms),
                    std::format("{:.1f}%", ms > 0 ? 100 * ms / total.milliseconds : 0),
                    billions_per_second(kernel.flops, ms), billions_per_second(kernel.bytes, ms),
                    kernel.op, kernel.implementation, kernel.result,
                    printable(join(kernel.origins, " "))});
  };
  std::ranges::for_each(kernels, add_row);
  add_row(total);

  constexpr size_t numeric_columns = 4;
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows)
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  std::string table;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      table += (i < numeric_columns ? padding + row[i] : row[i] + padding) + "  ";
    }
    table.erase(table.find_last_not_of(' ') + 1) += '\n';
  }
  return table;
}

std::string to_trace(const std::vector<KernelProfile>& kernels) {
  using Json = nlohmann::json;
  Json events = Json::array();
  double start = 0;
  for (const KernelProfile& kernel : kernels) {
    const double microseconds = 1000 * kernel.milliseconds;
    events.push_back({{"name", kernel.origins.empty() ? kernel.op : join(kernel.origins, " ")},
                      {"cat", kernel.op},
                      {"ph", "X"},
                      {"pid", 0},
                      {"tid", 0},
                      {"ts", start},
                      {"dur", microseconds},
                      {"args",
                       {{"implementation", kernel.implementation},
                        {"result", kernel.result},
                        {"flops", kernel.flops},
                        {"bytes", kernel.bytes}}}});
    start += microseconds;
  }
  return Json{{"traceEvents", events}}.dump(1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace tenon::tools
