#include "io/hits/hit_reader.hpp"

#include <cmath>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/hits/misplaced_hits.hpp"
#include "io/hits/unique_ids.hpp"
#include "io/text/table_reader.hpp"
#include "io/text/units.hpp"
#include "reco/data/spelling.hpp"
#include "reco/detector/alignment.hpp"
#include "reco/detector/hit_limits.hpp"
#include "reco/detector/layout.hpp"

namespace fles::io {

namespace {

/// Without its large field map.
Setup geometry_of(const Setup& setup) {
  return with_whole_tracker({.target = setup.target,
                             .field = {},
                             .stations = setup.stations,
                             .hit_file_unit = setup.hit_file_unit,
                             .downstream = setup.downstream,
                             .sensors = setup.sensors,
                             .alignment = setup.alignment,
                             .has_target = setup.has_target});
}

}  // namespace

class HitReader::Parser {
 public:
  Parser(const std::filesystem::path& path, const Setup& setup, StationMask stations)
      : path_(path),
        table_(path, {"station", "x", "y", "z", "dx", "dy"},
               {"hit_id", "t", "dt", "dxy", "front", "back", "event", "unit", "deposit", "sensor", "frame"}),
        geometry_(geometry_of(setup)),
        alignment_(setup),
        stations_(stations),
        unit_size_(setup.hit_file_unit) {
    check_optional_columns();
    for (const SensorGeometry& sensor : setup.sensors) station_of_sensor_[sensor.number] = sensor.station;
    // Without a table, the numbers name nothing.
    if (setup.sensors.empty()) table_.ignore(kSensor);
    for (std::size_t s = 0; s < setup.station_count(); ++s) limits_.push_back(HitLimits::of(setup, s));
    if (!table_.has(kT)) packer_.emplace(geometry_);
    plain_ = table_.has(kId) && table_.has(kT) && table_.has(kDxy) && table_.has(kFront) && table_.has(kBack) &&
             !table_.has(kUnit) && unit_size_ == 1;
  }

  std::size_t read(Hits& hits, std::size_t rows) { return plain_ ? read<true>(hits, rows) : read<false>(hits, rows); }

  bool skim_order() {
    std::int64_t latest_ns = -kMaxTimeNs;
    std::uint64_t latest_event = 0;
    const auto rises = [](auto& latest, auto value) { return std::exchange(latest, value) <= value; };
    while (table_.next_row()) {
      if (packer_ ? !rises(latest_event, parse_event())
                  : is_wanted(parse_station()) && !rises(latest_ns, table_.get<Time>(kT).ns)) {
        return false;
      }
    }
    return true;
  }

  bool starts_aligned() { return table_.next_row() && is_aligned(); }

  [[nodiscard]] EventPacker* packer() { return packer_ ? &*packer_ : nullptr; }

 private:
  enum Name {
    kStation,
    kX,
    kY,
    kZ,
    kDx,
    kDy,
    kId,
    kT,
    kDt,
    kDxy,
    kFront,
    kBack,
    kEvent,
    kUnit,
    kDeposit,
    kSensor,
    kFrame
  };

  // A default must never stand in for a column that the file has under another name.
  void check_optional_columns() {
    table_.refuse_misspelt(kId, {"id"});
    table_.refuse_misspelt(kT, {"time", "timestamp"});
    table_.refuse_misspelt(kDxy, {"cov", "covxy", "cxy"});
    table_.refuse_misspelt(kFront, {});
    table_.refuse_misspelt(kBack, {});
    if (table_.has(kT)) {
      table_.require(kDt, ", which goes with t");
      table_.ignore(kEvent);
      return;
    }
    table_.refuse_misspelt(kEvent, {"evt", "ev"});
    if (table_.has(kDt) && !table_.has(kEvent)) table_.require(kT, "; for hits without times, leave out dt too");
  }

  void check_columns_behind_tracker(std::uint8_t station) {
    if (packer_) table_.fail("hits behind the tracker need times, in the columns t and dt");
    if (limits_[station].has_deposit && !table_.has(kDeposit))
      table_.fail("a TRD hit needs the column deposit, in keV");
  }

  /// `kPlain` spares the commonest files all questions about columns and units.
  template <bool kPlain>
  std::size_t read(Hits& hits, std::size_t rows) {
    std::size_t count = 0;
    while (count < rows && table_.next_row()) {
      const std::uint64_t id = kPlain || table_.has(kId) ? table_.get<std::uint64_t>(kId) : rows_read_++;
      const std::uint8_t station = parse_station();
      const std::int64_t event = !kPlain && packer_ ? packer_->index_of(parse_event()) : 0;
      if (kPlain || table_.has(kId)) ids_.add(id, table_.line());
      if (station >= geometry_.stations.size()) check_columns_behind_tracker(station);
      if (!is_wanted(station)) continue;
      if (!kPlain) learn_unit();
      Hit hit = parse_hit<kPlain>(id, station);
      if (table_.has(kSensor)) hit.sensor = parse_sensor(station);
      // The tracker would move it a second time.
      if (is_aligned()) hit = alignment_.at_design_place(hit);
      if (!kPlain && packer_) packer_->place(hit, event);
      if (!limits_[station].accepts(hit)) reject(hit);
      hits.push_back(hit);
      ++count;
    }
    if (count < rows) check_ids();
    return count;
  }

  // Inlining all of the number parsing lets each column's loops have their own branch predictions.
  template <bool kPlain>
  [[nodiscard, gnu::flatten]] Hit parse_hit(std::uint64_t id, std::uint8_t station) const {
    const bool timed = kPlain || !packer_;
    const bool in_cm = kPlain || unit_size_ == 1;
    const auto length = [&](Name column) {
      return in_cm ? table_.get<float>(column) : static_cast<float>(table_.get<double>(column) * unit_size_);
    };
    const auto optional = [&]<class Number>(Name column, Number otherwise) {
      return kPlain || table_.has(column) ? table_.get_or(column, otherwise) : otherwise;
    };
    return {.id = id,
            .station = station,
            .x = length(kX),
            .y = length(kY),
            .z = length(kZ),
            .time = timed ? table_.get<Time>(kT) : Time{},
            .dx = length(kDx),
            .dy = length(kDy),
            .dxy = in_cm ? optional(kDxy, 0.0F) : static_cast<float>(optional(kDxy, 0.0) * unit_size_ * unit_size_),
            .dt = timed ? table_.get<float>(kDt) : 0,
            .front = optional(kFront, kNoCluster),
            .back = optional(kBack, kNoCluster),
            .deposit = limits_[station].has_deposit                                  ? table_.get<float>(kDeposit)
                       : table_.has(kDeposit) && station < geometry_.stations.size() ? table_.get_or(kDeposit, 0.0F)
                                                                                     : 0};
  }

  [[nodiscard]] std::uint8_t parse_station() {
    const auto station = table_.get<std::int64_t>(kStation);
    if (station < 0 || station >= std::ssize(limits_)) reject_place();
    return static_cast<std::uint8_t>(station);
  }

  [[nodiscard]] std::int32_t parse_sensor(std::uint8_t station) const {
    const auto sensor = table_.get_or<std::int64_t>(kSensor, kNoSensor);
    if (sensor == kNoSensor) return kNoSensor;
    const auto known = station_of_sensor_.find(sensor);
    if (known == station_of_sensor_.end()) table_.reject(kSensor, "-1 or a sensor of the setup's table");
    if (known->second != station) {
      table_.fail("sensor " + std::to_string(sensor) + " is on station " + std::to_string(known->second) +
                  ", but the hit on station " + std::to_string(station));
    }
    return static_cast<std::int32_t>(sensor);
  }

  [[nodiscard]] bool is_aligned() const {
    return table_.has(kFrame) && lower_case(std::string(table_.text(kFrame))) == kAlignedFrame;
  }

  [[nodiscard]] bool is_wanted(std::uint8_t station) const { return ((stations_ >> station) & 1U) != 0; }

  [[nodiscard]] std::uint64_t parse_event() const { return table_.has(kEvent) ? table_.get<std::uint64_t>(kEvent) : 0; }

  void learn_unit() {
    if (!table_.has(kUnit) || (!unit_name_.empty() && table_.text(kUnit) == unit_name_)) return;
    unit_name_ = table_.text(kUnit);
    const Unit* const unit = unit_named(unit_name_, kLengthUnits);
    if (unit == nullptr) table_.reject(kUnit, one_of(kLengthUnits));
    unit_size_ = unit->size();
  }

  [[noreturn, gnu::noinline]] void reject(const Hit& hit) {
    if (std::isfinite(hit.z) && !limits_[hit.station].holds_z(hit.z)) reject_place();
    table_.fail(find_fault(geometry_, hit).value() + (unit_size_ == 1 ? "" : " (lengths in cm)"));
  }

  /// One row fits several causes, so the next ones are heard too.
  [[noreturn, gnu::noinline]] void reject_place() {
    constexpr std::size_t kWitnesses = 2000;
    const auto hit_place = [this] {
      learn_unit();
      return HitPlace{table_.get<std::int64_t>(kStation), table_.get<double>(kZ) * unit_size_};
    };
    const std::uint64_t line = table_.line();
    std::vector<HitPlace> rows{hit_place()};
    try {
      while (rows.size() < kWitnesses && table_.next_row()) rows.push_back(hit_place());
    } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): the earlier fault is the one to report.
    }
    throw FileError(path_, line, explain_misplaced(geometry_, rows));
  }

  void check_ids() {
    if (const auto repeat = ids_.find_repeat()) {
      throw FileError(path_, repeat->second_line,
                      "hit_id " + std::to_string(repeat->id) + " is already used on line " +
                          std::to_string(repeat->first_line) +
                          (table_.has(kEvent) ? "; ids must differ between events too, or be left out" : ""));
    }
  }

  std::filesystem::path path_;
  TableReader table_;
  Setup geometry_;
  AlignmentTable alignment_;
  StationMask stations_;
  std::vector<HitLimits> limits_;
  std::unordered_map<std::int64_t, std::size_t> station_of_sensor_;
  std::optional<EventPacker> packer_;
  UniqueIds ids_;
  std::uint64_t rows_read_ = 0;  ///< Counted only in place of ids.
  std::string unit_name_;
  double unit_size_;
  bool plain_ = false;
};

HitReader::HitReader(const std::filesystem::path& path, const Setup& setup, StationMask stations)
    : parser_(std::make_unique<Parser>(path, setup, stations)) {}

HitReader::~HitReader() = default;

std::size_t HitReader::read(Hits& hits, std::size_t rows) { return parser_->read(hits, rows); }

bool HitReader::skim_order() { return parser_->skim_order(); }

bool HitReader::starts_aligned() { return parser_->starts_aligned(); }

EventPacker* HitReader::packer() const { return parser_->packer(); }

Hits read_hits(const std::filesystem::path& path, const Setup& setup) {
  Hits hits;
  HitReader reader(path, setup);
  reader.read(hits, std::numeric_limits<std::size_t>::max());
  EventPacker* const packer = reader.packer();
  if (packer == nullptr || packer->in_order()) return hits;
  packer->renumber();
  Hits moved;
  for (std::size_t row = 0; row < hits.size(); ++row) {
    Hit hit = hits[row];
    packer->move_to_new_index(hit);
    moved.push_back(hit);
  }
  return moved;
}

}  // namespace fles::io
