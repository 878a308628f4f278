#pragma once

#include <cstdint>

#include "reco/data/variables.hpp"
#include "reco/exec/tables.hpp"
#include "reco/math/functions.hpp"

namespace fles {

/// A TreeModel::Node, with its feature looked up.
struct TreeNode {
  std::int16_t daughter;  ///< Whose variable it tests, or kNone for the candidate's own.
  Variable variable;      ///< kVariables for a leaf.
  std::uint8_t unused;
  float value;
  int below, above, missing;
};

/// A TreeModel in an executor's memory.
struct Trees {
  Table<TreeNode> nodes;
  Table<int> roots;
  float base;
  bool is_logistic;

  /// `of_daughter(daughter, variable)` gives a value. It sums in single precision and in order, as XGBoost does.
  template <class OfDaughter>
  [[nodiscard]] FLES_INLINE float score(const Values& own, const OfDaughter& of_daughter) const {
    float sum = base;
    for (int row : roots) {
      while (nodes[row].variable != kVariables) {
        const TreeNode& node = nodes[row];
        const float value = node.daughter == kNone ? own[node.variable] : of_daughter(node.daughter, node.variable);
        row = value >= node.value ? node.above : node.missing;
        if (value < node.value) row = node.below;
      }
      sum += nodes[row].value;
    }
    return is_logistic ? static_cast<float>(1 / (1 + exponential(-sum))) : sum;
  }
};

}  // namespace fles
