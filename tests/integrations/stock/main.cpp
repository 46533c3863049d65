// usage: run_on_stock FOLDER...
// Runs each FOLDER/graph.json on the installed oneDNN Graph. The tensor with id N is the file
// FOLDER/N, for inputs and outputs alike. A graph that oneDNN refuses or dies of leaves no outputs.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <span>

#include "interface/files.hpp"
#include "tenon/json.hpp"
#include "tools/support/onednn_peer.hpp"

namespace {

using namespace tenon;

void run(const std::filesystem::path& folder) {
  const Graph graph = load_json(folder / "graph.json");
  tools::Tensors inputs;
  for (const LogicalTensor& input : graph.inputs()) {
    const std::string bytes = read_file(folder / std::to_string(input.id), input.bytes());
    std::memcpy(inputs.try_emplace(input.id, input).first->second.memory.data(), bytes.data(),
                bytes.size());
  }
  tools::OneDnnPeer peer(graph, inputs);
  peer.run();
  for (const auto& [id, result] : peer.results())
    write_file(folder / std::to_string(id),
               {reinterpret_cast<const char*>(result.memory.data()), result.memory.size()});
}

}  // namespace

int main(int count, char** arguments) {
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  for (const char* folder : std::span(arguments, count).subspan(1)) {
    const pid_t child = fork();
    if (child < 0) return EXIT_FAILURE;
    if (child == 0) {
      std::set_terminate([] { std::_Exit(EXIT_FAILURE); });
      alarm(60);  // Should oneDNN hang.
      run(folder);
      std::_Exit(EXIT_SUCCESS);
    }
    waitpid(child, nullptr, 0);
  }
}
