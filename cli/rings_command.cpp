#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "cli/rings/job.hpp"

namespace fles::cli {

void add_rings_command(CLI::App& program) {
  const auto job = std::make_shared<RingsJob>();
  CLI::App& command = *program.add_subcommand("rings", "Find the rings of a RICH, without tracks");
  command
      .add_option("INPUT", job->input.from, "A file of RICH events; a simulated set; or a file of hits with --setup")
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("PATH");
  command.add_option("--setup", job->input.setup, "The setup.toml of a file of hits")->type_name("FILE");
  auto* const out = command.add_option("--out", job->out, "Write rings.csv into this folder")->type_name("DIR");
  command.add_option("--draw", job->pictures, "Also draw the first so many events with rings there, as SVG")
      ->check(CLI::Range(0, 1'000'000))
      ->needs(out);
  const auto* const json = command.add_flag("--json")->description("Print JSON instead of the summary");
  command.add_option("--radius", job->radius_cm, "For a file of events: an electron's ring in cm; unset: CBM's 4.5")
      ->check(CLI::Range(0.1, 100.0));
  command.add_option("--pixel", job->pixel_cm, "For a file of events: a pixel's side in cm; unset: CBM's 0.6125")
      ->check(CLI::Range(0.001, 10.0));
  command
      .add_option_function<std::string>(
          "--menu", [job](const std::string& name) { job->menu.file = name; },
          "The menu whose [rings] table has the cuts; unset: what `fles menu` prints")
      ->type_name("FILE");
  command
      .add_option_function<std::string>(
          "--backend", [job](const std::string& name) { job->resources.backend = *backend_named(name); },
          "The code to run; all give the same rings")
      ->check(CLI::IsMember({"auto", "scalar", "simd"}));
  command.add_option("--threads", job->resources.threads, "How many to use; unset: one for each core");
  command.add_option("--instruction-set", job->resources.instruction_set, "sse2, avx2 or avx512; unset: the widest");
  command.footer(
      "Example:\n"
      "  fles simulate --setup config/cbm-electron.toml --events 10 --out set\n"
      "  fles rings set --out rings --draw 3");
  command.callback([job, json] {
    const RingSurvey survey = run_rings(*job);
    std::cout << (json->empty() ? survey.to_text() : survey.to_json()) << std::flush;
    if (!std::cout) throw std::runtime_error("cannot write to the standard output");
  });
}

}  // namespace fles::cli
