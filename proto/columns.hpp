#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "proto/bytes.hpp"
#include "reco/data/digis.hpp"
#include "reco/data/hits.hpp"

// The names and types under which columns are sent and stored. A reader passes over a column that it does not know, and
// gives a missing one its default. So columns may be added, but a name keeps its type and meaning for ever.
namespace fles::proto {

/// The columns of a row, which follow each other without padding.
class RowLayout {
 public:
  struct Field {
    std::string name;
    std::string type;
    std::size_t offset;
    std::size_t bytes;
  };

  /// From a text such as "window:i8 index:u4 covariances:f4[6]". Throws FormatError.
  explicit RowLayout(std::string_view text);

  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }
  /// Null if there is no such column. Throws FormatError if it has another type.
  [[nodiscard]] const Field* find(std::string_view name, std::string_view type) const;

 private:
  static constexpr std::size_t kWidestRow = 4096;

  /// Zero for a text that is no type.
  [[nodiscard]] static std::size_t bytes_of_type(std::string_view type);

  std::vector<Field> fields_;
  std::size_t row_bytes_ = 0;
};

inline std::size_t RowLayout::bytes_of_type(std::string_view type) {
  if (type.size() < 2 || type.find_first_of("iuf") != 0 || type.find_first_of("1248") != 1) return 0;
  const auto bytes = static_cast<std::size_t>(type[1] - '0');
  if (type.size() == 2) return bytes;
  if (type[2] != '[' || !type.ends_with(']')) return 0;
  std::uint16_t length = 0;
  return std::from_chars(&type[3], &type.back(), length).ptr == &type.back() ? bytes * length : 0;
}

inline RowLayout::RowLayout(std::string_view text) {
  for (std::size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
    end = std::min(text.find(' ', begin), text.size());
    const std::string_view column = text.substr(begin, end - begin);
    const std::string_view name = column.substr(0, column.find(':'));
    const std::string_view type = column.substr(std::min(name.size() + 1, column.size()));
    const std::size_t bytes = bytes_of_type(type);
    if (name.empty() || bytes == 0 || row_bytes_ + bytes > kWidestRow ||
        std::ranges::count(fields_, name, &Field::name) > 0) {
      throw FormatError("the list of columns is damaged");
    }
    fields_.push_back({std::string(name), std::string(type), row_bytes_, bytes});
    row_bytes_ += bytes;
  }
}

inline const RowLayout::Field* RowLayout::find(std::string_view name, std::string_view type) const {
  const auto field = std::ranges::find(fields_, name, &Field::name);
  if (field == fields_.end()) return nullptr;
  if (field->type != type) {
    throw FormatError("the column " + field->name + " has the type " + field->type + " in place of " +
                      std::string(type));
  }
  return &*field;
}

/// "i", "u" or "f" for signed, unsigned or floating, then the bytes of a number, then the length of an array.
template <class T>
[[nodiscard]] std::string type_name() {
  if constexpr (std::is_arithmetic_v<T>) {
    return {std::is_floating_point_v<T> ? 'f' : (std::is_signed_v<T> ? 'i' : 'u'), static_cast<char>('0' + sizeof(T))};
  } else {
    return type_name<typename T::value_type>() + '[' + std::to_string(std::tuple_size_v<T>) + ']';
  }
}

/// Adds a column to the text of a RowLayout.
template <class T>
void add_column(std::string& layout, std::string_view name) {
  layout.append(layout.empty() ? "" : " ").append(name).append(":").append(type_name<T>());
}

/// Calls `visit(name, column, default)` for each column of Hits or Digis.
template <class Table, class Visit>
void for_each_named_column(Table& table, const Visit& visit) {
  if constexpr (std::is_same_v<std::remove_const_t<Table>, Digis>) {
    static_assert(sizeof(Digis) == 4 * sizeof(Column<float>), "name the new column here");
    constexpr Digi kDigi;
    visit("time_ns", table.time_ns, kDigi.time_ns);
    visit("address", table.address, kDigi.address);
    visit("channel", table.channel, kDigi.channel);
    visit("charge", table.charge, kDigi.charge);
  } else {
    static_assert(sizeof(Hits) == 15 * sizeof(Column<float>), "name the new column here");
    constexpr Hit kHit;
    visit("id", table.id, kHit.id);
    visit("station", table.station, kHit.station);
    visit("x", table.x, kHit.x);
    visit("y", table.y, kHit.y);
    visit("z", table.z, kHit.z);
    visit("time_ns", table.time_ns, kHit.time.ns);
    visit("time_fraction", table.time_fraction, kHit.time.fraction);
    visit("dx", table.dx, kHit.dx);
    visit("dy", table.dy, kHit.dy);
    visit("dxy", table.dxy, kHit.dxy);
    visit("dt", table.dt, kHit.dt);
    visit("front", table.front, kHit.front);
    visit("back", table.back, kHit.back);
    visit("deposit", table.deposit, kHit.deposit);
    visit("sensor", table.sensor, kHit.sensor);
  }
}

}  // namespace fles::proto
