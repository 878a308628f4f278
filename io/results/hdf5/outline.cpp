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

  [[nodiscard]] Outline outline() const {
    Outline outline{text_attribute("format"), 0, text_attribute("program_version"), {}};
    if (outline.format.empty()) return outline;
    check_(H5Aread(*single_attribute("format_version"), H5T_NATIVE_INT32, &outline.format_version));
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

 private:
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
    const Handle in_file = check_.own(H5Dget_space(*dataset));
    const std::size_t width = H5Tget_size(*type);
    if (H5Sget_simple_extent_ndims(*in_file) != 1 || width == 0 || width > kWidestValue) {
      throw FileError(path_, "a dataset is not a column");
    }
    const auto rows = static_cast<hsize_t>(check_(H5Sget_simple_extent_npoints(*in_file)));
    const hsize_t step = std::max<std::size_t>(kBlockBytes / width, 1);
    std::vector<std::byte> block(std::min(step, rows) * width);
    for (hsize_t first = 0; first < rows; first += step) {
      const hsize_t count = std::min(step, rows - first);
      check_(H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, &first, nullptr, &count, nullptr));
      const Handle in_memory = check_.own(H5Screate_simple(1, &count, nullptr));
      check_(H5Dread(*dataset, *type, *in_memory, *in_file, H5P_DEFAULT, block.data()));
    }
    return rows;
  }

  std::filesystem::path path_;
  Checker check_;
  Handle file_;
};

}  // namespace

Outline read_outline(const std::filesystem::path& path) { return Reader(path).outline(); }

}  // namespace fles::io::hdf5
