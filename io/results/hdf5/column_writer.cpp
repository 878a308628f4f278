#include <algorithm>
#include <map>

#include "io/files/output_file.hpp"
#include "io/results/hdf5/column_file.hpp"
#include "io/results/hdf5/library.hpp"

namespace fles::io::hdf5 {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 16;
/// Higher levels gain little on shuffled floats.
constexpr unsigned kDeflateLevel = 1;

struct OpenColumn {
  Handle dataset;
  Handle type;
  std::size_t value_bytes = 0;
  std::size_t chunk_rows = 0;
  hsize_t rows_written = 0;
  std::vector<std::byte> waiting;  ///< Only whole chunks are written, so that none is packed twice.
};

}  // namespace

struct ColumnWriter::State {
  explicit State(const std::filesystem::path& path) : check(path, "write"), output(path) {
    const Handle access = check.file_access();
    // From this version on, the file's own structure has checksums too.
    check(H5Pset_libver_bounds(*access, H5F_LIBVER_V110, H5F_LIBVER_V110));
    check(H5Pset_cache(*access, 0, 0, 0, 1));
    file = check.own(H5Fcreate((path.string() + ".partial").c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, *access));
  }

  [[nodiscard]] Handle type_of(Type type) const {
    if (type.kind == Type::kFloat) return check.own(H5Tcopy(type.bytes == 4 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE));
    Handle made = check.own(H5Tcopy(type.kind == Type::kText ? H5T_C_S1 : H5T_STD_U8LE));
    if (type.kind == Type::kText) {
      check(H5Tset_size(*made, type.bytes));
      check(H5Tset_cset(*made, H5T_CSET_UTF8));
      check(H5Tset_strpad(*made, H5T_STR_NULLPAD));
    } else {
      check(H5Tset_precision(*made, 8 * type.bytes));
      check(H5Tset_sign(*made, type.kind == Type::kSigned ? H5T_SGN_2 : H5T_SGN_NONE));
    }
    return made;
  }

  void set_attribute(hid_t owner, const char* name, Type type, const void* value) const {
    const Handle stored = type_of(type);
    const Handle scalar = check.own(H5Screate(H5S_SCALAR));
    const Handle attribute = check.own(H5Acreate2(owner, name, *stored, *scalar, H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(*attribute, *stored, value));
  }

  void set_attribute(hid_t owner, const char* name, std::string_view text) const {
    set_attribute(owner, name, {Type::kText, std::max<std::size_t>(text.size(), 1)}, std::string(text).c_str());
  }

  [[nodiscard]] OpenColumn create(const std::string& name, std::string_view unit, Type type) const {
    Checker::silence_this_thread();
    OpenColumn column{Handle(), type_of(type), type.bytes, std::max<std::size_t>(kChunkBytes / type.bytes, 1), 0, {}};
    const hsize_t chunk = column.chunk_rows;
    const Handle layout = check.own(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_chunk(*layout, 1, &chunk));
    if (type.kind != Type::kText) check(H5Pset_shuffle(*layout));
    check(H5Pset_deflate(*layout, kDeflateLevel));
    check(H5Pset_fletcher32(*layout));
    const Handle links = check.own(H5Pcreate(H5P_LINK_CREATE));
    check(H5Pset_create_intermediate_group(*links, 1));
    const hsize_t unlimited = H5S_UNLIMITED;
    const Handle space = check.own(H5Screate_simple(1, &column.rows_written, &unlimited));
    column.dataset = check.own(H5Dcreate2(*file, name.c_str(), *column.type, *space, *links, *layout, H5P_DEFAULT));
    if (type.kind != Type::kText) set_attribute(*column.dataset, "unit", unit);
    return column;
  }

  void write(OpenColumn& column, hsize_t rows) const {
    if (rows == 0) return;
    Checker::silence_this_thread();
    const hsize_t total = column.rows_written + rows;
    check(H5Dset_extent(*column.dataset, &total));
    const Handle in_file = check.own(H5Dget_space(*column.dataset));
    check(H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, &column.rows_written, nullptr, &rows, nullptr));
    const Handle in_memory = check.own(H5Screate_simple(1, &rows, nullptr));
    check(H5Dwrite(*column.dataset, *column.type, *in_memory, *in_file, H5P_DEFAULT, column.waiting.data()));
    column.rows_written = total;
    column.waiting.erase(column.waiting.begin(),
                         column.waiting.begin() + static_cast<std::ptrdiff_t>(rows * column.value_bytes));
  }

  Checker check;
  OutputFile output;
  Handle file;
  std::map<std::string, OpenColumn> columns;
};

ColumnWriter::ColumnWriter(const std::filesystem::path& path) : state_(std::make_unique<State>(path)) {}
ColumnWriter::~ColumnWriter() = default;

void ColumnWriter::append(const std::string& name, std::string_view unit, Type type,
                          std::span<const std::byte> values) {
  auto found = state_->columns.find(name);
  if (found == state_->columns.end()) found = state_->columns.emplace(name, state_->create(name, unit, type)).first;
  OpenColumn& column = found->second;
  column.waiting.insert(column.waiting.end(), values.begin(), values.end());
  const std::size_t rows = column.waiting.size() / column.value_bytes;
  state_->write(column, rows - rows % column.chunk_rows);
}

void ColumnSink::append_text(const std::string& name, std::size_t width, std::string_view text) {
  if (text.size() > width) throw std::length_error("a text is too long for the column " + name);
  std::string padded(text);
  padded.resize(width);
  append(name, {}, {Type::kText, width}, std::as_bytes(std::span(padded)));
}

void ColumnWriter::set_attribute(const char* name, std::string_view text) {
  state_->set_attribute(*state_->file, name, text);
}

void ColumnWriter::set_attribute(const char* name, std::int32_t number) {
  state_->set_attribute(*state_->file, name, Type::of<std::int32_t>(), &number);
}

void ColumnWriter::sync() {
  State& state = *state_;
  for (auto& [name, column] : state.columns) {
    state.write(column, column.waiting.size() / column.value_bytes);
    state.check(H5Dclose(column.dataset.release()));
  }
  state.check(H5Fclose(state.file.release()));
  state.output.sync();
}

void ColumnWriter::publish() { state_->output.publish(); }

}  // namespace fles::io::hdf5
