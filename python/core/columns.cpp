#include "python/core/columns.hpp"

#include <array>
#include <stdexcept>

namespace fles::python {
namespace {

// In the order of for_each_column().
constexpr std::array kHitColumns{"hit_id", "station", "x",  "y",     "z",    "t_ns",    "t_fraction", "dx",
                                 "dy",     "dxy",     "dt", "front", "back", "deposit", "sensor"};
constexpr std::array kDigiColumns{"t_ns", "address", "channel", "charge"};

template <class Table>
nb::dict dict_of(Table& table, std::span<const char* const> names) {
  nb::dict columns;
  auto name = names.begin();
  Table::for_each_column([&](auto& column) { columns[*name++] = array_of(std::move(column)); }, table);
  return columns;
}

template <class View>
View view_in(const nb::dict& columns, std::span<const char* const> names) {
  View view;
  auto name = names.begin();
  TableOf<View>::for_each_column(
      [&]<class Value>(std::span<const Value>& column) {
        const auto array =
            nb::cast<nb::ndarray<const Value, nb::ndim<1>, nb::c_contig, nb::device::cpu>>(columns[*name++], false);
        column = {array.data(), array.size()};
      },
      view);
  if (!has_whole_rows(view)) throw std::invalid_argument("the columns differ in length");
  return view;
}

}  // namespace

nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

nb::dict columns_of(Hits hits) { return dict_of(hits, kHitColumns); }
nb::dict columns_of(Digis digis) { return dict_of(digis, kDigiColumns); }
HitsView hits_in(const nb::dict& columns) { return view_in<HitsView>(columns, kHitColumns); }
DigisView digis_in(const nb::dict& columns) { return view_in<DigisView>(columns, kDigiColumns); }

void MemoryColumns::append(const std::string& name, std::string_view /*unit*/, io::hdf5::Type type,
                           std::span<const std::byte> values) {
  std::vector<std::byte>& bytes = columns_.try_emplace(name, type, 0).first->second.second;
  bytes.insert(bytes.end(), values.begin(), values.end());
}

nb::dict MemoryColumns::take() {
  using Code = nb::dlpack::dtype_code;
  constexpr std::array kCodes{Code::Int, Code::UInt, Code::Float};
  nb::dict all;
  for (auto& [name, column] : std::exchange(columns_, {})) {
    auto& [type, bytes] = column;
    if (type.kind != io::hdf5::Type::kText) {
      all[text_of(name)] = array_of(std::move(bytes), {static_cast<std::uint8_t>(kCodes.at(type.kind)),
                                                       static_cast<std::uint8_t>(8 * type.bytes), 1});
      continue;
    }
    nb::list texts;
    for (std::size_t at = 0; at < bytes.size(); at += type.bytes) {
      const std::string_view cell(reinterpret_cast<const char*>(&bytes[at]), type.bytes);
      texts.append(text_of(cell.substr(0, cell.find('\0'))));
    }
    all[text_of(name)] = texts;
  }
  return all;
}

}  // namespace fles::python
