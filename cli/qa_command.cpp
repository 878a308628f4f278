#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.hpp"
#include "cli/qa_job.hpp"
#include "io/text/numbers.hpp"

namespace fles::cli {

void add_qa_command(CLI::App& program) {
  const auto job = std::make_shared<QaOptions>();
  CLI::App& command = *program.add_subcommand(
      "qa", "Judge the detector by a result, or compare a result with the truth of its simulated set");
  command.add_option("SET", job->set, "A folder with setup.toml, hits and truth; it may be left out")->type_name("DIR");
  command.add_option("OUT", job->out, "The result")->type_name("DIR");
  command.add_flag("--json", job->json, "Print JSON instead of the table");
  auto* const html = command.add_option("--html", job->html, "Where to write the report; unset: OUT/qa.html");
  const auto choose_range = [job](const std::string& text) {
    try {
      job->display = qa::parse_display_range(text);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError("--display", error.what());
    }
  };
  auto* const display = command.add_option_function<std::string>(
      "--display", choose_range,
      "The times in ns that the event display holds, or all; unset: those of the first " +
          std::to_string(qa::kDefaultDisplayHits) + " hits");
  command.add_flag("--no-html", job->no_html, "Write no report")
      ->excludes(html->type_name("FILE"), display->type_name("BEGIN:END"));
  command
      .add_option(
          "--tables", job->tables,
          "With SET: the folder for the matches and efficiency maps; unset: OUT, unless --html names another place")
      ->type_name("DIR")
      ->needs("OUT");
  const std::array without_truth{
      command.add_option("--tracks", job->tracks, "Without SET: stop after about so many tracks")
          ->check(CLI::PositiveNumber)
          ->capture_default_str(),
      command.add_option("--residuals", job->residuals, "Without SET: write each hit's residuals as a table")
          ->type_name("FILE"),
      command.add_option("--sensors", job->sensors, "Without SET: write each sensor's figures as a table")
          ->type_name("FILE")};
  for (CLI::Option* option : without_truth) option->excludes("OUT");
  command.footer(
      "Example:\n"
      "  fles simulate --setup config/setup.toml --events 100 --out set\n"
      "  fles reco set --out out\n"
      "  fles qa out\n"
      "  fles qa set out");
  command.callback([job] {
    if (job->set.empty()) throw CLI::RequiredError("OUT");
    if (job->out.empty()) std::swap(job->set, job->out);
    run_qa_job(*job);
  });
}

void add_explain_command(CLI::App& program) {
  const auto job = std::make_shared<QaOptions>();
  const auto names = std::make_shared<std::vector<std::string>>();
  CLI::App& command = *program.add_subcommand("explain", "Say why a true particle or decay was lost");
  command.add_option("SET", job->set, "A folder with setup.toml, hits and truth")->required()->type_name("DIR");
  command.add_option("OUT", job->out, "The result that was made from it")->required()->type_name("DIR");
  command
      .add_option("PARTICLE,--particle", *names,
                  "A particle_id of the truth, for a decay the mother's; unset: list lost ones")
      ->type_name("ID");
  command.footer("Example:\n  fles explain set out\n  fles explain set out 1234");
  command.callback([job, names] {
    std::vector<std::uint64_t> ids;
    for (const std::string& name : *names) {
      if (!io::parse_number(name, ids.emplace_back()))
        throw CLI::ValidationError("PARTICLE", name + " is not a whole number");
    }
    run_explain_job(job->set, job->out, ids);
  });
}

}  // namespace fles::cli
