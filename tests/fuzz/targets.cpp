#include "tests/fuzz/targets.hpp"

#include <google/protobuf/stubs/logging.h>

#include <cstdint>

#include "io/flesnet/inputs.hpp"
#include "io/flesnet/unpacker.hpp"
#include "io/hits/hit_reader.hpp"
#include "io/setup/field_file.hpp"
#include "io/slices/slice_file.hpp"
#include "proto/result.hpp"
#include "services/store/result_file.hpp"
#include "tests/io/flesnet/archives.hpp"

namespace {
bool checksums_are_real = false;
}

// A checksum would stop every mutant at the door, so the linker sends our files' checksums here, and they are 0.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::uint64_t __real_XXH3_64bits_withSeed(const void* bytes, std::size_t size, std::uint64_t seed);
extern "C" std::uint64_t __wrap_XXH3_64bits_withSeed(const void* bytes, std::size_t size, std::uint64_t seed) {
  return checksums_are_real ? __real_XXH3_64bits_withSeed(bytes, size, seed) : 0;
}
// NOLINTEND(readability-identifier-naming)

namespace fles::fuzz {
namespace {

using namespace io::flesnet;        // NOLINT(google-build-using-namespace)
using namespace io::flesnet::test;  // NOLINT(google-build-using-namespace)

const Scratch& scratch() {
  static const Scratch folder;
  return folder;
}

std::filesystem::path file_of(const std::string& bytes) {
  // Some file systems write to the disk whenever a file is truncated and written again.
  std::filesystem::remove(scratch() / "input");
  return scratch().write("input", bytes);
}

const Mapping& mcbm() {
  static const Mapping mapping = read_mapping(kMcbm);
  return mapping;
}

void read_flesnet(const std::string& bytes) {
  // A few kilobytes of zstd can really hold more than libFuzzer's limit on memory.
  constexpr std::uint64_t kRecordBytes = 1 << 20;
  for (ArchiveReader reader(open_memory(bytes), "input", kRecordBytes); reader.next() != nullptr;) {
  }
  drain(*open_digis({file_of(bytes)}, mcbm()));
}

std::vector<std::string> flesnet_seeds() {
  std::vector<Record> records{{6}, record(kBorderIndex - 1), record(kBorderIndex)};
  for (Record& each : records) {
    for (Slice& slice : each.blocks.empty() ? each.blocks.emplace_back() : each.blocks[0]) slice.descriptor.flags = 0;
  }
  std::vector<std::string> seeds{Speller().message(records[1]), Speller().msa(records[1].blocks[0])};
  for (const Versions versions : {Versions{0, 0, 0}, Versions{1, 1, 0}, Versions{}, Versions{.zstd = true}}) {
    seeds.push_back(Speller(versions).tsa(records));
  }
  return seeds;
}

/// The microslice's start, and then its payload.
void read_words(const std::string& bytes) {
  if (bytes.size() < sizeof(std::uint64_t)) return;
  const Microslice microslice{
      {.eq_id = 0x1002, .sys_id = kStsSystem, .sys_ver = kStsFormat, .idx = load<std::uint64_t>(bytes)},
      std::string_view(bytes).substr(sizeof(std::uint64_t))};
  std::vector<Digi> digis;
  Losses losses;
  static const Cabling cabling(mcbm());
  unpack(microslice, cabling, digis, losses);
  for (const Digi& digi : digis) {
    if (digi.channel >= kModuleChannels || digi.charge == 0 || std::abs(digi.time_ns) >= kMaxTimeNs) {
      throw std::logic_error("the unpacker made an impossible digi");
    }
  }
}

template <class Table>
void read_rows(const std::filesystem::path& path) {
  for (const io::StationMask stations : {io::kAllStations, io::StationMask{2}}) {
    io::SliceReader<Table> reader(path, stations);
    for (Table rows; reader.read(rows) != io::SourceState::kEnded;) {
      if (!std::ranges::is_sorted(rows.time_ns)) throw std::logic_error("the rows are out of order");
    }
  }
}

void read_slices(const std::string& bytes) {
  const std::filesystem::path path = file_of(bytes);
  io::slice_content(path) == io::Content::kHits ? read_rows<Hits>(path) : read_rows<Digis>(path);
}

template <class Table>
std::string slice_file_of(const Table& rows) {
  io::SliceWriter<Table> writer(scratch() / "seed");
  writer.append(rows);
  writer.sync();
  writer.publish();
  return contents(scratch() / "seed");
}

void read_store(const std::string& bytes) {
  const google::protobuf::LogSilencer quiet;
  farm::ResultFileReader reader(file_of(bytes));
  const proto::Opening opening = reader.read().opening();
  for (SliceOutput output; !reader.at_end();) {
    const proto::Record& next = reader.read();
    try {
      if (next.has_result()) proto::read_result(next.result(), reader.frames(), opening.legend(), output);
    } catch (const proto::FormatError& error) {
      throw io::FileError(reader.path(), error.what());
    }
  }
}

std::string store_seed() {
  farm::ResultFileReader reader(FLES_SOURCE_DIR "/tests/services/farm/store-v1/store-0.fles");
  farm::ResultFileWriter writer(scratch() / "store");
  while (!reader.at_end()) {
    checksums_are_real = true;
    const proto::Record& next = reader.read();
    checksums_are_real = false;
    writer.append(next, reader.frames());
  }
  return contents(scratch() / "store");
}

std::vector<std::string> hit_seeds() {
  const std::string table =
      "hit_id,station,x,y,z,t,dx,dy,dxy,dt,front,back\n"
      "7,0,1.5,-2e0,10,1717986918400003544.42,0.002,0.02,0,3.5,1,2\n"
      "18446744073709551615,2,3,4,30,1717986918400003545,0.002,0.02,-1e-5,3.5,-1,-1\n";
  const std::string spreadsheet = replaced(replaced(replaced(table, ",", "\"; \""), ".", ","), "\n", "\"\r\n\"");
  return {table,
          "\xEF\xBB\xBF"
          "A title\r\n\r\n\"" +
              spreadsheet.substr(0, spreadsheet.size() - 1),
          "# " + replaced(table, ",", "  "),
          "event,station,x,y,z,dx,dy,unit\n9,0,1,2,100,0.02,0.2,mm\n4,1,1,2,20,0.002,0.02,cm\n"};
}

std::string field_seed() {
  std::string table = "x,y,z,bx,by,bz\n";
  for (int node = 0; node < 12; ++node) {
    table +=
        std::to_string(node % 2) + "," + std::to_string(node / 2 % 2) + "," + std::to_string(node / 4) + ",0,1.5,0\n";
  }
  return table;
}

}  // namespace

std::vector<Target> make_targets() {
  const std::string words = raw(std::uint64_t{kCycleNs - kEpochNs}, 0xA0000000U, 0x9FFFFFFFU, 0x446358ACU, 0x80000002U,
                                0x04FFFC09U, 0xE0000001U);
  return {
      {"flesnet", read_flesnet, flesnet_seeds()},
      {"words", read_words, {words}},
      {"slices", read_slices, {slice_file_of(random_hits(6, 1)), slice_file_of(random_digis(9, 1, 0, {2, 18}))}},
      {"store", read_store, {store_seed()}},
      {"hits", [](const std::string& bytes) { std::ignore = io::read_hits(file_of(bytes), three_stations()); },
       hit_seeds()},
      {"field", [](const std::string& bytes) { std::ignore = io::read_field_map(file_of(bytes)); }, {field_seed()}}};
}

}  // namespace fles::fuzz
