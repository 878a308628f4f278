#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.hpp"
#include "services/replay/repair.hpp"

namespace fles::cli {

void add_repair_command(CLI::App& program) {
  const auto options = std::make_shared<farm::RepairOptions>();
  farm::JobOverrides& overrides = options->overrides;
  CLI::App& command =
      *program.add_subcommand("repair", "Redo a farm's failed, dropped or incomplete slices from the raw data");
  command.add_option("RUN", options->run, "The folder with the stores' files")->required()->type_name("DIR");
  command.add_option("INPUT", overrides.from, "Archives of the run, or its input in a new place; unset: its input")
      ->type_name("FILE");
  command.add_option("--downstream", overrides.downstream, "The run's hits beside those, in a new place")
      ->type_name("FILE");
  command.add_option("--setup", overrides.setup, "The run's setup; unset: as recorded")->type_name("FILE");
  command.add_option("--menu", overrides.menu, "The run's menu; unset: as recorded")->type_name("FILE");
  command
      .add_option_function<std::string>(
          "--backend", [options](const std::string& name) { options->resources.backend = backend_named(name).value(); },
          "Where the work runs; all give the same result")
      ->check(CLI::IsMember(backend_names()))
      ->default_str("auto");
  add_resource_options(command, options->resources);
  command.footer("Example:\n  fles repair out run_%n.tsa\n  fles export out");
  command.callback([options] { farm::repair_run(*options); });
}

}  // namespace fles::cli
