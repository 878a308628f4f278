#pragma once

#include <functional>
#include <optional>
#include <string>

#include "reco/pipeline.hpp"
#include "services/replay/recorded_job.hpp"
#include "services/runtime/slice_reader.hpp"

namespace fles::farm {

/// Gives the raw data of chosen spans of time. It cuts the input as `fles reco` does, and those slices again at the
/// ends of a span. So a span may have more data than fit the memory.
class SpanReader {
 public:
  /// A piece has at most about so many `rows`.
  SpanReader(const RecordedJob& job, const Pipeline& pipeline, std::uint64_t rows);

  /// Shows the pieces of `span` in order, each with the time since which it answers. Spans are whole windows, in order
  /// of time. Returns false if the input ends before the span does.
  bool read(TimeRange span, const std::function<void(std::int64_t, SliceInput)>& take);

  /// Why the input has ended early, if it has.
  [[nodiscard]] std::string fault() const { return stream_.fault(); }

 private:
  [[nodiscard]] SliceInput piece_of(const SliceInput& slice, TimeRange time) const;

  WindowGrid grid_;
  bool has_digis_;
  io::Stream stream_;
  SliceReader reader_;
  std::optional<SliceInput> slice_;
};

}  // namespace fles::farm
