#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/io/fixtures.hpp"

namespace fles::io::test {

using Words = std::vector<std::string>;

struct Outcome {
  int status;
  std::string out;
  std::string err;
  long peak_kib;
};

/// Runs a program to its end. Its output passes through files in `scratch`.
inline Outcome run_process(Words words, const Scratch& scratch) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, scratch.write("stdout", "").c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, scratch.write("stderr", "").c_str(), O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw FileError::from_errno(words[0], "start", error);
  int status = 0;
  rusage usage{};
  wait4(child, &status, 0, &usage);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents(scratch / "stdout"),
          scratch.relative(contents(scratch / "stderr")), usage.ru_maxrss};
}

}  // namespace fles::io::test
