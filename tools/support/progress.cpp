#include "tools/support/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "interface/text.hpp"

namespace tenon::tools {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string activity, double total)
    : activity_(std::move(activity)), total_(total), on_terminal_(isatty(STDERR_FILENO) != 0) {
  advance(0);
}

Progress::~Progress() {
  if (on_terminal_) std::cerr << erase_line;
}

void Progress::advance(double amount) {
  done_ = std::min(done_ + amount, total_);
  const int percent = total_ > 0 ? static_cast<int>(100 * done_ / total_) : 0;
  if (on_terminal_ && std::exchange(shown_percent_, percent) != percent)
    std::cerr << cat(erase_line, activity_, ": ", percent, "%");
}

}  // namespace tenon::tools
