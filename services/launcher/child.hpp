#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "services/runtime/descriptor.hpp"

namespace fles::farm {

/// A file that lives in memory and has no name, so it cannot be left behind.
[[nodiscard]] Descriptor memory_file(const std::string& text = {});
[[nodiscard]] std::string text_of(const Descriptor& file);

/// A process that ends with this object, and with this process even if that is killed.
class Child {
 public:
  struct Command {
    std::filesystem::path program;
    std::vector<std::string> arguments;  ///< Beginning with the name that the process goes by.
    int output = STDOUT_FILENO;          ///< Becomes its standard output.
    std::vector<int> inherited{};        ///< Descriptors that stay open in it.
    bool own_group = false;              ///< Then the terminal's Ctrl-C does not reach it.
    int last_signal = SIGTERM;           ///< Asks it to end. It also gets it when this process dies.
  };

  explicit Child(Command command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Asks it to end, waits a little, and kills it if it has not.
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// Does not wait.
  [[nodiscard]] bool has_ended();
  void ask_to_end();
  void signal(int signal);

  // Once it has ended:
  [[nodiscard]] std::optional<int> exit_code() const;
  [[nodiscard]] std::optional<int> fatal_signal() const;
  /// What it has written to standard error.
  [[nodiscard]] std::string errors() const { return text_of(errors_); }

 private:
  Descriptor errors_ = memory_file();
  int last_signal_;
  pid_t pid_;
  std::optional<int> wait_status_;
};

}  // namespace fles::farm
