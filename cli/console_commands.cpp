#include "cli/console_commands.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "services/monitor/console.hpp"

namespace fles::cli {
namespace {

/// How an operator reaches the scheduler.
struct Contact {
  std::optional<std::filesystem::path> file;
  std::optional<std::string> scheduler;
  int timeout_s = 10;

  [[nodiscard]] farm::Config read() const {
    farm::Config config = file ? farm::read_config(*file) : farm::Config{};
    if (scheduler) farm::set_address(config.scheduler, *scheduler);
    return config;
  }
};

std::shared_ptr<const Contact> add_contact_options(CLI::App& command) {
  constexpr int kDay = 86'400;
  const auto contact = std::make_shared<Contact>();
  command.add_option("--config", contact->file, "The farm's TOML file, for the scheduler's address and the keys")
      ->type_name("FILE");
  command
      .add_option("--scheduler", contact->scheduler, "The scheduler's address; unset: the file's, or 127.0.0.1:5550")
      ->type_name("HOST:PORT");
  command.add_option("--timeout", contact->timeout_s, "How long to wait for an answer")
      ->check(CLI::Range(1, kDay).description(""))
      ->type_name("SECONDS")
      ->default_str(std::to_string(contact->timeout_s));
  return contact;
}

void add_status_command(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("status", "Show the rates, ledger and daemons of a running farm");
  const auto contact = add_contact_options(command);
  const auto options = std::make_shared<farm::StatusOptions>();
  command.add_flag("--json", options->json, "Print one line of JSON, with data quality and masses too");
  command.add_flag("--watch", options->watch, "Show it every second, until the run ends");
  command.footer("Example:\n  fles status --config farm.toml --watch\n  fles status --scheduler node7:5550 --json");
  command.callback([contact, options] { farm::show_status(contact->read(), *options, contact->timeout_s); });
}

/// CLI11 would take 0123 for octal.
std::int64_t decimal_in(const char* option, const std::string& text, std::int64_t least) {
  std::int64_t number = 0;
  const char* const end = text.data() + text.size();
  if (const auto [rest, error] = std::from_chars(text.data(), end, number);
      error != std::errc() || rest != end || number < least)
    throw CLI::ValidationError(option, "expected a decimal number from " + std::to_string(least) + " on");
  return number;
}

void add_ctl_command(CLI::App& program) {
  using proto::Control;
  const std::map<std::string, Control::Command> commands{
      {"start", Control::COMMAND_START}, {"pause", Control::COMMAND_PAUSE}, {"resume", Control::COMMAND_RESUME},
      {"drain", Control::COMMAND_DRAIN}, {"stop", Control::COMMAND_STOP},   {"calibrate", Control::COMMAND_CALIBRATE},
      {"apply", Control::COMMAND_APPLY}};
  struct Options {
    std::string name;
    std::optional<std::uint32_t> worker;
    std::string run;
    bool resume = false;
    std::string from_ns;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *program.add_subcommand("ctl", "Start, pause, resume, drain or stop a farm's run");
  command
      .add_option("COMMAND", options->name,
                  "start: let a service begin a run; pause: start no new slice; resume: go on; drain: finish what has "
                  "been taken in, and end the run; "
                  "stop: drop the open slices, and end the run; calibrate: ask for a proposal now; apply: let the last "
                  "one hold")
      ->required()
      ->check(CLI::IsMember(commands));
  command.add_option("--worker", options->worker, "With drain: only this worker finishes its slices and leaves")
      ->check(CLI::Range(0U, farm::kMaxDaemons - 1).description(""))
      ->type_name("ID");
  CLI::Option* const run =
      command.add_option("--run", options->run, "With start: the run's decimal number")->type_name("NUMBER");
  command.add_flag("--resume", options->resume, "With start: go on with that run, as it was configured then")
      ->needs(run);
  command
      .add_option("--from-ns", options->from_ns, "With apply: the time of the data from which it holds; unset: at once")
      ->type_name("NS");
  const auto contact = add_contact_options(command);
  command.footer(
      "Example:\n  fles ctl start --run 1234 --config farm.toml\n  fles ctl pause --config farm.toml\n  fles ctl drain "
      "--worker 3 --scheduler node7:5550");
  command.callback([commands, options, contact] {
    if (options->worker && options->name != "drain") throw CLI::ValidationError("--worker", "it goes only with drain");
    if (options->run.empty() == (options->name == "start"))
      throw CLI::ValidationError("--run", "start needs it, and no other command takes it");
    Control control;
    if (!options->run.empty()) control.set_number(decimal_in("--run", options->run, 1));
    if (!options->from_ns.empty()) {
      if (options->name != "apply") throw CLI::ValidationError("--from-ns", "it goes only with apply");
      control.set_from_ns(decimal_in("--from-ns", options->from_ns, 0));
    }
    control.set_resume(options->resume);
    control.set_command(commands.at(options->name));
    if (options->worker) control.set_worker(*options->worker);
    farm::send_command(contact->read(), control, contact->timeout_s);
  });
}

}  // namespace

void add_console_commands(CLI::App& program) {
  add_status_command(program);
  add_ctl_command(program);
}

}  // namespace fles::cli
