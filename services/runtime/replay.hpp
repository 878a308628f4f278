#pragma once

#include <functional>
#include <optional>
#include <string>

#include "reco/pipeline.hpp"
#include "services/runtime/conditions.hpp"
#include "services/runtime/input.hpp"

namespace fles::farm {

/// Takes a whole stream through a pipeline. Reading, computing and `take` overlap: that gets the slices in order, on a
/// thread of its own, with the input of those that have no digis. Throws the first error of any of the three. But
/// if there is a `set_aside`, that gets a slice whose analysis has failed, with the cause. A form with conditions needs
/// the `conditioned` whose present one `pipeline` is.
void replay(io::Stream& stream, const InputForm& form, std::optional<std::int64_t> slice_ns, Pipeline& pipeline,
            const std::function<void(const SliceInput&, const SliceOutput&)>& take,
            const std::function<void(const SliceInput&, const std::string&)>& set_aside = {},
            ConditionedPipeline* conditioned = nullptr);

}  // namespace fles::farm
