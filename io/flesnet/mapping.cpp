#include "io/flesnet/mapping.hpp"

#include <cmath>
#include <limits>
#include <string>

#include "io/text/toml_table.hpp"

namespace fles::io::flesnet {
namespace {

constexpr double kMaxOffsetNs = 1e6;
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

void read_board(const TomlTable& board, Mapping& mapping) {
  const auto eq_id = static_cast<std::uint16_t>(board.integer("eq_id", 0, std::numeric_limits<std::uint16_t>::max()));
  const auto address =
      static_cast<std::uint32_t>(board.integer("address", 0, std::numeric_limits<std::uint32_t>::max()));
  const std::uint32_t first_asic = read_first_asic(board);
  const std::vector<std::int64_t> links = board.integers("links", kNoLink, kLinks - 1);
  if (links.size() != kAsicsPerSide) board.fail("links", "expected the e-links of 8 ASICs, with -1 for none");
  const PerAsic time_offsets = read_per_asic(board, "time_offset_ns", 0);
  const PerAsic adc_offsets = read_per_asic(board, "adc_offset", 1);
  const PerAsic adc_gains = read_per_asic(board, "adc_gain", 1);

  for (std::uint32_t place = 0; place < kAsicsPerSide; ++place) {
    if (links[place] == kNoLink) continue;
    const double offset = time_offsets[place];
    if (!(std::abs(offset) <= kMaxOffsetNs) || offset != std::round(offset)) {
      board.fail("time_offset_ns", "expected whole nanoseconds within 1 ms of zero");
    }
    const Asic asic{address, first_asic + place, static_cast<std::int64_t>(offset), adc_offsets[place],
                    adc_gains[place]};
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

Mapping read_mapping(const std::filesystem::path& path) {
  const toml::table document = read_toml(path);
  // A newer file may have other keys, so its version comes first.
  const TomlTable any(document, "");
  if (any.has("format_version")) {
    const std::int64_t version = any.integer("format_version", 1, std::numeric_limits<int>::max());
    if (version > kMappingFormatVersion) {
      any.fail("format_version", "version " + std::to_string(version) + " is unknown; the newest known one is " +
                                     std::to_string(kMappingFormatVersion));
    }
  }
  const TomlTable root(document, "", {"format_version", "board"});
  Mapping mapping;
  for (const TomlTable& board :
       root.tables("board", {"eq_id", "address", "side", "links", "time_offset_ns", "adc_offset", "adc_gain"})) {
    read_board(board, mapping);
  }
  if (mapping.equipment.empty()) root.fail("board", "no e-link is connected");
  return mapping;
}

}  // namespace fles::io::flesnet
