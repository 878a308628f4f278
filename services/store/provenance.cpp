#include "services/store/provenance.hpp"

#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/flesnet/inputs.hpp"
#include "io/setup/setup_writer.hpp"
#include "io/text/toml_table.hpp"
#include "proto/bytes.hpp"
#include "proto/checksums.hpp"
#include "sim/option_table.hpp"

namespace fles::farm {
namespace {

namespace fs = std::filesystem;
using InputName = proto::Provenance::Input;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// A recording may have terabytes, so beyond 16 MiB the checksum takes blocks that are spread evenly over the file.
InputName identify(const std::string& name) {
  constexpr std::uint64_t kBlockBytes = 1 << 16;
  constexpr std::uint64_t kBlocks = 256;
  InputName input;
  input.set_name(io::flesnet::is_publisher(name) ? name : fs::absolute(name).lexically_normal().string());
  if (!is_file(name)) return input;
  const std::uint64_t size = fs::file_size(name);
  std::ifstream file(name, std::ios::binary);
  std::vector<char> block(kBlockBytes);
  std::uint64_t checksum = 0;
  for (std::uint64_t index = 0; index < kBlocks && index * kBlockBytes < size; ++index) {
    const std::uint64_t last = size - std::min(size, kBlockBytes);
    const std::uint64_t at = index + 1 == kBlocks ? last : index * std::max(kBlockBytes, last / (kBlocks - 1));
    const std::uint64_t count = std::min(kBlockBytes, size - at);
    if (!file.seekg(static_cast<std::streamoff>(at)).read(block.data(), static_cast<std::streamsize>(count))) {
      return input;
    }
    checksum = XXH3_64bits_withSeed(block.data(), count, checksum);
  }
  input.set_bytes(size);
  input.set_checksum(checksum);
  return input;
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

/// A scheduler need not see the files of its sources.
std::vector<std::string> names_of(const InputChoice& input, const Setup& setup) {
  try {
    return input_names(input, setup);
  } catch (const io::FileError&) {
    return input.from;
  }
}

/// Of the map's values and grid. The scale belongs to the setup.
std::uint64_t checksum_of(const FieldMap& field) {
  const proto::Bytes grid = proto::bytes_of(field.axes);
  const proto::Bytes values = proto::bytes_of(field.values);
  return XXH3_64bits_withSeed(values.data(), values.size(), XXH3_64bits(grid.data(), grid.size()));
}

/// With its whole path, so that the setup can be used from the result's folder.
std::string field_map_of(const fs::path& setup_file) {
  if (!is_file(setup_file)) return "unknown";
  const std::string map = io::read_toml(setup_file)["field"]["map"].value_or(std::string());
  return fs::absolute(setup_file.parent_path() / map).lexically_normal();
}

}  // namespace

proto::Provenance provenance_of(const Config& config, const Setup& setup) {
  proto::Provenance provenance;
  provenance.set_setup(io::setup_text(setup, field_map_of(setup_file_of(config.input))));
  provenance.set_setup_checksum(proto::checksum_of(setup));
  provenance.set_field_checksum(checksum_of(setup.field));
  provenance.set_configuration(to_toml(config));
  if (config.input.simulation) *provenance.add_inputs() = identify(*config.input.simulation);
  for (const std::string& name : names_of(config.input, setup)) *provenance.add_inputs() = identify(name);
  return provenance;
}

std::string difference(const proto::Provenance& earlier, const proto::Provenance& now) {
  if (earlier.field_checksum() != now.field_checksum()) return "another field";
  if (earlier.setup_checksum() != now.setup_checksum()) return "another setup";
  const auto same = [](const InputName& a, const InputName& b) {
    return a.checksum() == 0 || b.checksum() == 0 ? a.name() == b.name()
                                                  : a.bytes() == b.bytes() && a.checksum() == b.checksum();
  };
  const auto [was, is] = std::ranges::mismatch(earlier.inputs(), now.inputs(), same);
  if (was != earlier.inputs().end()) return "another input: " + was->name() + " as it was then";
  return is == now.inputs().end() ? "" : "another input, without " + is->name();
}

io::Provenance decode(const proto::Provenance& message) {
  io::Provenance provenance{.setup = message.setup(),
                            .setup_checksum = message.setup_checksum(),
                            .field_checksum = message.field_checksum(),
                            .configuration = message.configuration()};
  for (const InputName& input : message.inputs()) {
    provenance.inputs.push_back({input.name(), input.bytes(), input.checksum()});
  }
  return provenance;
}

}  // namespace fles::farm
