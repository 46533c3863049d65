#include <functional>
#include <iostream>

#include <CLI/CLI.hpp>

#include "tools/commands/commands.hpp"
#include "tools/support/printable.hpp"

namespace {

using namespace tenon;
using namespace tenon::tools;

constexpr const char* graph_help = "A graph in oneDNN Graph's JSON format, or a built-in workload";

// The command line, and the subcommand that it chooses.
class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", TENON_VERSION);
    app_.require_subcommand(1);
    app_.footer("Exits with 1 if results differ, and with 2 on bad input.");
    add_run();
    add_profile();
    add_explain();
    add_bench();
    add_opt();
    add_draw();
    add(ops_, "ops", "List the ops, as Markdown", "> docs/ops.md");
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : exit_bad_input;
    }
    return chosen_();
  }

 private:
  template <class Command>
  CLI::App& add(Command& command, const std::string& name, const std::string& summary,
                const std::string& example) {
    return *app_.add_subcommand(name, summary)
                ->footer("Example: tenon " + name + " " + example)
                ->callback([this, &command] { chosen_ = command; });
  }

  static void add_policy(CLI::App& app, Policy& policy) {
    app.add_option_function<std::string>(
           "--policy",
           [&](const std::string& name) { policy = *Options().set("policy=" + name).policy; },
           "How to partition (default: max)")
        ->check(CLI::IsMember({"debug", "fusion", "max"}));
  }

  static void add_seconds(CLI::App& app, double& seconds, const std::string& what) {
    app.add_option("--seconds", seconds, "How long to time " + what + " (default: 1)")
        ->check(CLI::Range(0.001, 3600.0));
  }

  void add_run() {
    CLI::App& app =
        add(run_, "run", "Run a graph once", "model.json --inputs x.safetensors --check");
    app.add_option("graph", run_.graph, graph_help)->required();
    app.add_option("--inputs", run_.inputs,
                   "A safetensors file of inputs, named by id. Others get seeded values");
    app.add_option("--outputs", run_.outputs, "A safetensors file to write the outputs to");
    add_policy(app, run_.policy);
    app.add_option("--seed", run_.seed, "The seed for inputs that are not given");
    app.add_flag("--check", run_.check, "Compare with the reference, and trace a mismatch");
    app.add_flag("--partitions", run_.partitions, "List the partitions and their kernels");
  }

  void add_profile() {
    CLI::App& app =
        add(profile_, "profile", "Time each kernel of a graph", "model.json --trace trace.json");
    app.add_option("graph", profile_.graph, graph_help)->required();
    add_policy(app, profile_.policy);
    add_seconds(app, profile_.seconds, "the graph");
    app.add_option("--trace", profile_.trace, "A file to write, in Chrome's trace-event format");
  }

  void add_explain() {
    CLI::App& app = add(explain_, "explain", "Tell what was fused, what was not, and why",
                        "model.json --policy fusion");
    app.add_option("graph", explain_.graph, graph_help)->required();
    add_policy(app, explain_.policy);
  }

  void add_bench() {
    CLI::App& app = add(bench_, "bench", "Time graphs, or all the built-in workloads",
                        "resnet50_f32 model.json --vs onednn");
    app.add_option("graphs", bench_.graphs, graph_help);
    app.add_option("--vs", bench_.peer, "Compare results with a peer, and time it in turns")
        ->check(CLI::IsMember({"onednn"}));
    add_policy(app, bench_.policy);
    add_seconds(app, bench_.seconds, "each side");
    app.add_flag("--json", bench_.json, "Print JSON");
  }

  void add_opt() {
    CLI::App& app = add(opt_, "opt", "Run passes on a graph, and print it as text IR",
                        "model.json --passes lower,canonicalize,fuse");
    app.add_option("file", opt_.file, "Text IR, a graph in JSON, or a built-in workload");
    app.add_option("--passes", opt_.passes, "The passes to run, in order, with commas between")
        ->delimiter(',')
        ->allow_extra_args(false);
    app.add_flag("--list", opt_.list, "Name the passes and their rules");
  }

  void add_draw() {
    CLI::App& app = add(draw_, "draw", "Draw a graph's partitions, or its state after a pass",
                        "resnet50_f32 --policy fusion -o resnet.svg");
    app.add_option("graph", draw_.graph, graph_help)->required();
    app.add_option("-o,--output", draw_.output, "A .dot file, or with Graphviz a .svg file")
        ->required();
    add_policy(app, draw_.policy);
    app.add_option("--after", draw_.after, "Draw the lowered graph as this pass leaves it");
  }

  CLI::App app_{"Runs, checks and times graphs on Tenon.", "tenon"};
  std::function<int()> chosen_;
  RunCommand run_;
  ProfileCommand profile_;
  ExplainCommand explain_;
  BenchCommand bench_;
  OptCommand opt_;
  DrawCommand draw_;
  OpsCommand ops_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    return Parser().run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "tenon: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "tenon: " << printable_lines(error.what()) << '\n';
  }
  return exit_bad_input;
}
