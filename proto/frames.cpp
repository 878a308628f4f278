#include "proto/frames.hpp"

#include <cstdint>
#include <type_traits>

namespace fles::proto {
namespace {

static_assert(sizeof(Track) == 272 && sizeof(FlaggedWindow) == 8 && std::is_trivially_copyable_v<Track>,
              "a change of these records takes new versions of kWire and kResultFile");

enum ResultFrame : std::size_t { kTrackFrame, kHitIdFrame, kFlaggedWindowFrame, kFirstFlaggedHitFrame };

struct HitLayout {
  std::vector<std::size_t> widths;
  std::size_t row_width = 0;
  std::size_t time_column = 0;
};

const HitLayout& hit_layout() {
  static const HitLayout layout = [] {
    HitLayout result;
    const Hits hits;
    Hits::for_each_column(
        [&]<class T>(const Column<T>& column) {
          if (static_cast<const void*>(&column) == &hits.time_ns) result.time_column = result.widths.size();
          result.widths.push_back(sizeof(T));
          result.row_width += sizeof(T);
        },
        hits);
    return result;
  }();
  return layout;
}

template <class T>
std::size_t count_of(Bytes frame) {
  if (frame.size() % sizeof(T) != 0) throw FormatError("a frame ends inside a record");
  return frame.size() / sizeof(T);
}

template <class T>
void copy(Bytes frame, Column<T>& column) {
  // Growing an empty column neither copies the old values nor doubles the capacity.
  column.clear();
  column.resize(count_of<T>(frame));
  if (!frame.empty()) std::memcpy(column.data(), frame.data(), frame.size());
}

}  // namespace

std::size_t bytes_per_hit() { return hit_layout().row_width; }

Frames hit_frames(const Hits& hits, std::size_t begin, std::size_t end) {
  Frames frames;
  Hits::for_each_column(
      [&](const auto& column) { frames.push_back(bytes_of(std::span(column.data() + begin, end - begin))); }, hits);
  return frames;
}

std::size_t count_hits(std::span<const Bytes> frames) {
  const std::vector<std::size_t>& widths = hit_layout().widths;
  if (frames.size() != widths.size()) throw FormatError("hits come with the wrong number of columns");
  const std::size_t rows = frames[0].size() / widths[0];
  for (std::size_t column = 0; column < frames.size(); ++column) {
    if (frames[column].size() != rows * widths[column]) throw FormatError("columns of hits differ in length");
  }
  return rows;
}

Bytes time_frame(std::span<const Bytes> frames) { return frames[hit_layout().time_column]; }

void read_hits(std::span<const Bytes> frames, Hits& hits) {
  if (count_hits(frames) == 0) return hits.clear();
  std::size_t next = 0;
  Hits::for_each_column([&](auto& column) { copy(frames[next++], column); }, hits);
}

Frames result_frames(const Tracks& tracks, const Hits& flagged_hits) {
  Frames frames = hit_frames(flagged_hits);
  frames.insert(frames.begin(), {bytes_of(tracks.tracks), bytes_of(tracks.hit_ids), bytes_of(tracks.flagged)});
  return frames;
}

ResultCounts count_result(std::span<const Bytes> frames) {
  if (frames.size() != kFirstFlaggedHitFrame + hit_layout().widths.size()) {
    throw FormatError("a result comes with the wrong number of frames");
  }
  const ResultCounts counts{count_of<Track>(frames[kTrackFrame]), count_of<FlaggedWindow>(frames[kFlaggedWindowFrame])};
  const std::size_t hit_ids = count_of<std::uint64_t>(frames[kHitIdFrame]);
  for (std::size_t index = 0; index < counts.tracks; ++index) {
    const auto track = load<Track>(frames[kTrackFrame], index);
    if (track.first_hit > hit_ids || track.hit_count > hit_ids - track.first_hit) {
      throw FormatError("a track's hits lie outside its result");
    }
  }
  if (count_hits(frames.subspan(kFirstFlaggedHitFrame)) > 0 && counts.windows_flagged == 0) {
    throw FormatError("a result has raw hits but no flagged window");
  }
  return counts;
}

void read_result(std::span<const Bytes> frames, Tracks& tracks, Hits& flagged_hits) {
  static_cast<void>(count_result(frames));
  copy(frames[kTrackFrame], tracks.tracks);
  copy(frames[kHitIdFrame], tracks.hit_ids);
  copy(frames[kFlaggedWindowFrame], tracks.flagged);
  read_hits(frames.subspan(kFirstFlaggedHitFrame), flagged_hits);
}

}  // namespace fles::proto
