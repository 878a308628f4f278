#include "io/slices/slice_file.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <future>
#include <numeric>
#include <string_view>

#include "io/files/file_error.hpp"
#include "io/files/io_threads.hpp"
#include "io/slices/loss_text.hpp"
#include "io/slices/slice_blocks.hpp"

namespace fles::io {
namespace {

struct FileHeader {
  std::array<char, 8> magic{'F', 'L', 'E', 'S', 'S', 'L', 'C', '\n'};
  std::uint32_t version = kSliceFileVersion;
  Content content{};
};

/// One without rows holds losses, or if it is empty ends the file.
struct RecordHeader {
  std::uint32_t rows = 0;
  std::uint32_t bytes = 0;
  std::uint64_t checksum = 0;
};

/// About twice what a record of incompressible hits takes.
constexpr std::uint32_t kMaxRecordBytes = 2U << 20U;
/// More would only wait for the one thread that takes the rows.
constexpr int kMostThreads = 16;
constexpr const char* kDisorder = "the times are out of order or range";

template <class Header>
std::span<char> bytes_of(Header& header) {
  return {reinterpret_cast<char*>(&header), sizeof header};
}

/// Each checksum seeds the next, so that a record which is missing or out of place is noticed too.
std::uint64_t checksum_of(std::uint32_t rows, std::span<const char> body, std::uint64_t previous) {
  return XXH3_64bits_withSeed(body.data(), body.size(), previous + rows);
}

std::optional<FileHeader> read_file_header(InputFile& file, const std::filesystem::path& path) {
  FileHeader header{.magic = {}};
  const std::size_t size = file.read(bytes_of(header));
  if (header.magic != FileHeader{}.magic) return std::nullopt;
  if (size < sizeof header) throw FileError(path, "the file is cut off in its header");
  if (header.version == 0 || header.version > kSliceFileVersion) {
    throw FileError(path, "this slice file has version " + std::to_string(header.version) +
                              ", and this program knows versions 1 to " + std::to_string(kSliceFileVersion));
  }
  if (header.content != Content::kHits && header.content != Content::kDigis) {
    throw FileError(path, "this slice file holds neither hits nor digis");
  }
  return header;
}

/// Calls `visit(name, column, default)` for all columns but the time, which is in the record's first block.
template <class Table, class Visit>
void for_each_station_column(Table& table, const Visit& visit) {
  proto::for_each_named_column(table, [&](std::string_view name, auto& column, auto missing) {
    if (name != "time_ns") visit(name, column, missing);
  });
}

template <class Table>
std::string station_columns() {
  std::string layout;
  const Table table;
  for_each_station_column(table, [&]<class T>(std::string_view name, const Column<T>& /*column*/, auto /*missing*/) {
    proto::add_column<T>(layout, name);
  });
  return layout;
}

/// Versions 1 and 2 do not name theirs.
std::string unnamed_columns(const FileHeader& header) {
  if (header.content == Content::kDigis) return "address:u4 channel:u4 charge:u2";
  const std::string of_version_1 =
      "id:u8 station:u1 x:f4 y:f4 z:f4 time_fraction:f4 dx:f4 dy:f4 dxy:f4 dt:f4 front:i8 back:i8";
  return header.version == 1 ? of_version_1 : of_version_1 + " deposit:f4";
}

RowList first_rows(std::size_t count) {
  static const std::vector<std::uint32_t> all = [] {
    std::vector<std::uint32_t> rows(kSliceRecordRows);
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }();
  return RowList(all).first(count);
}

/// Where each station's rows lie among those of the chosen stations.
class Places {
 public:
  Places(std::span<const std::uint8_t> stations, StationMask chosen) : places_(stations.size()) {
    for (const std::uint8_t station : stations) {
      if (station >= kMaxStations) throw DamagedRecord("a row is of no station");
      ++begins_[station + 1];
    }
    std::partial_sum(begins_.begin(), begins_.end(), begins_.begin());
    auto next = begins_;
    for (const std::uint8_t station : stations) {
      places_[next[station]++] = chosen_rows_;
      chosen_rows_ += (chosen >> station) & 1U;
    }
  }

  [[nodiscard]] RowList of(std::size_t station) const {
    return RowList(places_).subspan(begins_[station], begins_[station + 1] - begins_[station]);
  }
  [[nodiscard]] std::size_t chosen_rows() const { return chosen_rows_; }

 private:
  std::array<std::uint32_t, kMaxStations + 1> begins_{};
  Column<std::uint32_t> places_;
  std::uint32_t chosen_rows_ = 0;
};

bool goes_on_in_order(std::span<const std::int64_t> times, std::int64_t latest_ns) {
  return times.front() >= latest_ns && times.back() < kMaxTimeNs && std::ranges::is_sorted(times);
}

}  // namespace

std::optional<Content> slice_content(const std::filesystem::path& path) {
  const std::optional<FileHeader> header = read_file_header(*InputFile::open(path), path);
  return header ? std::optional(header->content) : std::nullopt;
}

std::uint32_t slice_version(const std::filesystem::path& path) {
  const std::optional<FileHeader> header = read_file_header(*InputFile::open(path), path);
  if (!header) throw FileError(path, "this is not a slice file");
  return header->version;
}

template <class Table>
struct SliceWriter<Table>::Packer {
  void pack(const Table& rows, std::size_t begin, std::size_t end) {
    body.clear();
    count = end - begin;
    Column<std::uint8_t> stations(count);
    for (std::size_t row = 0; row < count; ++row) stations[row] = station_of(rows, begin + row);
    const Places places(stations, kAllStations);
    blocks.add(rows.time_ns.data() + begin, first_rows(count));
    blocks.add(stations.data(), first_rows(count));
    blocks.finish(body);
    for (std::size_t station = 0; station < kMaxStations; ++station) {
      if (places.of(station).empty()) continue;
      for_each_station_column(rows, [&](std::string_view /*name*/, const auto& column, auto /*missing*/) {
        blocks.add(column.data() + begin, places.of(station));
      });
      blocks.finish(body);
    }
  }

  BlockPacker blocks;
  std::string body;
  std::size_t count = 0;
};

template <class Table>
SliceWriter<Table>::SliceWriter(const std::filesystem::path& path)
    : file_(path), packers_(kMostIoThreads), checksum_(static_cast<std::uint64_t>(kContentOf<Table>)) {
  FileHeader header{.content = kContentOf<Table>};
  file_.write({bytes_of(header).data(), sizeof header});
  write_record(0, station_columns<Table>());
}

template <class Table>
SliceWriter<Table>::~SliceWriter() = default;

template <class Table>
void SliceWriter<Table>::append(const Table& rows, std::size_t begin, std::size_t end) {
  if (begin == end) return;
  if (!goes_on_in_order(std::span(rows.time_ns).subspan(begin, end - begin), latest_ns_)) {
    throw std::invalid_argument("the rows of a slice file must be in order of time, and within 2^62 ns of zero");
  }
  latest_ns_ = rows.time_ns[end - 1];
  const std::size_t first_whole = std::min(end, begin + kSliceRecordRows - pending_.size());
  pending_.append(rows, begin, first_whole);
  if (pending_.size() < kSliceRecordRows) return;
  write_records(pending_, 0, pending_.size());
  const std::size_t rest = end - (end - first_whole) % kSliceRecordRows;
  write_records(rows, first_whole, rest);
  pending_.clear();
  pending_.append(rows, rest, end);
}

template <class Table>
void SliceWriter<Table>::append_losses(std::span<const Loss> losses) {
  for (std::string body; !losses.empty(); write_record(0, std::exchange(body, {}))) {
    for (; !losses.empty() && body.size() < kMaxRecordBytes / 2; losses = losses.subspan(1))
      body += loss_text(losses.front());
  }
}

template <class Table>
void SliceWriter<Table>::sync() {
  write_records(pending_, 0, pending_.size());
  pending_.clear();
  write_record(0, {});
  file_.sync();
}

template <class Table>
void SliceWriter<Table>::write_records(const Table& rows, std::size_t begin, std::size_t end) {
  for_each_on_threads(
      (end - begin + kSliceRecordRows - 1) / kSliceRecordRows, threads_,
      [&](std::size_t record, int thread) {
        if (!packers_[thread]) packers_[thread] = std::make_unique<Packer>();
        const std::size_t first = begin + record * kSliceRecordRows;
        packers_[thread]->pack(rows, first, std::min(first + kSliceRecordRows, end));
      },
      [&](std::size_t /*record*/, int thread) { write_record(packers_[thread]->count, packers_[thread]->body); });
}

template <class Table>
void SliceWriter<Table>::write_record(std::size_t rows, std::string_view body) {
  RecordHeader header{static_cast<std::uint32_t>(rows), static_cast<std::uint32_t>(body.size())};
  header.checksum = checksum_ = checksum_of(header.rows, body, checksum_);
  file_.write({bytes_of(header).data(), sizeof header});
  file_.write(body);
}

template <class Table>
struct SliceReader<Table>::Record {
  void unpack(StationMask chosen, const proto::RowLayout& columns);

  std::size_t count = 0;  ///< Of all stations.
  Column<char> body;
  BlockUnpacker unpacker;
  std::vector<Loss> losses;    ///< Those that stand ahead of it.
  Column<std::int64_t> times;  ///< Of all stations.
  Table rows;
  std::shared_future<void> unpacked;  ///< Last, so that its thread ends before its data.
};

template <class Table>
SliceReader<Table>::SliceReader(const std::filesystem::path& path, StationMask stations, int threads)
    : path_(path),
      stations_(stations),
      file_(InputFile::open(path)),
      checksum_(static_cast<std::uint64_t>(kContentOf<Table>)),
      ring_(std::clamp(threads, 1, kMostThreads)) {
  const std::optional<FileHeader> header = read_file_header(*file_, path);
  if (!header || header->content != kContentOf<Table>) {
    throw FileError(path, std::string("this is not a slice file of ") + name_of(kContentOf<Table>));
  }
  try {
    columns_.emplace(header->version < 3 ? unnamed_columns(*header) : read_columns());
    Table table;
    for_each_station_column(table, [&]<class T>(std::string_view name, Column<T>& /*column*/, auto /*missing*/) {
      static_cast<void>(columns_->find(name, proto::type_name<T>()));
    });
  } catch (const proto::FormatError& error) {
    throw FileError(path, error.what());
  }
}

template <class Table>
std::string SliceReader<Table>::read_columns() {
  constexpr std::uint32_t kLongestList = 1U << 16U;
  RecordHeader header;
  read_bytes(bytes_of(header));
  std::string columns(header.bytes <= kLongestList ? header.bytes : 0, '\0');
  read_bytes(columns);
  checksum_ = checksum_of(header.rows, columns, checksum_);
  if (checksum_ != header.checksum) throw proto::FormatError("the list of columns is damaged");
  return columns;
}

template <class Table>
SliceReader<Table>::~SliceReader() = default;

template <class Table>
SourceState SliceReader<Table>::read(Table& rows) {
  while (!all_started_ && started_ < given_ + ring_.size()) start_next();
  Record& record = ring_[given_ % ring_.size()];
  try {
    record.unpacked.get();
    for (Loss& loss : std::exchange(record.losses, {})) {
      if (loss.effect == Loss::Effect::kCount) {
        counts_[loss.reason] += loss.amount;
      } else {
        lost_time_.push_back(std::move(loss));
      }
    }
    if (record.count == 0) return SourceState::kEnded;
    if (record.times.front() < latest_ns_) throw DamagedRecord(kDisorder);
  } catch (const DamagedRecord& damage) {
    throw FileError(path_, "the file is damaged after " + std::to_string(given_) + " whole records; in the next one, " +
                               damage.what());
  }
  if (rows.empty()) {
    std::swap(rows, record.rows);
  } else {
    rows.append(record.rows, 0, record.rows.size());
  }
  latest_ns_ = record.times.back();
  ++given_;
  return SourceState::kMore;
}

template <class Table>
void SliceReader<Table>::start_next() {
  Record& record = ring_[started_ % ring_.size()];
  std::exception_ptr fault;
  try {
    load(record);
  } catch (const std::runtime_error&) {
    // It must wait until the whole records before it have been given.
    fault = std::current_exception();
  }
  ++started_;
  all_started_ = fault || record.count == 0;
  record.unpacked = std::async(ring_.size() > 1 ? std::launch::async : std::launch::deferred, [this, &record, fault] {
    if (fault) std::rethrow_exception(fault);
    if (record.count > 0) record.unpack(stations_, columns_.value());
  });
}

template <class Table>
void SliceReader<Table>::load(Record& record) {
  RecordHeader header;
  do {
    read_bytes(bytes_of(header));
    if (header.rows > kSliceRecordRows || header.bytes > kMaxRecordBytes) throw DamagedRecord("the size is impossible");
    record.count = header.rows;
    record.body.resize(header.bytes);
    read_bytes(record.body);
    checksum_ = checksum_of(header.rows, record.body, checksum_);
    if (checksum_ != header.checksum) throw DamagedRecord("the checksum is wrong");
    if (header.rows == 0)
      std::ranges::move(parse_losses({record.body.data(), record.body.size()}), std::back_inserter(record.losses));
  } while (header.rows == 0 && header.bytes > 0);
  if (char more = 0; header.rows == 0 && file_->read({&more, 1}) != 0)
    throw FileError(path_, "more bytes follow the last record");
}

template <class Table>
void SliceReader<Table>::read_bytes(std::span<char> bytes) {
  if (bytes.empty() || file_->read(bytes) == bytes.size()) return;
  throw FileError(path_, "the file is cut off after " + std::to_string(started_) + " whole records");
}

template <class Table>
void SliceReader<Table>::Record::unpack(StationMask chosen, const proto::RowLayout& columns) {
  std::span<const char> left(body);
  times.resize(count);
  Column<std::uint8_t> stations(count);
  unpacker.open(BlockUnpacker::next_frame(left), count * (sizeof times[0] + sizeof stations[0]));
  unpacker.take(times.data(), first_rows(count));
  unpacker.take(stations.data(), first_rows(count));
  if (!goes_on_in_order(times, -kMaxTimeNs)) throw DamagedRecord(kDisorder);

  const Places places(stations, chosen);
  rows.resize(places.chosen_rows());
  for (std::size_t row = 0, place = 0; place < places.chosen_rows(); ++row) {
    rows.time_ns[place] = times[row];
    place += (chosen >> stations[row]) & 1U;
  }

  for_each_station_column(rows, [&]<class T>(std::string_view name, Column<T>& column, auto missing) {
    if (columns.find(name, proto::type_name<T>()) == nullptr) std::ranges::fill(column, missing);
  });
  for (std::size_t station = 0; station < kMaxStations; ++station) {
    const RowList own = places.of(station);
    if (own.empty()) continue;
    const std::span<const char> frame = BlockUnpacker::next_frame(left);
    if (((chosen >> station) & 1U) == 0) continue;
    unpacker.open(frame, own.size() * columns.row_bytes());
    for_each_station_column(rows, [&]<class T>(std::string_view name, Column<T>& column, auto /*missing*/) {
      const proto::RowLayout::Field* const field = columns.find(name, proto::type_name<T>());
      if (field == nullptr) return;
      unpacker.seek(field->offset * own.size());
      unpacker.take(column.data(), own);
    });
  }
  if (!left.empty()) throw DamagedRecord("there are bytes behind the last block");
}

template class SliceWriter<Hits>;
template class SliceWriter<Digis>;
template class SliceReader<Hits>;
template class SliceReader<Digis>;

}  // namespace fles::io
