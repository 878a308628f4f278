#include "benchmarks/testbed.hpp"

#include <fmt/format.h>
#include <cstdlib>
#include <thread>

#include "benchmarks/timing.hpp"
#include "io/files/file_error.hpp"
#include "io/setup/setup_writer.hpp"
#include "io/slices/slice_file.hpp"
#include "services/runtime/signals.hpp"
#include "services/service/run_files.hpp"

namespace fles::bench {
namespace {

std::filesystem::path make_folder() {
  std::string name = std::filesystem::temp_directory_path() / "fles-bench-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw io::FileError::from_errno(name, "create");
  return name;
}

std::filesystem::path write_file(const std::filesystem::path& path, const std::string& text) {
  farm::write_whole(path, text);
  return path;
}

Words job_of(const std::string& command, const std::string& backend, const farm::Config& config,
             const Options& options) {
  const Resources& resources = options.resources;
  Words words{
      command,     config.input.from.front(),         "--setup",   config.input.setup,
      "--menu",    config.selection.file.value(),     "--keep",    "selected",
      "--out",     config.output.folder / command,    "--backend", backend,
      "--threads", std::to_string(resources.threads), "--finder",  std::string(name_of(options.settings.method))};
  if (!config.input.mapping.empty()) words.insert(words.end(), {"--mapping", config.input.mapping});
  if (!resources.gpus.empty()) words.push_back(fmt::format("--gpus={}", fmt::join(resources.gpus, ",")));
  return words;
}

}  // namespace

Testbed::Process::Process(const std::filesystem::path& program, const Words& words, int inherited)
    : child({.program = program,
             .arguments = words,
             .output = output.number(),
             .inherited = {inherited},
             .last_signal = SIGKILL}) {}

Testbed::Testbed(const Input& input, const Options& options) : program_(input.program), folder_(make_folder()) {
  farm::defer_stop_signals();
  config.input = {write_file(folder_ / "setup.toml", io::setup_text(input.setup, "field.csv")),
                  {folder_ / "hits.slices"}};
  if (!input.setup.field.values.empty()) {
    io::FieldWriter field(folder_ / "field.csv", input.setup.field);
    field.sync();
    field.publish();
  }
  config.selection = {write_file(folder_ / "menu.toml", input.menu_text), Keep::kSelected};
  config.output.folder = folder_ / "out";
  config.scheduler.port = port_.number;
  config.farm.timeout_s = config.farm.give_up_s = 3600;
  config.worker.resources = options.on(Backend::kSimd, 1);
}

Testbed::~Testbed() {
  processes_.clear();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

double Testbed::write_hits(const Recording& recording, double collisions) {
  io::SliceWriter<Hits> file(config.input.from.front());
  const Stream stream = recording.repeated(collisions);
  file.append(stream.hits);
  file.sync();
  file.publish();
  return stream.collisions;
}

double Testbed::write_archive(const Input& input, double collisions) {
  config.input.from = {folder_ / "digis.tsa"};
  config.input.mapping = folder_ / "mapping.toml";
  return write_copies(input.digis, input.collisions, collisions, config.input.from.front(), config.input.mapping);
}

Testbed::Process& Testbed::start(const Words& words) {
  Words all{program_};
  all.insert(all.end(), words.begin(), words.end());
  return processes_.emplace_back(program_, all, port_.socket.number());
}

Testbed::Process& Testbed::start_daemon(const std::string& role, Words words) {
  words.insert(words.begin(), {role, "--config", write_file(folder_ / (role + ".toml"), farm::to_toml(config))});
  if (role == "scheduler") words.insert(words.end(), {"--listen-fd", std::to_string(port_.socket.number())});
  return start(words);
}

void Testbed::check() {
  farm::check_stop_signals();
  for (Process& process : processes_) {
    if (!process.child.has_ended() || process.child.exit_code() == 0) continue;
    throw std::runtime_error("a process of the benchmark has failed: " + process.child.errors());
  }
}

void Testbed::wait_for_end(Process& process) {
  wait_until([&] { return process.child.has_ended(); });
}

void Testbed::wait_for_output(const Process& process, const std::string& text) {
  wait_until([&] { return farm::text_of(process.output).find(text) != std::string::npos; });
}

void Testbed::wait_until(const std::function<bool()>& condition) {
  for (; !condition(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) check();
  check();
}

std::vector<CommandTimes> time_commands(Testbed& brief, Testbed& full, const std::string& backend,
                                        const Options& options) {
  std::vector<Job> jobs;
  for (const std::string command : {"reco", "farm"}) {
    for (Testbed* testbed : {&brief, &full}) {
      const Words words = job_of(command, backend, testbed->config, options);
      jobs.emplace_back([testbed, words] { testbed->wait_for_end(testbed->start(words)); });
    }
  }
  const std::vector<double> seconds = best_times(jobs, options.seconds);
  return {{"reco", seconds[0], seconds[1]}, {"farm", seconds[2], seconds[3]}};
}

}  // namespace fles::bench
