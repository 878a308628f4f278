#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "io/text/table_writer.hpp"
#include "reco/data/hits.hpp"
#include "reco/data/input_events.hpp"

namespace fles::io {

/// Writes hits so that HitReader reads back the very same values, whatever units the setup declares.
class HitWriter : private TableWriter {
 public:
  explicit HitWriter(const std::filesystem::path& path);

  /// Call it before the first hit, if the hits got their times from `events`. Those are then written in their place.
  void write_without_times(const InputEvents& events);
  /// The same if any may name its sensor.
  void write_sensors();
  /// The same if the setup has an alignment. `frame` is kDesignFrame or kAlignedFrame.
  void write_frame(std::string_view frame);

  void append(const Hit& hit);
  /// The rows [begin, end).
  void append(const Hits& hits, std::size_t begin, std::size_t end);
  using TableWriter::publish;
  using TableWriter::set_threads;
  using TableWriter::sync;

 private:
  void name_columns();
  void add_cells(TableRows& rows, const Hit& hit) const;

  const InputEvents* events_ = nullptr;
  bool sensors_ = false;
  std::string_view frame_;
};

/// Writes the union of overlapping lists of hits, in order of time and id.
class MergingHitWriter : private HitWriter {
 public:
  using HitWriter::HitWriter;
  using HitWriter::set_threads;
  using HitWriter::write_frame;
  using HitWriter::write_sensors;
  using HitWriter::write_without_times;

  /// `hits` are in order of time and id. No later call may bring a hit before `complete_until_ns`.
  void append(const Hits& hits, std::int64_t complete_until_ns);
  /// Ends the file.
  void sync();
  using HitWriter::publish;

 private:
  std::vector<Hit> held_;  ///< Hits that a later call may bring again, or bring others ahead of.
};

/// Writes a whole hit file.
void write_hits(const std::filesystem::path& path, const Hits& hits);

}  // namespace fles::io
