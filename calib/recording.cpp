#include "calib/recording.hpp"

namespace fles::calib {
namespace {

struct ChunkHeader {
  TimeRange core;
  std::size_t hits, digis, events;
  std::int64_t slot_ns, first_event;
};

template <class AnyChunk, class Visit>
void for_each_chunk_column(AnyChunk& chunk, const Visit& visit) {
  Hits::for_each_column(visit, chunk.hits);
  Digis::for_each_column(visit, chunk.digis);
  visit(chunk.input_events.numbers);
}

}  // namespace

void Recording::append(const Chunk& chunk) {
  const auto& [slot_ns, first, numbers] = chunk.input_events;
  const ChunkHeader header{chunk.core, chunk.hits.size(), chunk.digis.size(), numbers.size(), slot_ns, first};
  starts_.push_back(file_.size());
  file_.append(std::as_bytes(std::span(&header, 1)));
  for_each_chunk_column(chunk, [&](const auto& column) { file_.append(std::as_bytes(std::span(column))); });
}

Chunk Recording::operator[](std::size_t number) const {
  std::uint64_t position = starts_.at(number);
  const auto read = [&](std::span<std::byte> bytes) {
    file_.read_at(std::exchange(position, position + bytes.size()), bytes);
  };
  ChunkHeader header{};
  read(std::as_writable_bytes(std::span(&header, 1)));
  Chunk chunk{.core = header.core,
              .input_events = {header.slot_ns, header.first_event, std::vector<std::uint64_t>(header.events)}};
  chunk.hits.resize(header.hits);
  chunk.digis.resize(header.digis);
  for_each_chunk_column(chunk, [&](auto& column) { read(std::as_writable_bytes(std::span(column))); });
  return chunk;
}

}  // namespace fles::calib
