#include "io/slices/slice_file.hpp"

#include <array>

#include "cli/inspect/formats.hpp"

namespace fles::inspect {
namespace {

template <class Table>
void describe_rows(const File& file, Description& description) {
  io::SliceReader<Table> reader(file.path);
  std::uint64_t count = 0;
  Extent<std::int64_t> times;
  std::array<std::uint64_t, kMaxStations> by_station{};
  Table rows;
  read_whole_part(description, [&] {
    rows.clear();
    if (reader.read(rows) == io::SourceState::kEnded) return false;
    if (rows.empty()) return true;
    count += rows.size();
    times.take(rows.time_ns.front());
    times.take(rows.time_ns.back());
    for (std::size_t row = 0; row < rows.size(); ++row) ++by_station[io::station_of(rows, row) % kMaxStations];
    return true;
  });
  description.add(io::name_of(io::kContentOf<Table>), count);
  times.add_to(description, "time (ns)");
  for (std::size_t station = 0; station < kMaxStations; ++station) {
    if (by_station[station] > 0) description.add("station " + std::to_string(station), by_station[station]);
  }
  description.add("version", io::slice_version(file.path));
}

}  // namespace

void describe_slice_file(const File& file, Description& description) {
  const std::optional<io::Content> content = io::slice_content(file.path);
  if (!content) return;
  description.set_kind(std::string("slice file of ") + io::name_of(*content));
  *content == io::Content::kDigis ? describe_rows<Digis>(file, description) : describe_rows<Hits>(file, description);
}

}  // namespace fles::inspect
