#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "benchmarks/bench.hpp"
#include "benchmarks/stream.hpp"
#include "services/config/config.hpp"
#include "services/launcher/child.hpp"
#include "services/launcher/port.hpp"

namespace fles::bench {

using Words = std::vector<std::string>;

/// A temporary folder with a farm's files, and the processes of `fles` that run on them. From the first one on, Ctrl-C
/// throws, so that the folder is removed.
class Testbed {
 public:
  struct Process {
    Process(const std::filesystem::path& program, const Words& words, int inherited);

    farm::Descriptor output = farm::memory_file();
    farm::Child child;
  };

  Testbed(const Input& input, const Options& options);
  Testbed(const Testbed&) = delete;
  Testbed& operator=(const Testbed&) = delete;
  ~Testbed();

  /// Writes the input: whole copies of the recording, with at least so many collisions. Returns how many.
  double write_hits(const Recording& recording, double collisions);

  /// The same as an archive of the input's digis, with its mapping.
  double write_archive(const Input& input, double collisions);

  Process& start(const Words& words);
  /// With the configuration as it is now.
  Process& start_daemon(const std::string& role, Words words = {});

  /// Throws if a process has failed.
  void check();
  void wait_for_end(Process& process);
  void wait_for_output(const Process& process, const std::string& text);

  /// Of one daemon of each kind, which keep only what is selected.
  farm::Config config;

 private:
  void wait_until(const std::function<bool()>& condition);

  std::filesystem::path program_;
  std::filesystem::path folder_;
  farm::LoopbackPort port_;
  std::list<Process> processes_;
};

/// The wall times of one command on a short and on a long input.
struct CommandTimes {
  std::string command;
  double brief_seconds, full_seconds;

  /// Without the start. On a tiny input, chance may make the long run the quicker one.
  [[nodiscard]] double rate(double more_collisions) const {
    return more_collisions / std::max(full_seconds - brief_seconds, 1e-3);
  }
};

/// Of `fles reco` and `fles farm`.
[[nodiscard]] std::vector<CommandTimes> time_commands(Testbed& brief, Testbed& full, const std::string& backend,
                                                      const Options& options);

}  // namespace fles::bench
