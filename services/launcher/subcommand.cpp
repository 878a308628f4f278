#include "services/launcher/subcommand.hpp"

#include <fmt/core.h>

#include <cstring>

namespace fles::farm {

Child::Command subcommand(std::vector<std::string> arguments) {
  static const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  arguments.insert(arguments.begin(), program.string());
  return {program, std::move(arguments)};
}

std::string cause_of_death(const std::string& name, const Child& child) {
  constexpr std::string_view kPrefix = "fles: ";
  std::string words = child.errors();
  while (words.ends_with('\n')) words.pop_back();
  if (child.exit_code() && words.starts_with(kPrefix)) return words.substr(kPrefix.size());
  const std::string how = child.exit_code() ? fmt::format("ended with status {}", *child.exit_code())
                                            : fmt::format("was killed by signal {} ({})", *child.fatal_signal(),
                                                          ::sigdescr_np(*child.fatal_signal()));
  return fmt::format("{} (process {}) {}{}{}", name, child.pid(), how, words.empty() ? "" : ": ", words);
}

}  // namespace fles::farm
