#pragma once

#include <zstd.h>

#include <map>
#include <tuple>

#include "io/flesnet/archive_reader.hpp"
#include "io/flesnet/digi_reader.hpp"
#include "io/flesnet/digi_writer.hpp"
#include "tests/io/fixtures.hpp"

// Archives for the tests. Those of every version are spelt out here field by field, without the writer.
namespace fles::io::flesnet::test {

using namespace io::test;  // NOLINT(google-build-using-namespace)
using Counts = std::map<std::string, std::uint64_t>;

inline const std::filesystem::path kMcbm = FLES_SOURCE_DIR "/config/mcbm-2021.toml";
/// Files that flesnet wrote. They are not part of the project.
inline const std::filesystem::path kPublic = FLES_SOURCE_DIR "/../shared/public/flesnet";

inline constexpr std::uint64_t kSpacingNs = 4 * kEpochNs;
inline constexpr std::uint64_t kDurationNs = 4 * kSpacingNs;
/// The timeslice of this index starts on the border of a cycle.
inline constexpr std::uint64_t kBorderIndex = 1'000'000 * (kCycleNs / kDurationNs);

template <class... Values>
std::string raw(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
  return bytes;
}
inline std::string sized(const std::string& bytes) { return raw(std::uint64_t{bytes.size()}) + bytes; }

struct Slice {
  MicrosliceDescriptor descriptor;
  std::string payload;
};
using Block = std::vector<Slice>;

struct Record {
  std::uint64_t index = 0;
  std::vector<Block> blocks{};
  std::uint32_t flags = 0;
  std::uint64_t duration_ns = kDurationNs;
  std::uint64_t start_ns = index * duration_ns;
};

inline Slice sts_slice(std::uint16_t eq_id, std::uint64_t idx, const std::string& payload) {
  const auto size = static_cast<std::uint32_t>(payload.size());
  return {{0xDD, 1, eq_id, 1, kStsSystem, kStsFormat, idx, crc32c(payload), size, 0}, payload};
}

/// It has one hit, 100 ns after its start, on an e-link that all of mCBM's eq_ids use.
inline Slice one_hit(std::uint16_t eq_id, std::uint64_t idx) {
  const auto epoch = static_cast<std::uint32_t>(idx / kEpochNs % kCycleEpochs);
  return sts_slice(eq_id, idx, raw(Word::of(Word::kEpoch), Word::of(Word::kTsMsb, epoch), Word::hit(17, 5, 9, 32)));
}

/// Two components, each with four microslices in the core, one behind it, and `before` before it.
inline Record record(std::uint64_t index, int before = 1) {
  Record made{index};
  for (const std::uint16_t eq_id : {0x1002, 0x1003}) {
    Block& block = made.blocks.emplace_back();
    for (int m = -before; m <= 4; ++m) block.push_back(one_hit(eq_id, index * kDurationNs + m * kSpacingNs));
  }
  return made;
}

/// mCBM's, with only the links of record().
inline Mapping mapping_of_records() {
  Mapping mapping = read_mapping(kMcbm);
  std::erase_if(mapping.equipment, [](const auto& link) { return link.first != 0x1002 && link.first != 0x1003; });
  return mapping;
}

struct Versions {
  std::uint32_t archive = 2, timeslice = 2, component = 1;
  std::uint16_t boost = 18;
  bool zstd = false;
};

class Speller {
 public:
  explicit Speller(Versions versions = {}) : versions_(versions) {}

  std::string tsa(const std::vector<Record>& records) {
    std::string body;
    for (const Record& each : records) ends_.push_back((body += timeslice(each)).size());
    return archive(0, body);
  }

  std::string msa(const Block& slices) {
    std::string body;
    for (const auto& [descriptor, payload] : slices) {
      body += tag("microslice", 0) + tag("its descriptor", 0) + raw(descriptor) + sized(payload);
    }
    return archive(1, body);
  }

  std::string message(const Record& one) { return header() + timeslice(one); }

  /// Where the archive's descriptor and each timeslice end.
  [[nodiscard]] const std::vector<std::size_t>& ends() const { return ends_; }

  /// Its first offset is not 0, and its payloads have gaps between them.
  static std::string block_of(const Block& block) {
    std::string descriptors;
    std::string payloads;
    for (auto [descriptor, payload] : block) {
      descriptor.offset += 1000 + payloads.size();
      descriptors += raw(descriptor);
      payloads += payload + "gap";
    }
    return descriptors + payloads;
  }

 private:
  std::string tag(const std::string& type, std::uint32_t version) {
    return std::exchange(tagged_[type], true) ? "" : raw(std::uint8_t{0}, version);
  }

  [[nodiscard]] std::string header() const {
    return sized("serialization::archive") + raw(versions_.boost) + "\4\10\4\10" + raw(1);
  }

  std::string archive(int kind, std::string body) {
    std::string head = header() + tag("archive", versions_.archive);
    if (versions_.archive >= 1) head += raw(kind);
    if (versions_.archive >= 2) head += raw(versions_.zstd ? 1 : 0);
    head += raw(std::int64_t{1'700'000'000}) + sized("host") + sized("user");
    for (std::size_t& end : ends_) end += head.size();
    if (!versions_.zstd) return head + body;
    std::string packed(ZSTD_compressBound(body.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), body.data(), body.size(), 1));
    return head + packed;
  }

  std::string timeslice(const Record& one) {
    const std::uint64_t count = one.blocks.size();
    std::string bytes = tag("timeslice", 0) + tag("its descriptor", versions_.timeslice);
    if (versions_.timeslice >= 1) bytes += raw(one.index);
    if (versions_.timeslice >= 2) bytes += raw(one.start_ns, one.duration_ns, one.flags);
    bytes += raw(~std::uint64_t{0}, versions_.timeslice >= 2 ? 0 : 4, static_cast<std::uint32_t>(count));
    bytes += tag("blocks", 0) + raw(count, 0);
    for (const Block& block : one.blocks) bytes += sized(block_of(block));
    bytes += tag("components", 0) + raw(count, versions_.component);
    for (const Block& block : one.blocks) {
      bytes += tag("component", versions_.component);
      bytes += raw(one.index, std::uint64_t{77}, block_of(block).size(), block.size());
      if (versions_.component >= 1) bytes += raw(0);
    }
    return bytes;
  }

  Versions versions_;
  std::map<std::string, bool> tagged_;
  std::vector<std::size_t> ends_{0};
};

/// All that a reader gives.
struct Reading {
  ArchiveInfo info{};
  std::vector<std::uint64_t> indices{};
  std::uint64_t microslices = 0;
  std::uint64_t dropped = 0;
  std::string payloads{};
  std::string error{};
};

inline Reading read_archive(const std::string& bytes) {
  Reading reading;
  try {
    ArchiveReader reader(open_memory(bytes), "x");
    while (const Timeslice* timeslice = reader.next()) {
      reading.indices.push_back(timeslice->index);
      reading.dropped += timeslice->components_dropped;
      for (const Component& component : timeslice->components) {
        reading.microslices += component.microslices.size();
        for (const Microslice& microslice : component.microslices) reading.payloads += microslice.payload;
      }
    }
    reading.info = reader.info();
  } catch (const FileError& error) {
    reading.error = error.what();
  }
  return reading;
}

/// The timeslices of an archive in the current form.
inline std::vector<Record> records_of(const std::string& bytes) {
  std::vector<Record> records;
  ArchiveReader reader(open_memory(bytes), "x");
  while (const Timeslice* timeslice = reader.next()) {
    Record& record = records.emplace_back(Record{timeslice->index, {}, 0, timeslice->duration, timeslice->start_time});
    for (const Component& component : timeslice->components) {
      Block& block = record.blocks.emplace_back();
      for (const Microslice& microslice : component.microslices)
        block.emplace_back(microslice.descriptor, std::string(microslice.payload)).descriptor.offset = 0;
    }
  }
  return records;
}

/// All that a source gives.
struct Stream {
  Digis digis{};
  Counts losses{};
  std::string error{};
};

/// Throws std::logic_error where the source breaks its contract.
inline Stream drain(DigiSource& source) {
  Stream stream;
  try {
    for (auto state = DigiSource::State::kMore; state != DigiSource::State::kEnded;) {
      const std::int64_t complete_ns = source.complete_until_ns();
      const std::size_t before = stream.digis.size();
      state = source.read(stream.digis);
      if (source.complete_until_ns() < complete_ns) throw std::logic_error("the complete time went back");
      if (stream.digis.size() > before &&
          (state != DigiSource::State::kMore || stream.digis.time_ns[before] < complete_ns)) {
        throw std::logic_error("a digi came late");
      }
    }
  } catch (const FileError& error) {
    stream.error = error.what();
  }
  if (stream.digis != sorted_by_time(stream.digis)) throw std::logic_error("the digis are out of order");
  for (const auto& [name, count] : source.losses()) stream.losses[name] = count;
  return stream;
}

inline std::vector<std::uint32_t> some_addresses(std::uint32_t count) {
  std::vector<std::uint32_t> addresses;
  while (addresses.size() < count) addresses.push_back(0x10000002 | (count - addresses.size()) << 10);
  return addresses;
}

/// In order, with digis at the same time and with pauses of many timeslices.
inline Digis random_digis(std::size_t count, unsigned seed, std::int64_t ns,
                          const std::vector<std::uint32_t>& addresses) {
  std::mt19937 random(seed);
  Digis digis;
  while (digis.size() < count) {
    digis.push_back({ns, addresses[random() % addresses.size()], static_cast<std::uint32_t>(random() % 2048),
                     static_cast<std::uint16_t>(1 + random() % 31)});
    ns += random() % 2 * (random() % 300) + (random() % 500 == 0 ? random() % 1'000'000 : 0);
  }
  return sorted_by_time(digis);
}

}  // namespace fles::io::flesnet::test
