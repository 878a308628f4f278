#include <algorithm>

#include "io/results/hdf5/column_file.hpp"
#include "io/results/hdf5/library.hpp"

namespace fles::io::hdf5 {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 20;
constexpr std::size_t kWidestValue = std::size_t{1} << 26;

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path)
      : path_(path),
        check_(path, "read"),
        file_(check_(H5Fopen(path.c_str(), H5F_ACC_RDONLY, *check_.file_access()))) {}

  [[nodiscard]] Outline outline(bool with_tables) const {
    Outline outline{text_attribute("format"), 0, text_attribute("program_version"), {}};
    if (outline.format.empty()) return outline;
    check_(H5Aread(*single_attribute("format_version"), H5T_NATIVE_INT32, &outline.format_version));
    if (!with_tables) return outline;
    for (const std::string& table : names_in(*file_)) {
      const Handle group = check_.own(H5Gopen2(*file_, table.c_str(), H5P_DEFAULT));
      std::uint64_t rows = 0;
      for (const std::string& column : names_in(*group)) {
        rows = read_column(check_.own(H5Dopen2(*group, column.c_str(), H5P_DEFAULT)));
      }
      outline.tables.emplace_back(table, rows);
    }
    return outline;
  }

  [[nodiscard]] std::map<std::string, std::vector<std::string>> names() const {
    std::map<std::string, std::vector<std::string>> all;
    for (const std::string& table : names_in(*file_))
      all[table] = names_in(*check_.own(H5Gopen2(*file_, table.c_str(), H5P_DEFAULT)));
    return all;
  }

  [[nodiscard]] ResultRows read(const std::string& table, const std::vector<std::string>& columns, hsize_t first,
                                hsize_t rows) const {
    const Handle group = check_.own(H5Gopen2(*file_, table.c_str(), H5P_DEFAULT));
    ResultRows taken;
    for (const std::string& name : columns) {
      const Handle dataset = check_.own(H5Dopen2(*group, name.c_str(), H5P_DEFAULT));
      const hsize_t all = rows_of(dataset);
      const hsize_t count = std::min(rows, all - std::min(first, all));
      if (!taken.columns.empty() && count != taken.size)
        throw FileError(path_, "the columns of " + table + " differ in length");
      taken.size = count;
      taken.columns[name] = values_in(dataset, first, count);
    }
    return taken;
  }

 private:
  [[nodiscard]] hsize_t rows_of(const Handle& dataset) const {
    const Handle space = check_.own(H5Dget_space(*dataset));
    const std::size_t width = H5Tget_size(*check_.own(H5Dget_type(*dataset)));
    if (H5Sget_simple_extent_ndims(*space) != 1 || width == 0 || width > kWidestValue) {
      throw FileError(path_, "a dataset is not a column");
    }
    return static_cast<hsize_t>(check_(H5Sget_simple_extent_npoints(*space)));
  }

  void read_into(void* values, hid_t type, const Handle& dataset, hsize_t first, hsize_t count) const {
    if (count == 0) return;
    const Handle in_file = check_.own(H5Dget_space(*dataset));
    check_(H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, &first, nullptr, &count, nullptr));
    const Handle in_memory = check_.own(H5Screate_simple(1, &count, nullptr));
    check_(H5Dread(*dataset, type, *in_memory, *in_file, H5P_DEFAULT, values));
  }

  [[nodiscard]] ResultColumn values_in(const Handle& dataset, hsize_t first, hsize_t count) const {
    const Handle type = check_.own(H5Dget_type(*dataset));
    const std::size_t width = H5Tget_size(*type);
    const auto as = [&]<class Number>(Number /*zero*/, hid_t native) {
      std::vector<Number> values(count);
      read_into(values.data(), native, dataset, first, count);
      return ResultColumn{std::move(values)};
    };
    if (H5Tget_class(*type) == H5T_FLOAT)
      return width == sizeof(float) ? as(0.0F, H5T_NATIVE_FLOAT) : as(0.0, H5T_NATIVE_DOUBLE);
    if (H5Tget_class(*type) != H5T_STRING || H5Tis_variable_str(*type) != 0) {
      const bool is_wide = width == sizeof(std::uint64_t) && H5Tget_sign(*type) == H5T_SGN_NONE;
      return is_wide ? as(std::uint64_t{0}, H5T_NATIVE_UINT64) : as(std::int64_t{0}, H5T_NATIVE_INT64);
    }
    std::string cells(count * width, '\0');
    read_into(cells.data(), *type, dataset, first, count);
    std::vector<std::string> texts(count);
    for (std::size_t row = 0; row < count; ++row) {
      const std::string_view cell = std::string_view(cells).substr(row * width, width);
      texts[row] = cell.substr(0, cell.find('\0'));
    }
    return {std::move(texts)};
  }

  [[nodiscard]] Handle single_attribute(const char* name) const {
    Handle attribute = check_.own(H5Aopen(*file_, name, H5P_DEFAULT));
    if (H5Sget_simple_extent_npoints(*check_.own(H5Aget_space(*attribute))) == 1) return attribute;
    throw FileError(path_, std::string("the attribute ") + name + " is not a single value");
  }

  /// Empty unless it is there as ColumnWriter writes it.
  [[nodiscard]] std::string text_attribute(const char* name) const {
    if (check_(H5Aexists(*file_, name)) == 0) return {};
    const Handle attribute = single_attribute(name);
    const Handle type = check_.own(H5Aget_type(*attribute));
    if (H5Tget_class(*type) != H5T_STRING || H5Tis_variable_str(*type) != 0) return {};
    std::string text(H5Tget_size(*type), '\0');
    check_(H5Aread(*attribute, *type, text.data()));
    return text.substr(0, text.find('\0'));
  }

  /// Links to other files are left out.
  [[nodiscard]] std::vector<std::string> names_in(hid_t group) const {
    std::vector<std::string> names;
    const auto take = [](hid_t /*group*/, const char* name, const H5L_info_t* link, void* list) -> herr_t {
      if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return 0;
    };
    check_(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, take, &names));
    // If the library sorts them itself, it crashes on a damaged group.
    std::ranges::sort(names);
    return names;
  }

  /// Its number of rows.
  [[nodiscard]] std::uint64_t read_column(const Handle& dataset) const {
    const Handle type = check_.own(H5Dget_type(*dataset));
    const hsize_t rows = rows_of(dataset);
    const std::size_t width = H5Tget_size(*type);
    const hsize_t step = std::max<std::size_t>(kBlockBytes / width, 1);
    std::vector<std::byte> block(std::min(step, rows) * width);
    for (hsize_t first = 0; first < rows; first += step)
      read_into(block.data(), *type, dataset, first, std::min(step, rows - first));
    return rows;
  }

  std::filesystem::path path_;
  Checker check_;
  Handle file_;
};

}  // namespace

Outline read_outline(const std::filesystem::path& path) { return Reader(path).outline(true); }

Outline read_attributes(const std::filesystem::path& path) { return Reader(path).outline(false); }

std::map<std::string, std::vector<std::string>> read_names(const std::filesystem::path& path) {
  return Reader(path).names();
}

ResultRows read_rows(const std::filesystem::path& path, const std::string& table,
                     const std::vector<std::string>& columns, std::size_t first, std::size_t rows) {
  return Reader(path).read(table, columns, first, rows);
}

}  // namespace fles::io::hdf5
