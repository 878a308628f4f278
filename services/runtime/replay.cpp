#include "services/runtime/replay.hpp"

#include <tbb/concurrent_queue.h>

#include <atomic>
#include <future>

#include "services/runtime/slice_reader.hpp"

namespace fles::farm {
namespace {

struct Submitted {
  std::future<SliceOutput> output;  ///< Not valid at the end.
  InputEvents input_events;
};

}  // namespace

void replay(io::Stream& stream, const InputForm& form, std::optional<std::int64_t> slice_ns, Pipeline& pipeline,
            const std::function<void(const SliceOutput&)>& take) {
  // Two keep the pipeline busy while one is written. Short ones, of a length that the user has fixed, need more.
  const int most_slices = slice_ns ? 2 + pipeline.threads() : 3;
  const WindowGrid& grid = pipeline.windows();
  SliceReader reader(stream, {.grid = grid, .slice_ns = slice_ns, .digi_halo_ns = form.digi_halo_ns.value_or(0)},
                     slice_rows(pipeline.preferred_hits(), form.bytes_per_row()));
  tbb::concurrent_bounded_queue<Submitted> submitted;
  submitted.set_capacity(most_slices - 1);
  std::atomic<bool> has_failed = false;
  std::future<void> taking = std::async(std::launch::async, [&] {
    std::exception_ptr error;
    Submitted slice;
    for (submitted.pop(slice); slice.output.valid(); submitted.pop(slice)) {
      try {
        if (error) continue;
        SliceOutput output = slice.output.get();
        output.input_events = std::move(slice.input_events);
        take(output);
      } catch (...) {
        error = std::current_exception();
        has_failed = true;
      }
    }
    if (error) std::rethrow_exception(error);
  });

  std::exception_ptr error;
  try {
    for (std::optional<SliceInput> slice; !has_failed && (slice = reader.next());) {
      InputEvents events = stream.input_events(grid.with_halo(slice->core));
      submitted.push({pipeline.submit(std::move(*slice)), std::move(events)});
    }
  } catch (...) {
    error = std::current_exception();
  }
  submitted.push({});
  taking.get();
  if (error) std::rethrow_exception(error);
}

}  // namespace fles::farm
