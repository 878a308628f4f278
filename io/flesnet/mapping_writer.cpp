#include <algorithm>
#include <charconv>
#include <map>

#include "io/files/file_error.hpp"
#include "io/flesnet/mapping.hpp"
#include "io/text/numbers.hpp"

namespace fles::io::flesnet {
namespace {

struct Board {
  std::array<int, kAsicsPerSide> links;
  std::array<Asic, kAsicsPerSide> asics;  ///< One without a link is a copy of another.
};

template <class Numbers>
std::string list_text(const Numbers& numbers) {
  std::string text;
  for (const auto number : numbers) {
    std::array<char, kMaxNumberLength> digits{};
    text.append(text.empty() ? "" : ", ")
        .append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }
  return "[" + text + "]";
}

/// The keys that the whole file, a board and one ASIC may each have, where they differ from the wider ones.
std::string shared_text(const Asic& asic, const Asic& wider) {
  std::string text;
  if (asic.channel_map != wider.channel_map)
    text += asic.channel_map == ChannelMap::k2025 ? "channel_map = \"2025\"\n" : "channel_map = \"older\"\n";
  if (asic.walk_ns != wider.walk_ns) text += "walk_ns = " + list_text(asic.walk_ns) + '\n';
  if (asic.min_adc != wider.min_adc) text += "min_adc = " + std::to_string(asic.min_adc) + '\n';
  return text;
}

template <class Value>
std::string per_asic_text(const Board& board, const std::string& key, Value Asic::*member) {
  std::vector<Value> values;
  for (const Asic& asic : board.asics) values.push_back(asic.*member);
  if (std::ranges::count(values, values[0]) < std::ssize(values)) return key + " = " + list_text(values) + '\n';
  const std::string one = list_text(std::array{values[0]});
  return values[0] == Asic().*member ? "" : key + " = " + one.substr(1, one.size() - 2) + '\n';
}

std::string board_text(std::uint16_t eq_id, const Board& board, const Asic& of_file) {
  const Asic& first = board.asics[0];
  std::string text = "\n[[board]]\neq_id = " + hex(eq_id, 4) + "\naddress = " + hex(first.address, 8) +
                     "\nside = " + (first.number < kAsicsPerSide ? "\"n\"" : "\"p\"") +
                     "\nlinks = " + list_text(board.links) + '\n';
  text += per_asic_text(board, "time_offset_ns", &Asic::time_offset_ns) +
          per_asic_text(board, "adc_offset", &Asic::adc_offset) + per_asic_text(board, "adc_gain", &Asic::adc_gain) +
          shared_text(first, of_file);
  std::vector<std::uint32_t> masked;
  for (std::uint32_t wire = 0; wire < kAsicsPerSide * kAsicChannels; ++wire) {
    if (board.asics[wire / kAsicChannels].masked[wire % kAsicChannels]) masked.push_back(wire);
  }
  if (masked.size() == kAsicsPerSide * kAsicChannels) {
    text += "masked = true\n";
  } else if (!masked.empty()) {
    text += "masked_channels = " + list_text(masked) + '\n';
  }
  for (std::size_t place = 0; place < kAsicsPerSide; ++place) {
    if (const std::string own = shared_text(board.asics[place], first); !own.empty())
      text.append("[[board.asic]]\nnumber = ").append(std::to_string(place)).append("\n").append(own);
  }
  return text;
}

std::vector<Board> boards_of(const Mapping::Links& links) {
  std::vector<Board> boards;
  for (int link = 0; link < static_cast<int>(kLinks); ++link) {
    if (!links[link]) continue;
    const Asic& asic = *links[link];
    const std::uint32_t place = asic.number % kAsicsPerSide;
    auto board = std::ranges::find_if(boards, [&](const Board& one) {
      return one.asics[0].address == asic.address &&
             one.asics[0].number / kAsicsPerSide == asic.number / kAsicsPerSide && one.links[place] < 0;
    });
    if (board == boards.end()) {
      board = boards.emplace(board);
      board->links.fill(-1);
      board->asics.fill(asic);
    }
    board->links[place] = link;
    board->asics[place] = asic;
  }
  return boards;
}

}  // namespace

std::string mapping_text(const Mapping& mapping) {
  std::string text = "format_version = " + std::to_string(kMappingFormatVersion) + '\n';
  std::optional<Asic> of_file;
  for (const auto& [eq_id, links] : mapping.equipment) {
    for (const Board& board : boards_of(links)) {
      if (!of_file) text += shared_text(of_file.emplace(board.asics[0]), {});
      text += board_text(eq_id, board, *of_file);
    }
  }
  return text;
}

}  // namespace fles::io::flesnet
