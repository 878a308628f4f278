#include "io/setup/sensor_file.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "io/files/file_error.hpp"
#include "io/text/table_reader.hpp"
#include "reco/data/spelling.hpp"

namespace fles::io {
namespace {

constexpr std::int64_t kLargestSensor = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kLargestAddress = std::numeric_limits<std::uint32_t>::max();

class SensorTable {
 public:
  SensorTable(const std::filesystem::path& path, Unit length)
      : table_(path, {"sensor", "station", "x", "y", "z", "half_x", "half_y"},
               {"address", "ux", "uy", "uz", "vx", "vy", "vz", "lorentz_front", "lorentz_back"}),
        length_(length) {
    // A default must never stand in for a column that the file has under another name.
    for (std::size_t column = kAddress; column <= kLorentzBack; ++column) table_.refuse_misspelt(column, {});
    for (std::size_t column = kUx; column < kLorentzFront; ++column) turned_ |= table_.has(column);
    for (std::size_t column = kUx; turned_ && column < kLorentzFront; ++column)
      table_.require(column, "; ux, uy, uz, vx, vy and vz go together");
  }

  [[nodiscard]] std::optional<SensorGeometry> next() {
    if (!table_.next_row()) return std::nullopt;
    SensorGeometry sensor{.number = static_cast<std::int32_t>(whole(kSensor, kLargestSensor)),
                          .station = static_cast<std::size_t>(whole(kStation, kMaxStations - 1)),
                          .centre = {cm(kX), cm(kX + 1), cm(kX + 2)},
                          .half_size = {cm(kHalfX), cm(kHalfX + 1)},
                          .address = address(),
                          .lorentz_shift = {cm_or_zero(kLorentzFront), cm_or_zero(kLorentzBack)}};
    for (std::size_t axis = 0; turned_ && axis < 3; ++axis) {
      sensor.u[axis] = table_.get<double>(kUx + axis);
      sensor.v[axis] = table_.get<double>(kVx + axis);
    }
    return sensor;
  }

 private:
  enum Name : std::size_t {
    kSensor,
    kStation,
    kX,
    kHalfX = kX + 3,
    kAddress = kHalfX + 2,
    kUx,
    kVx = kUx + 3,
    kLorentzFront = kVx + 3,
    kLorentzBack
  };

  [[nodiscard]] double cm(std::size_t column) const { return length_(table_.get<double>(column)); }
  [[nodiscard]] double cm_or_zero(std::size_t column) const {
    return table_.has(column) ? length_(table_.get_or(column, 0.0)) : 0;
  }

  [[nodiscard]] std::int64_t whole(std::size_t column, std::int64_t largest) const {
    const auto value = table_.get<std::int64_t>(column);
    if (value < 0 || value > largest) table_.reject(column, "a whole number from 0 to " + std::to_string(largest));
    return value;
  }

  [[nodiscard]] std::optional<std::uint32_t> address() const {
    const std::string_view text = table_.has(kAddress) ? table_.text(kAddress) : "";
    if (text.empty()) return std::nullopt;
    if (!text.starts_with("0x") && !text.starts_with("0X"))
      return static_cast<std::uint32_t>(whole(kAddress, kLargestAddress));
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), value, 16);
    if (error != std::errc() || end != text.data() + text.size())
      table_.reject(kAddress, "an address of at most 32 bits");
    return value;
  }

  TableReader table_;
  Unit length_;
  bool turned_ = false;
};

SensorGeometry read_listed_sensor(const TomlTable& table, Unit length) {
  const auto in_cm = [&](auto numbers) {
    std::ranges::transform(numbers, numbers.begin(), length);
    return numbers;
  };
  SensorGeometry sensor{.number = static_cast<std::int32_t>(table.integer("sensor", 0, kLargestSensor)),
                        .station = static_cast<std::size_t>(table.integer("station", 0, kMaxStations - 1)),
                        .centre = in_cm(table.numbers<3>("centre")),
                        .half_size = in_cm(table.numbers<2>("half_size"))};
  if (table.has("u")) sensor.u = table.numbers<3>("u");
  if (table.has("v")) sensor.v = table.numbers<3>("v");
  if (table.has("address")) sensor.address = static_cast<std::uint32_t>(table.integer("address", 0, kLargestAddress));
  if (table.has("lorentz_shift")) sensor.lorentz_shift = in_cm(table.numbers<2>("lorentz_shift"));
  if (table.has("strip_numbering")) sensor.strip_numbering = read_strip_numbering(table);
  return sensor;
}

}  // namespace

StripNumbering read_strip_numbering(const TomlTable& table) {
  const std::string name = lower_case(table.text("strip_numbering"));
  if (name != "edge" && name != "centre")
    table.fail("strip_numbering", '"' + name + R"(" is neither "edge" nor "centre")");
  return name == "edge" ? StripNumbering::kReadoutEdge : StripNumbering::kCentre;
}

std::vector<SensorGeometry> read_sensors(const TomlTable& root, const std::filesystem::path& folder, Unit length) {
  const TomlTable section = root.table("sensors", {"table", "list"});
  std::vector<SensorGeometry> sensors;
  if (section.has("list")) {
    if (section.has("table")) section.fail("list", "give either table or list");
    for (const TomlTable& table : section.tables("list", {"sensor", "station", "centre", "half_size", "u", "v",
                                                          "address", "lorentz_shift", "strip_numbering"})) {
      sensors.push_back(read_listed_sensor(table, length));
    }
    return sensors;
  }
  const std::filesystem::path path = folder / section.text("table");
  if (std::error_code error; !std::filesystem::exists(path, error) && !error)
    section.fail("table", "there is no file " + path.string());
  SensorTable table(path, length);
  while (const std::optional<SensorGeometry> sensor = table.next()) sensors.push_back(*sensor);
  if (sensors.empty()) throw FileError(path, "the table has no sensor");
  return sensors;
}

}  // namespace fles::io
