#include "services/runtime/replay.hpp"

#include <tbb/concurrent_queue.h>

#include <atomic>
#include <future>

#include "reco/analysis.hpp"
#include "services/runtime/slice_reader.hpp"

namespace fles::farm {

void replay(io::Stream& stream, const InputForm& form, std::optional<std::int64_t> slice_ns, Pipeline& pipeline,
            const std::function<void(const SliceInput&, const SliceOutput&)>& take,
            const std::function<void(const SliceInput&, const std::string&)>& set_aside,
            ConditionedPipeline* conditioned) {
  // Two keep the pipeline busy while one is written. Short ones, of a length that the user has fixed, need more.
  const int most_slices = slice_ns ? 2 + pipeline.threads() : 3;
  const WindowGrid grid = form.widened(pipeline.windows());
  SliceReader reader(stream,
                     {.grid = grid,
                      .slice_ns = slice_ns,
                      .digi_halo_ns = form.digi_halo_ns.value_or(0),
                      .borders_ns = io::borders_of(form.conditions)},
                     slice_rows(pipeline.preferred_hits(), form.bytes_per_row()));
  // One that is not valid ends them.
  using Submitted = std::pair<SliceInput, std::future<SliceOutput>>;
  tbb::concurrent_bounded_queue<Submitted> submitted;
  submitted.set_capacity(most_slices - 1);
  std::atomic<bool> has_failed = false;
  const auto hand_over = [&](const SliceInput& input, std::future<SliceOutput>& output) {
    try {
      take(input, output.get());
    } catch (const AnalysisError& error) {
      if (!set_aside) throw;
      set_aside(input, error.what());
    }
  };
  std::future<void> taking = std::async(std::launch::async, [&] {
    std::exception_ptr error;
    Submitted slice;
    for (submitted.pop(slice); slice.second.valid(); submitted.pop(slice)) {
      try {
        if (!error) hand_over(std::exchange(slice.first, {}), slice.second);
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
      slice->input_events = stream.input_events(grid.with_halo(slice->core));
      SliceInput kept = form.digi_halo_ns && !set_aside ? SliceInput() : *slice;
      const io::Conditions* const conditions = io::conditions_at(form.conditions, slice->core.begin_ns);
      submitted.push({std::move(kept), conditioned == nullptr ? pipeline.submit(std::move(*slice))
                                                              : conditioned->submit(conditions, std::move(*slice))});
    }
  } catch (...) {
    error = std::current_exception();
  }
  submitted.push(Submitted());
  taking.get();
  if (error) std::rethrow_exception(error);
}

}  // namespace fles::farm
