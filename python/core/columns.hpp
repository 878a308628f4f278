#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/results/hdf5/column_file.hpp"
#include "reco/data/slice_input.hpp"

// Between NumPy's arrays and the library's columns. Neither way copies values.
namespace fles::python {

namespace nb = nanobind;

/// Bytes that are no UTF-8 become U+FFFD.
[[nodiscard]] nb::str text_of(std::string_view bytes);

/// The array takes over the values' memory.
template <class Values>
[[nodiscard]] nb::object array_of(Values values, nb::dlpack::dtype type = nb::dtype<typename Values::value_type>()) {
  auto owned = std::make_unique<Values>(std::move(values));
  const nb::capsule owner(owned.get(), [](void* block) noexcept { delete static_cast<Values*>(block); });
  Values& kept = *owned.release();
  const std::size_t size = kept.size() * sizeof(typename Values::value_type) / (type.bits / 8U);
  return nb::cast(nb::ndarray<nb::numpy>(kept.data(), {size}, owner, {}, type));
}

[[nodiscard]] nb::dict columns_of(Hits hits);
[[nodiscard]] nb::dict columns_of(Digis digis);

/// The arrays must have the library's types, and outlive the view.
[[nodiscard]] HitsView hits_in(const nb::dict& columns);
[[nodiscard]] DigisView digis_in(const nb::dict& columns);

/// Collects a result's columns. Only take() needs the interpreter's lock.
class MemoryColumns final : public io::hdf5::ColumnSink {
 public:
  void append(const std::string& name, std::string_view unit, io::hdf5::Type type,
              std::span<const std::byte> values) override;
  /// By names such as "tracks/x".
  [[nodiscard]] nb::dict take();

 private:
  std::map<std::string, std::pair<io::hdf5::Type, std::vector<std::byte>>> columns_;
};

}  // namespace fles::python
