#include <CLI/CLI.hpp>
#include <memory>

#include "cli/align_job.hpp"
#include "cli/commands.hpp"

namespace fles::cli {

void add_align_command(CLI::App& program) {
  const auto options = std::make_shared<AlignOptions>();
  CLI::App& command = *program.add_subcommand("align", "Find where the sensors are and what their clocks say");
  add_input_options(command, options->input);
  add_out_option(command, options->out, "The folder for the new setup and the report");
  add_threads_option(command, options->threads);
  add_finder_options(command, options->settings);
  command.add_flag("--millepede", options->millepede, "Also write the records for Millepede-II");
  command.footer(
      "Example:\n  fles align --setup setup.toml hits.csv --out aligned\n"
      "  fles reco --setup aligned/setup.toml hits.csv --out out");
  command.callback([options] { run_align_job(*options); });
}

}  // namespace fles::cli
