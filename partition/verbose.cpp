#include "partition/verbose.hpp"

#include <cstdio>

#include "interface/text.hpp"

namespace tenon {
namespace {

void log(const std::string& event, Clock::time_point start) {
  const std::chrono::duration<double, std::milli> time = Clock::now() - start;
  std::fprintf(stderr, "tenon: %s: %.3f ms\n", event.c_str(), time.count());
}

class LoggedKernel : public Kernel {
 public:
  LoggedKernel(std::shared_ptr<const Kernel> kernel, std::string event)
      : kernel_(std::move(kernel)), event_(std::move(event)) {
    traits_ = kernel_->traits();
  }

  void run(const Arguments& arguments) const override {
    const Clock::time_point start = Clock::now();
    kernel_->run(arguments);
    log(event_, start);
  }

 private:
  std::shared_ptr<const Kernel> kernel_;
  std::string event_;
};

}  // namespace

void log_compile(const Partition::State& partition, const Executable& code,
                 Clock::time_point start) {
  std::vector<std::string> variables;
  for (const LogicalTensor& input : code.inputs)
    if (input.property != Property::constant) variables.push_back(to_string(input));
  log(cat("compile partition ", partition.number, " (", partition.pattern, ") for (",
          join(variables), ")"),
      start);
}

void log_kernel_runs(const Partition::State& partition, std::span<const KernelInfo> kernels,
                     Executable& code) {
  auto next_hoisted = code.hoisted.begin();
  auto next_call = code.calls.begin();
  for (const KernelInfo& info : kernels) {
    Call& call = info.hoisted ? (next_hoisted++)->call : *next_call++;
    call.kernel = std::make_shared<LoggedKernel>(
        call.kernel, cat(info.hoisted ? "prepare" : "run", " partition ", partition.number, " ",
                         info.op, " ", info.implementation, " ops ", info.origins));
  }
}

}  // namespace tenon
