#pragma once

namespace tenon::test {

/// While it lives, OpenMP offers this thread `count` threads, however many cores there are.
class ThreadCount {
 public:
  explicit ThreadCount(int count);
  ~ThreadCount();
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;

 private:
  int saved_;
};

}  // namespace tenon::test
