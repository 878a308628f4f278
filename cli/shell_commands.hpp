#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

// The subcommands that serve shells and scripts.
namespace fles::cli {

void add_config_command(CLI::App& program);
/// It completes all subcommands that `program` has when it is run.
void add_completion_command(CLI::App& program);

}  // namespace fles::cli
