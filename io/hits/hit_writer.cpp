#include "io/hits/hit_writer.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <tuple>
#include <utility>

#include "io/slices/rows.hpp"

namespace fles::io {

HitWriter::HitWriter(const std::filesystem::path& path) : TableWriter(path, "") { name_columns(); }

void HitWriter::write_without_times(const InputEvents& events) {
  events_ = &events;
  name_columns();
}

void HitWriter::write_sensors() {
  sensors_ = true;
  name_columns();
}

void HitWriter::write_frame(std::string_view frame) {
  frame_ = frame;
  name_columns();
}

void HitWriter::name_columns() {
  set_header(std::string("hit_id,station,x,y,z,") + (events_ == nullptr ? "t,dx,dy,dxy,dt" : "event,dx,dy,dxy") +
             ",front,back,unit,deposit" + (sensors_ ? ",sensor" : "") + (frame_.empty() ? "" : ",frame"));
}

void HitWriter::add_cells(TableRows& rows, const Hit& hit) const {
  rows.add(hit.id, hit.station, hit.x, hit.y, hit.z);
  if (events_ == nullptr) {
    rows.add(hit.time, hit.dx, hit.dy, hit.dxy, hit.dt, hit.front, hit.back);
  } else {
    Hit unmarked = hit;
    InputEvents::toggle_cluster_mark(unmarked, events_->index_at(hit.time.ns));
    rows.add(events_->number_at(hit.time.ns), hit.dx, hit.dy, hit.dxy, unmarked.front, unmarked.back);
  }
  rows.add_text("cm");
  rows.add(hit.deposit);
  if (sensors_) rows.add(hit.sensor);
  if (!frame_.empty()) rows.add_text(frame_);
}

void HitWriter::append(const Hit& hit) {
  add_cells(*this, hit);
  end_row();
}

void HitWriter::append(const Hits& hits, std::size_t begin, std::size_t end) {
  add_rows(end - begin, [&](TableRows& rows, std::size_t row) {
    add_cells(rows, hits[begin + row]);
    rows.end_row();
  });
}

void MergingHitWriter::append(const Hits& hits, std::int64_t complete_until_ns) {
  const auto key = [](const Hit& hit) { return std::tuple(hit.time.ns, hit.time.fraction, hit.id); };
  const auto pass_on = [&](const Hit& hit) {
    if (hit.time.ns < complete_until_ns) return HitWriter::append(hit);
    held_.push_back(hit);
  };
  const std::vector<Hit> earlier = std::exchange(held_, {});
  auto next = earlier.begin();
  std::size_t row = 0;
  for (; row < hits.size() && next != earlier.end(); ++row) {
    const Hit hit = hits[row];
    for (; next != earlier.end() && key(*next) <= key(hit); ++next) {
      if (key(*next) != key(hit)) pass_on(*next);
    }
    pass_on(hit);
  }
  for (; next != earlier.end(); ++next) pass_on(*next);
  const std::size_t complete = std::max(row, first_row_from(hits, complete_until_ns));
  HitWriter::append(hits, row, complete);
  for (row = complete; row < hits.size(); ++row) held_.push_back(hits[row]);
}

void MergingHitWriter::sync() {
  append({}, std::numeric_limits<std::int64_t>::max());
  HitWriter::sync();
}

void write_hits(const std::filesystem::path& path, const Hits& hits) {
  HitWriter writer(path);
  if (std::ranges::any_of(hits.sensor, [](std::int32_t sensor) { return sensor != kNoSensor; })) writer.write_sensors();
  writer.append(hits, 0, hits.size());
  writer.sync();
  writer.publish();
}

}  // namespace fles::io
