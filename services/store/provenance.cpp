#include "services/store/provenance.hpp"

#include <unistd.h>
#include <xxhash.h>

#include <fmt/format.h>
#include <algorithm>
#include <climits>
#include <cstring>
#include <vector>

#include "io/files/checksum.hpp"
#include "io/files/file_error.hpp"
#include "io/flesnet/inputs.hpp"
#include "io/results/originals.hpp"
#include "io/results/result_folder.hpp"
#include "io/results/summary.hpp"
#include "io/setup/setup_file.hpp"
#include "io/setup/setup_writer.hpp"
#include "proto/bytes.hpp"
#include "proto/checksums.hpp"
#include "services/runtime/conditions.hpp"
#include "sim/option_table.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;
using InputName = proto::Provenance::Input;

/// It leaves room for the rest of a message that starts a store.
constexpr std::size_t kMostFieldBytes = std::size_t{12} << 20;

constexpr std::uint64_t kSampledBlocks = 256;

/// A recording may have terabytes, so beyond 16 MiB the checksum is of a sample.
InputName identify(const std::string& name, Scrutiny scrutiny) {
  constexpr std::uint64_t kMostWholeBlocks = 4096;
  InputName input;
  input.set_name(io::flesnet::is_publisher(name) ? name : fs::absolute(name).lexically_normal().string());
  const std::optional<std::uint64_t> checksum = io::sampled_checksum(name, kSampledBlocks);
  if (!checksum) return input;
  input.set_bytes(fs::file_size(name));
  input.set_checksum(*checksum);
  if (scrutiny == Scrutiny::kSample || input.bytes() <= kSampledBlocks * io::kChecksumBlockBytes) return input;
  if (input.bytes() <= kMostWholeBlocks * io::kChecksumBlockBytes) {
    input.set_whole_checksum(io::sampled_checksum(name, kMostWholeBlocks).value_or(0));
    return input;
  }
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  input.set_host(host.data());
  input.set_modified_ns(std::chrono::nanoseconds(fs::last_write_time(name).time_since_epoch()).count());
  return input;
}

bool are_same(const InputName& a, const InputName& b) {
  if (a.checksum() == 0 || b.checksum() == 0) return a.name() == b.name();
  if (a.whole_checksum() != 0 && b.whole_checksum() != 0 && a.whole_checksum() != b.whole_checksum()) return false;
  // A copy has a time of its own.
  if (!a.host().empty() && a.host() == b.host() && a.name() == b.name() && a.modified_ns() != b.modified_ns())
    return false;
  return a.bytes() == b.bytes() && a.checksum() == b.checksum();
}

/// Its generator's file is an input of its own.
InputName identify(sim::SimulationOptions options) {
  if (!options.collisions.is_built_in()) options.collisions.source = "file";
  std::string text;
  for (const sim::NamedOption& option : sim::named_options()) text.append(option.get(options)).append("\n");
  InputName input;
  input.set_name("simulation");
  input.set_checksum(XXH3_64bits(text.data(), text.size()));
  return input;
}

/// Of the map's values and grid. The scale belongs to the setup.
std::uint64_t checksum_of(const FieldMap& field) {
  const proto::Bytes grid = proto::bytes_of(field.axes);
  const proto::Bytes values = proto::bytes_of(field.values);
  return XXH3_64bits_withSeed(values.data(), values.size(), XXH3_64bits(grid.data(), grid.size()));
}

/// Throws FileError if it is in neither place.
FieldMap field_of(const proto::Provenance& provenance) {
  FieldMap field;
  if (!provenance.has_field()) {
    field = io::read_setup(provenance.setup_file()).field;
  } else if (const auto& stored = provenance.field(); stored.axes().size() == sizeof field.axes) {
    std::memcpy(&field.axes, stored.axes().data(), sizeof field.axes);
    field.values.resize(stored.values().size() / sizeof field.values[0]);
    std::memcpy(field.values.data(), stored.values().data(), field.values.size() * sizeof field.values[0]);
  }
  if (checksum_of(field) != provenance.field_checksum())
    throw io::FileError(provenance.setup_file(), "its field map has changed");
  return field;
}

}  // namespace

std::uint64_t checksum_of_input(const std::string& name) {
  return io::sampled_checksum(name, kSampledBlocks).value_or(0);
}

proto::Provenance inputs_of(const InputChoice& input, const Setup& setup, Scrutiny scrutiny) {
  proto::Provenance provenance;
  if (input.simulation) *provenance.add_inputs() = identify(*input.simulation);
  std::vector<std::string> names = input.from;
  try {
    names = input_names(input, setup);
  } catch (const io::FileError&) {
    // A scheduler need not see the files of its sources.
    provenance.set_inputs_unseen(true);
  }
  for (const std::string& name : names) {
    *provenance.add_inputs() = identify(name, scrutiny);
    if (!io::flesnet::is_publisher(name) && !io::is_taken(name)) provenance.set_inputs_unseen(true);
    if (const std::optional<fs::path> events = io::original_events_of(name)) {
      provenance.set_original_events_file(*events);
      provenance.set_original_summary(io::original_summary_of(events->parent_path()));
    }
  }
  return provenance;
}

proto::Provenance provenance_of(const Config& config, const Setup& setup, Scrutiny scrutiny) {
  proto::Provenance provenance = inputs_of(config.input, setup, scrutiny);
  provenance.set_setup(io::setup_text(setup, io::result_file::kField));
  provenance.set_setup_checksum(proto::checksum_of(setup));
  provenance.set_field_checksum(checksum_of(setup.field));
  provenance.set_configuration(to_toml(config));
  if (setup.field.values.empty()) return provenance;
  if (const fs::path file = setup_file_of(config.input); !file.empty()) provenance.set_setup_file(fs::absolute(file));
  if (const proto::Bytes values = proto::bytes_of(setup.field.values); values.size() <= kMostFieldBytes) {
    provenance.mutable_field()->set_axes(&setup.field.axes, sizeof setup.field.axes);
    provenance.mutable_field()->set_values(values.data(), values.size());
  }
  return provenance;
}

std::string difference_of_inputs(const proto::Provenance& earlier, const proto::Provenance& now) {
  const auto [was, is] = std::ranges::mismatch(earlier.inputs(), now.inputs(), are_same);
  if (was != earlier.inputs().end()) return "another input: " + was->name() + " as it was then";
  return is == now.inputs().end() ? "" : "another input, without " + is->name();
}

std::string difference_of_share(const proto::Provenance& earlier, const proto::Provenance& share) {
  for (const InputName& input : share.inputs()) {
    const auto fits = [&](const InputName& known) { return are_same(known, input); };
    if (std::ranges::none_of(earlier.inputs(), fits)) return "another input, without " + input.name() + " as it is now";
  }
  return "";
}

void add_share(const proto::Provenance& share, proto::Provenance& whole) {
  for (const InputName& input : share.inputs()) {
    const auto known = std::ranges::find(*whole.mutable_inputs(), input.name(), &InputName::name);
    *(known == whole.mutable_inputs()->end() ? whole.add_inputs() : &*known) = input;
  }
}

std::string difference(const proto::Provenance& earlier, const proto::Provenance& now) {
  if (earlier.field_checksum() != now.field_checksum()) return "another field";
  if (earlier.setup_checksum() != now.setup_checksum()) return "another setup";
  return now.inputs_unseen() ? "" : difference_of_inputs(earlier, now);
}

void note_conditions(const proto::Record& record, io::Provenance& provenance) {
  if (!record.has_conditions()) return;
  const io::Conditions conditions = decode(record.conditions());
  provenance.note(&conditions);
}

io::Provenance decode(const proto::Provenance& message) {
  io::Provenance provenance{.setup = message.setup(),
                            .setup_checksum = message.setup_checksum(),
                            .field_checksum = message.field_checksum(),
                            .configuration = message.configuration(),
                            .original_summary = message.original_summary()};
  try {
    if (message.has_field() || !message.setup_file().empty()) provenance.field = field_of(message);
  } catch (const io::FileError& error) {
    // The tables matter more than the copy.
    fmt::print(stderr, "fles: the result lacks {}: {}\n", io::result_file::kField, error.what());
  }
  for (const InputName& input : message.inputs()) {
    provenance.inputs.push_back({input.name(), input.bytes(), input.checksum()});
  }
  return provenance;
}

}  // namespace fles::farm
