#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "services/cli/commands.hpp"
#include "sim/qa/assess.hpp"
#include "sim/qa/json.hpp"
#include "sim/qa/table.hpp"

namespace fles::cli {
namespace {

struct QaJob {
  std::filesystem::path set;
  std::filesystem::path out;
  bool json = false;
};

void run_qa(const QaJob& job) {
  const qa::Truth truth(job.set);
  const qa::Result result(job.out, truth);
  const qa::Report report = qa::assess(truth, result);
  std::cout << (job.json ? qa::to_json(report) : qa::to_table(report)) << std::flush;
  if (!std::cout) throw std::runtime_error("cannot write to the standard output");
}

}  // namespace

void add_qa_command(CLI::App& program) {
  const auto job = std::make_shared<QaJob>();
  CLI::App& command = *program.add_subcommand("qa", "Compare a result with the truth of its simulated set");
  command.add_option("SET", job->set, "A folder with setup.toml, hits and truth")->required()->type_name("DIR");
  command.add_option("OUT", job->out, "The result that was made from it")->required()->type_name("DIR");
  command.add_flag("--json", job->json, "Print JSON instead of the table");
  command.footer("Example:\n  fles qa set out");
  command.callback([job] { run_qa(*job); });
}

}  // namespace fles::cli
