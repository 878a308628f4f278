#pragma once

#include "cli/reco_job.hpp"

// CLI11 is slow to compile, so only the files that declare options include it.
namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

// A subcommand does its job in its CLI11 callback. It fails by throwing: main() prints the message as one line and
// exits with 1. CLI::RuntimeError(code) exits with that code and prints nothing.
namespace fles::cli {

/// Adds `INPUT --setup --mapping --timeslices --duration --simulate` and the simulator's options.
void add_input_options(CLI::App& command, farm::InputChoice& input);
/// Adds those of the input, `--out --format --backend --slice-ns`, and the options for resources, the finder and the
/// menu. `options` must outlive the parsing.
void add_job_options(CLI::App& command, JobOptions& options);
/// Adds `--format`.
void add_format_option(CLI::App& command, io::ResultFormats& formats);
void add_overwrite_option(CLI::App& command, bool& overwrite);
void add_out_option(CLI::App& command, std::filesystem::path& out, const std::string& help);
void add_threads_option(CLI::App& command, int& threads);
/// Adds `--threads --instruction-set --gpus --opencl-device`.
void add_resource_options(CLI::App& command, Resources& resources);
/// Adds `--finder --settings` and the `--ckf-...` limits.
void add_finder_options(CLI::App& command, Settings& settings);
/// Adds `--menu --keep`.
void add_menu_options(CLI::App& command, io::MenuChoice& menu);

void add_reco_command(CLI::App& program);
void add_simulate_command(CLI::App& program);
void add_convert_command(CLI::App& program);
void add_menu_command(CLI::App& program);
void add_settings_command(CLI::App& program);
void add_unpack_command(CLI::App& program);
void add_inspect_command(CLI::App& program);
void add_verify_command(CLI::App& program);
void add_repair_command(CLI::App& program);
void add_keygen_command(CLI::App& program);
void add_rings_command(CLI::App& program);
void add_qa_command(CLI::App& program);
void add_explain_command(CLI::App& program);
void add_align_command(CLI::App& program);
void add_bench_command(CLI::App& program);

}  // namespace fles::cli
