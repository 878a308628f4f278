#include "io/hit_reader.hpp"

#include <limits>
#include <string>
#include <vector>

#include "io/file_error.hpp"
#include "io/text/table_reader.hpp"
#include "io/unique_ids.hpp"
#include "reco/detector/hit_limits.hpp"

namespace fles::io {

class HitReader::Parser {
 public:
  Parser(const std::filesystem::path& path, const Setup& setup)
      : path_(path),
        table_(path, {"hit_id", "station", "x", "y", "z", "t", "dx", "dy", "dxy", "dt", "front", "back"}),
        geometry_{.target = setup.target, .field = {}, .stations = setup.stations} {
    for (std::size_t s = 0; s < setup.stations.size(); ++s) limits_.push_back(HitLimits::of(setup, s));
  }

  std::size_t read(Hits& hits, std::size_t rows) {
    for (std::size_t row = 0; row < rows; ++row) {
      if (!table_.next_row()) {
        check_ids();
        return row;
      }
      const Hit hit = parse_row();
      if (!limits_[hit.station].accepts(hit)) table_.fail(find_fault(geometry_, hit).value());
      ids_.add(hit.id, table_.line());
      hits.push_back(hit);
    }
    return rows;
  }

 private:
  enum Name { kId, kStation, kX, kY, kZ, kT, kDx, kDy, kDxy, kDt, kFront, kBack };

  // Inlining all of the number parsing lets each column's loops have their own branch predictions.
  [[nodiscard, gnu::flatten]] Hit parse_row() const {
    return {.id = table_.get<std::uint64_t>(kId),
            .station = parse_station(),
            .x = table_.get<float>(kX),
            .y = table_.get<float>(kY),
            .z = table_.get<float>(kZ),
            .time = table_.get<Time>(kT),
            .dx = table_.get<float>(kDx),
            .dy = table_.get<float>(kDy),
            .dxy = table_.get<float>(kDxy),
            .dt = table_.get<float>(kDt),
            .front = table_.get<std::int64_t>(kFront),
            .back = table_.get<std::int64_t>(kBack)};
  }

  [[nodiscard]] std::uint8_t parse_station() const {
    const auto station = table_.get<std::int64_t>(kStation);
    if (station < 0 || station >= std::ssize(limits_)) reject_station(station);
    return static_cast<std::uint8_t>(station);
  }

  [[noreturn, gnu::noinline]] void reject_station(std::int64_t station) const {
    table_.fail("station " + std::to_string(station) + " is not in the setup, which has stations 0 to " +
                std::to_string(limits_.size() - 1));
  }

  void check_ids() {
    if (const auto repeat = ids_.find_repeat()) {
      throw FileError(
          path_, repeat->second_line,
          "hit_id " + std::to_string(repeat->id) + " is already used on line " + std::to_string(repeat->first_line));
    }
  }

  std::filesystem::path path_;
  TableReader table_;
  Setup geometry_;  ///< The setup without its large field map.
  std::vector<HitLimits> limits_;
  UniqueIds ids_;
};

HitReader::HitReader(const std::filesystem::path& path, const Setup& setup)
    : parser_(std::make_unique<Parser>(path, setup)) {}

HitReader::~HitReader() = default;

std::size_t HitReader::read(Hits& hits, std::size_t rows) { return parser_->read(hits, rows); }

Hits read_hits(const std::filesystem::path& path, const Setup& setup) {
  Hits hits;
  HitReader(path, setup).read(hits, std::numeric_limits<std::size_t>::max());
  return hits;
}

}  // namespace fles::io
