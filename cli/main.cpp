#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <string>

#include "cli/commands.hpp"
#include "cli/console_commands.hpp"
#include "cli/farm_commands.hpp"
#include "cli/plan_command.hpp"
#include "cli/shell_commands.hpp"
#include "services/runtime/run_failed.hpp"

namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

int fail(std::string message, int status) {
  std::replace_if(
      message.begin(), message.end(), [](unsigned char c) { return c < ' '; }, ' ');
  std::fprintf(stderr, "fles: %s\n", message.c_str());
  return status;
}

int run(int argc, char** argv) {
  CLI::App program{"First-level event selection for the CBM experiment.", "fles"};
  program.set_version_flag("--version", "fles " FLES_VERSION);
  program.require_subcommand(0, 1);

  fles::cli::add_reco_command(program);
  fles::cli::add_farm_commands(program);
  fles::cli::add_repair_command(program);
  fles::cli::add_console_commands(program);
  fles::cli::add_simulate_command(program);
  fles::cli::add_convert_command(program);
  fles::cli::add_menu_command(program);
  fles::cli::add_settings_command(program);
  fles::cli::add_unpack_command(program);
  fles::cli::add_inspect_command(program);
  fles::cli::add_verify_command(program);
  fles::cli::add_keygen_command(program);
  fles::cli::add_rings_command(program);
  fles::cli::add_qa_command(program);
  fles::cli::add_explain_command(program);
  fles::cli::add_align_command(program);
  fles::cli::add_bench_command(program);
  fles::cli::add_config_command(program);
  fles::cli::add_completion_command(program);
  fles::cli::add_plan_command(program);

  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::RuntimeError& exit) {
    return exit.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return fail(std::string(error.what()) + " (see --help)", kBadUsage);
  }
  if (program.get_subcommands().empty()) {
    std::fputs(program.help().c_str(), stderr);
    return kBadUsage;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  // CUDA has eight queues by default, and streams that share one wait for each other.
  ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet.
  try {
    return run(argc, argv);
  } catch (const fles::farm::RunFailed& failure) {
    return fail(failure.what(), fles::farm::RunFailed::kExitStatus);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", kFailure);
  } catch (const std::exception& error) {
    return fail(error.what(), kFailure);
  }
}
