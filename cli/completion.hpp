#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fles::cli {

/// What a shell must know to complete a command line.
struct Completion {
  struct Value {
    enum class Kind : std::uint8_t { kNone, kWord, kFile, kFolder };

    Kind kind = Kind::kNone;
    std::vector<std::string> choices{};  ///< Of a word, if they are known.
  };

  struct Option {
    std::string name;  ///< With its dashes.
    std::string help;
    Value value;
  };

  struct Command {
    std::string name;
    std::string help;
    std::vector<Option> options{};
    Value operands{};
  };

  Command program;
  std::vector<Command> commands{};
};

[[nodiscard]] std::string bash_script(const Completion& completion);
/// It may be sourced, or lie on `fpath` as `_fles`.
[[nodiscard]] std::string zsh_script(const Completion& completion);

}  // namespace fles::cli
