#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "services/launcher/child.hpp"

namespace fles::farm::test {

using Arguments = std::vector<std::string>;

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Polls. Throws after a time that only a hang can take.
void wait_until(const std::function<bool()>& condition);

/// The program `fles`, running.
class Process {
 public:
  /// `faults` becomes its FLES_DRILL.
  explicit Process(const Arguments& arguments, const std::string& faults = {});

  /// Its exit code, or minus the signal that has ended it.
  int wait();
  void wait_for_output(const std::string& text) const;
  void signal(int signal) const;

  [[nodiscard]] pid_t pid() const { return child_.pid(); }
  [[nodiscard]] std::string output() const { return text_of(output_); }
  [[nodiscard]] std::string errors() const { return child_.errors(); }
  /// The address of the metrics, once it has been printed.
  [[nodiscard]] std::string metrics_url() const;
  /// Their subcommands, by process id.
  [[nodiscard]] std::map<pid_t, std::string> children() const;
  /// One with this subcommand, once there is one.
  [[nodiscard]] pid_t child(const std::string& name) const;

 private:
  Descriptor output_ = memory_file();
  Child child_;
};

[[nodiscard]] bool is_running(pid_t pid);
[[nodiscard]] bool is_frozen(pid_t pid);

/// A loopback port that no other test is given, but that a daemon can still bind.
class ReservedPort {
 public:
  ReservedPort();
  [[nodiscard]] int number() const { return number_; }

 private:
  Descriptor socket_;
  int number_;
};

/// The body of the answer. Throws if there is none.
[[nodiscard]] std::string http_get(const std::string& url);

}  // namespace fles::farm::test
