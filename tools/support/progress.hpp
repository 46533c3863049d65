#pragma once

#include <string>

namespace tenon::tools {

/// A line on standard error that says how far some work is, and goes when the work ends. It is
/// silent unless standard error is a terminal. One may live at a time.
class Progress {
 public:
  Progress(std::string activity, double total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void advance(double amount = 1);

 private:
  std::string activity_;
  double total_;
  double done_ = 0;
  int shown_percent_ = -1;
  bool on_terminal_;
};

}  // namespace tenon::tools
