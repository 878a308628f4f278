#include "proto/frames.hpp"

#include <vector>

namespace fles::proto {
namespace {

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

}  // namespace

std::size_t bytes_per_hit() { return hit_layout().row_width; }

std::size_t hit_columns() { return hit_layout().widths.size(); }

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
  Hits::for_each_column([&](auto& column) { read_array(frames[next++], column); }, hits);
}

}  // namespace fles::proto
