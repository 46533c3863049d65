#include "interface/files.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "interface/text.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view verb, const fs::path& file, int error_number) {
  fail(Status::io_error, "cannot ", verb, " ", file.string(), ": ",
       std::generic_category().message(error_number));
}

bool write_stream(const fs::path& file, std::string_view content) {
  std::ofstream stream(file, std::ios::binary);
  stream << content;
  stream.close();
  return stream.good();
}

}  // namespace

std::string read_file(const fs::path& file, std::size_t max_bytes) {
  const auto check_size = [&](std::size_t bytes) {
    if (bytes > max_bytes)
      fail(Status::invalid_argument, file.string(), " is larger than the limit of ",
           max_bytes >> 20U, " MiB");
  };
  std::string content;
  std::error_code no_size;
  if (const auto bytes = fs::file_size(file, no_size); !no_size) {
    check_size(bytes);
    content.reserve(bytes);
  }
  std::ifstream stream(file, std::ios::binary);
  std::array<char, 1U << 16U> block{};
  while (stream.read(block.data(), block.size()).gcount() > 0)
    check_size(content.append(block.data(), stream.gcount()).size());
  if (!stream.eof() || stream.bad()) fail_to("read", file, errno);
  return content;
}

void write_file(const fs::path& file, std::string_view content) {
  std::error_code error;
  // A device or a pipe cannot be replaced, only written to.
  if (fs::is_other(file, error)) {
    if (!write_stream(file, content)) fail_to("write", file, errno);
    return;
  }
  static std::atomic<int> serial;
  const fs::path target = fs::is_symlink(file, error) ? fs::weakly_canonical(file, error) : file;
  const fs::path draft = cat(target.string(), ".", getpid(), ".", serial++, ".tmp");
  const bool written = write_stream(draft, content);
  if (written) fs::rename(draft, target, error);
  if (written && !error) return;
  const int cause = written ? error.value() : errno;
  fs::remove(draft, error);
  fail_to("write", file, cause);
}

}  // namespace tenon
