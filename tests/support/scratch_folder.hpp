#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

namespace tenon::test {

/// An empty folder, which is the working directory for as long as this lives.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::filesystem::create_directory(folder_);
    std::filesystem::current_path(folder_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::filesystem::current_path(before_);
    std::filesystem::remove_all(folder_);
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / ("tenon-test-" + std::to_string(getpid()));
};

}  // namespace tenon::test
