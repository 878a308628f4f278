#include "io/flesnet/mapping.hpp"

#include <cmath>
#include <limits>

#include "io/text/toml_table.hpp"

namespace fles::io::flesnet {
namespace {

constexpr std::int64_t kNoLink = -1;

using PerAsic = std::array<double, kAsicsPerSide>;

/// One number for the whole board, or one for each ASIC.
PerAsic read_per_asic(const TomlTable& board, std::string_view key, double otherwise) {
  if (board.has(key) && board.at(key).is_array()) return board.numbers<kAsicsPerSide>(key);
  PerAsic values{};
  values.fill(board.has(key) ? board.number(key) : otherwise);
  return values;
}

std::uint32_t read_first_asic(const TomlTable& board) {
  const std::string side = board.text("side");
  if (side == "n" || side == "N") return 0;
  if (side == "p" || side == "P") return kAsicsPerSide;
  board.fail("side", '"' + side + R"(" is neither "n" (front) nor "p" (back))");
}

ChannelMap read_channel_map(const TomlTable& table) {
  const toml::node& value = table.at("channel_map");
  const std::string name = value.is_integer() ? std::to_string(value.ref<std::int64_t>()) : table.text("channel_map");
  if (name == "2025") return ChannelMap::k2025;
  if (name == "older") return ChannelMap::kOlder;
  table.fail("channel_map", '"' + name + R"(" is neither "older" nor "2025")");
}

/// The keys that the whole file, a board and one ASIC may each have. The narrowest counts.
TomlTable::Keys with_shared_keys(TomlTable::Keys keys) {
  keys.insert(keys.end(), {"channel_map", "walk_ns", "min_adc"});
  return keys;
}

Asic with_shared_settings(const TomlTable& table, Asic asic) {
  if (table.has("channel_map")) asic.channel_map = read_channel_map(table);
  if (table.has("min_adc")) asic.min_adc = static_cast<std::uint32_t>(table.integer("min_adc", 0, kMaxAdc));
  if (table.has("walk_ns")) asic.walk_ns = table.numbers<kMaxAdc>("walk_ns");
  for (const double walk : asic.walk_ns) {
    if (!(std::abs(walk) <= kMostWalkNs)) table.fail("walk_ns", "expected nanoseconds within 1000 of zero");
  }
  return asic;
}

std::array<Asic, kAsicsPerSide> read_asics(const TomlTable& board, const Asic& of_file) {
  std::array<Asic, kAsicsPerSide> asics;
  asics.fill(with_shared_settings(board, of_file));
  for (Asic& asic : asics) {
    if (board.has("masked") && board.flag("masked")) asic.masked.set();
  }
  if (board.has("masked_channels")) {
    for (const std::int64_t wire : board.integers("masked_channels", 0, kAsicsPerSide * kAsicChannels - 1)) {
      asics[wire / kAsicChannels].masked.set(wire % kAsicChannels);
    }
  }
  if (!board.has("asic")) return asics;
  std::bitset<kAsicsPerSide> given;
  for (const TomlTable& table : board.tables("asic", with_shared_keys({"number", "masked_channels"}))) {
    const auto number = static_cast<std::size_t>(table.integer("number", 0, kAsicsPerSide - 1));
    if (given[number]) table.fail("number", "the board has this ASIC twice");
    given.set(number);
    asics[number] = with_shared_settings(table, asics[number]);
    if (!table.has("masked_channels")) continue;
    for (const std::int64_t channel : table.integers("masked_channels", 0, kAsicChannels - 1))
      asics[number].masked.set(channel);
  }
  return asics;
}

void read_board(const TomlTable& board, const Asic& of_file, Mapping& mapping) {
  const auto eq_id = static_cast<std::uint16_t>(board.integer("eq_id", 0, std::numeric_limits<std::uint16_t>::max()));
  const auto address =
      static_cast<std::uint32_t>(board.integer("address", 0, std::numeric_limits<std::uint32_t>::max()));
  const std::uint32_t first_asic = read_first_asic(board);
  const std::vector<std::int64_t> links = board.integers("links", kNoLink, kLinks - 1);
  if (links.size() != kAsicsPerSide) board.fail("links", "expected the e-links of 8 ASICs, with -1 for none");
  const PerAsic time_offsets = read_per_asic(board, "time_offset_ns", 0);
  const PerAsic adc_offsets = read_per_asic(board, "adc_offset", 1);
  const PerAsic adc_gains = read_per_asic(board, "adc_gain", 1);
  std::array<Asic, kAsicsPerSide> asics = read_asics(board, of_file);

  for (std::uint32_t place = 0; place < kAsicsPerSide; ++place) {
    if (links[place] == kNoLink) continue;
    const double offset = time_offsets[place];
    if (!(std::abs(offset) <= kMostTimeOffsetNs) || offset != std::round(offset)) {
      board.fail("time_offset_ns", "expected whole nanoseconds within 1 ms of zero");
    }
    Asic& asic = asics[place];
    asic.address = address;
    asic.number = first_asic + place;
    asic.time_offset_ns = static_cast<std::int64_t>(offset);
    asic.adc_offset = adc_offsets[place];
    asic.adc_gain = adc_gains[place];
    constexpr double kMaxCharge = std::numeric_limits<std::uint16_t>::max();
    if (!(asic.adc_offset >= 1 && asic.adc_offset <= kMaxCharge)) board.fail("adc_offset", "expected 1 to 65535");
    if (!(asic.adc_gain > 0 && asic.charge(kMaxAdc) <= kMaxCharge)) {
      board.fail("adc_gain", "it must be positive, and keep the charge of ADC 31 at or below 65535");
    }
    std::optional<Asic>& link = mapping.equipment[eq_id][links[place]];
    if (link) {
      board.fail("links", "e-link " + std::to_string(links[place]) + " of eq_id " + hex(eq_id, 4) +
                              " already serves module " + hex(link->address, 8));
    }
    link = asic;
  }
}

}  // namespace

Mapping read_mapping(const std::filesystem::path& path) { return parse_mapping(read_toml_text(path), path); }

Mapping parse_mapping(std::string_view text, const std::filesystem::path& origin) {
  const toml::table document = parse_toml(text, origin);
  TomlTable(document, "").check_version(kMappingFormatVersion);

  const TomlTable root(document, "", with_shared_keys({"format_version", "board"}));
  const Asic of_file = with_shared_settings(root, {});
  Mapping mapping;
  for (const TomlTable& board :
       root.tables("board", with_shared_keys({"eq_id", "address", "side", "links", "time_offset_ns", "adc_offset",
                                              "adc_gain", "masked", "masked_channels", "asic"}))) {
    read_board(board, of_file, mapping);
  }
  if (mapping.equipment.empty()) root.fail("board", "no e-link is connected");
  return mapping;
}

}  // namespace fles::io::flesnet
