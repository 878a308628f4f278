#include <CLI/CLI.hpp>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/inspect/inspect.hpp"
#include "io/files/own_files.hpp"
#include "io/flesnet/digi_table.hpp"
#include "io/flesnet/inputs.hpp"
#include "io/text/numbers.hpp"
#include "services/runtime/signals.hpp"
#include "services/store/verification.hpp"
#include "services/transport/keys.hpp"

namespace fles::cli {
namespace {

namespace flesnet = io::flesnet;

struct UnpackOptions {
  std::vector<std::string> inputs;
  std::string mapping;
  std::string out;
  bool stream = false;
  flesnet::Ending ending;
};

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw io::FileError::from_errno("standard output", "write");
  }
}

bool stop_was_signalled() {
  try {
    farm::check_stop_signals();
    return false;
  } catch (const farm::Interrupted&) {
    return true;
  }
}

void unpack(UnpackOptions& options) {
  std::vector<std::string> files{options.mapping};
  for (const std::string& input : options.inputs) {
    if (flesnet::is_publisher(input)) {
      // A publisher never ends, so an interrupt is the normal way to keep the table.
      farm::defer_stop_signals();
      options.ending.stop = stop_was_signalled;
      continue;
    }
    for (const std::filesystem::path& file : flesnet::files_of(input)) files.push_back(file);
  }
  io::check_spares(options.out, files);
  io::check_replaceable(options.out, "address,channel,time_ns,charge\n");
  const Mapping mapping = flesnet::read_mapping(options.mapping);
  auto source =
      flesnet::open_timeslices(options.inputs, options.stream ? flesnet::Order::kByTime : flesnet::Order::kAsStored);
  const flesnet::TableOutcome outcome =
      options.stream ? flesnet::write_digi_stream(*digis_of(std::move(source), mapping, options.ending), options.out)
                     : flesnet::write_digis_by_timeslice(*source, mapping, options.ending, options.out);
  std::string report = "digis: " + std::to_string(outcome.digis) + "\n";
  for (const auto& [name, count] : outcome.losses) report += name + ": " + std::to_string(count) + "\n";
  print(report);
  if (outcome.damage) throw io::FileError(*outcome.damage);
}

void inspect_all(const std::vector<std::string>& inputs) {
  bool first = true;
  bool faulty = false;
  for (const std::string& input : inputs) {
    for (const std::filesystem::path& path : flesnet::files_of(input)) {
      const inspect::Description description = inspect::describe(path);
      if (!description.empty()) print((std::exchange(first, false) ? "" : "\n") + description.text());
      for (const std::string& fault : description.faults()) std::fprintf(stderr, "fles: %s\n", fault.c_str());
      faulty |= !description.faults().empty();
    }
  }
  if (faulty) throw CLI::RuntimeError(1);
}

void verify_all(const std::vector<std::filesystem::path>& paths) {
  bool faulty = false;
  for (const std::filesystem::path& path : paths) {
    farm::verify_files(path, [&](const farm::Verified& one) {
      const std::string line = one.file.string() + ": " + one.text + "\n";
      if (one.state == farm::Verified::State::kBad) {
        faulty = true;
        std::fprintf(stderr, "fles: %s", line.c_str());
      } else {
        print((one.state == farm::Verified::State::kGood ? "good  " : "open  ") + line);
      }
    });
  }
  if (faulty) throw CLI::RuntimeError(1);
}

}  // namespace

void add_unpack_command(CLI::App& program) {
  const auto options = std::make_shared<UnpackOptions>();
  CLI::App& command = *program.add_subcommand("unpack", "Write the STS digis of flesnet's raw data as a table");
  command
      .add_option("INPUT", options->inputs,
                  ".tsa or .msa files, sequences such as run_%n.tsa, or live data at tcp://HOST:PORT or shm://NAME")
      ->required()
      ->type_name("FILE");
  command.add_option("--mapping", options->mapping, "The cabling")->required()->type_name("FILE");
  command.add_option("--out", options->out, "The CSV file for the digis")
      ->required()
      ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; })
      ->type_name("FILE");
  command.add_flag("--stream", options->stream,
                   "Each digi once, sorted, at its absolute time; unset: timeslice by timeslice, with the overlaps");
  command
      .add_option_function<std::string>(
          "--timeslices",
          [options](const std::string& text) {
            std::uint64_t& count = options->ending.max_timeslices.emplace();
            if (!io::parse_number(text, count) || count == 0) {
              throw CLI::ValidationError("--timeslices", text + " is not a positive whole number");
            }
          },
          "Stop after this many; unset: at the end of the files, or at Ctrl-C for a publisher")
      ->type_name("COUNT");
  command.footer("Example:\n  fles unpack run.tsa --mapping config/mcbm-2021.toml --out digis.csv");
  command.callback([options] { unpack(*options); });
}

void add_inspect_command(CLI::App& program) {
  const auto inputs = std::make_shared<std::vector<std::string>>();
  CLI::App& command = *program.add_subcommand("inspect", "Describe any file or folder that fles reads or writes");
  command.add_option("FILE", *inputs, "Files, folders, or sequences such as run_%n.tsa")->required()->type_name("");
  command.footer("Example:\n  fles inspect config/setup.toml run.tsa out");
  command.callback([inputs] { inspect_all(*inputs); });
}

void add_verify_command(CLI::App& program) {
  const auto paths = std::make_shared<std::vector<std::filesystem::path>>();
  CLI::App& command = *program.add_subcommand("verify", "Check the files of a farm's stores against their manifests");
  command.add_option("FILE", *paths, "Folders of runs, manifests, or single files beside their manifest")
      ->required()
      ->type_name("");
  command.footer("Example:\n  fles verify out");
  command.callback([paths] { verify_all(*paths); });
}

void add_keygen_command(CLI::App& program) {
  const auto name = std::make_shared<std::filesystem::path>();
  CLI::App& command = *program.add_subcommand("keygen", "Make a key for the links of a farm");
  command.add_option("NAME", *name, "It writes the secret to NAME.key, and the public key to NAME.pub")
      ->required()
      ->check([](const std::string& text) { return std::filesystem::path(text).has_filename() ? "" : "name a file"; })
      ->type_name("");
  command.footer("Example:\n  fles keygen farm");
  command.callback([name] {
    const farm::KeyFiles files = farm::write_key_files(*name, farm::new_key_pair());
    std::printf("Secret key: %s, for access.key\nPublic key: %s, for access.allowed and access.farm_key\n",
                files.secret_file.c_str(), files.public_file.c_str());
  });
}

}  // namespace fles::cli
