#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "io/files/disk_memory.hpp"
#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"
#include "io/files/own_files.hpp"
#include "qa/assess.hpp"
#include "qa/json.hpp"
#include "qa/page.hpp"
#include "qa/table.hpp"

namespace fles::cli {
namespace {

struct QaJob {
  std::filesystem::path set;
  std::filesystem::path out;
  bool json = false;
  bool no_html = false;
  std::filesystem::path html;
  std::optional<qa::DisplayRange> display;
};

/// Returns what the user should know about it.
std::string write_page(const QaJob& job, const qa::Truth& truth, const qa::Result& result, const qa::Report& report) {
  const qa::Display display(truth, result, job.display);
  const std::filesystem::path path = job.html.empty() ? job.out / "qa.html" : job.html;
  try {
    io::check_replaceable(path, "<title>fles qa</title>");
    io::OutputFile page(path);
    page.write(qa::to_page(report, truth, display));
    page.sync();
    page.publish();
  } catch (const io::FileError& error) {
    throw std::runtime_error(std::string(error.what()) + "; choose a place for the report with --html, or --no-html");
  }
  return "\nThe plots and the event display are in " + path.string() + "\n" +
         (display.is_partial() ? qa::limit_of(truth, display) + "\n" : "");
}

void run_qa(const QaJob& job) {
  const io::DiskMemory memory("the set and its result");
  const qa::Truth truth(job.set);
  const qa::Result result(job.out, truth);
  const qa::Report report = qa::assess(truth, result);
  // The page comes first, as a reader of the table, such as head, may end the program.
  const std::string remark = job.no_html ? "" : write_page(job, truth, result, report);
  std::cout << (job.json ? qa::to_json(report) : qa::to_table(report)) << std::flush;
  if (!std::cout) throw std::runtime_error("cannot write to the standard output");
  std::cerr << remark;
}

}  // namespace

void add_qa_command(CLI::App& program) {
  const auto job = std::make_shared<QaJob>();
  CLI::App& command = *program.add_subcommand("qa", "Compare a result with the truth of its simulated set");
  command.add_option("SET", job->set, "A folder with setup.toml, hits and truth")->required()->type_name("DIR");
  command.add_option("OUT", job->out, "The result that was made from it")->required()->type_name("DIR");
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
  command.footer(
      "Example:\n"
      "  fles simulate --setup config/setup.toml --events 100 --out set\n"
      "  fles reco set --out out\n"
      "  fles qa set out");
  command.callback([job] { run_qa(*job); });
}

}  // namespace fles::cli
