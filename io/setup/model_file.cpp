#include "io/setup/model_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/files/input_file.hpp"
#include "io/text/numbers.hpp"
#include "reco/math/functions.hpp"

namespace fles::io {
namespace {

/// XGBoost reads its numbers straight to single precision, which a detour over double could round otherwise.
using ModelJson = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t, std::uint64_t, float>;

constexpr std::size_t kMostModelBytes = std::size_t{64} << 20;
constexpr std::array kTreeKeys{"left_children", "right_children", "split_indices", "split_conditions", "default_left"};

class ModelReader {
 public:
  ModelReader(std::string_view text, const std::filesystem::path& origin) : origin_(origin) {
    constexpr int kDeepest = 16;
    if (text.starts_with("{L") || text.starts_with("binf"))
      fail("this is a binary model; save it under a name that ends in .json");
    document_ = ModelJson::parse(text, [&](int depth, ModelJson::parse_event_t /*event*/, ModelJson& /*value*/) {
      if (depth > kDeepest) fail("it is nested too deeply for a model");
      return true;
    });
    if (!document_.contains("learner"))
      fail("this is not a model from XGBoost's save_model(); a dump lacks the base score");
  }

  ModelFile read() {
    const std::string booster = take("/gradient_booster/name");
    if (booster != "gbtree") fail("its booster is " + booster + ", and only gbtree is known");
    for (const char* const key : {"/learner_model_param/num_class", "/learner_model_param/num_target"}) {
      if (has(key) && number_in(key) > 1) fail("it gives several scores; train it on two classes");
    }
    if (has("/feature_names")) take("/feature_names").get_to(model_.features);
    if (model_.features.empty()) fail("it has no feature names; train it on a DataFrame, or give them to the DMatrix");
    read_objective();

    const ModelJson& trees = at("/gradient_booster/model/trees");
    ModelJson& kept = compact_[pointer("/gradient_booster/model/trees")] = ModelJson::array();
    for (std::size_t number = 0; number < trees_in_use(trees.size()); ++number) {
      add_tree(trees.at(number), "tree " + std::to_string(number));
      kept.emplace_back();
      for (const char* const key : kTreeKeys) kept.back()[key] = trees[number][key];
    }
    return {std::move(model_), compact_.dump()};
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw FileError(origin_, cause); }

  static ModelJson::json_pointer pointer(const std::string& key) { return ModelJson::json_pointer("/learner" + key); }
  [[nodiscard]] bool has(const std::string& key) const { return document_.contains(pointer(key)); }
  [[nodiscard]] const ModelJson& at(const std::string& key) const { return document_.at(pointer(key)); }
  const ModelJson& take(const std::string& key) { return compact_[pointer(key)] = at(key); }

  /// Parameters are texts, and from version 3.1 on some are lists, such as "[5E-1]".
  [[nodiscard]] float number_in(const std::string& key) const {
    std::string text = at(key);
    if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
    float number = 0;
    if (!parse_number(text, number) || !std::isfinite(number)) fail("learner" + key + " is not one finite number");
    return number;
  }

  void read_objective() {
    const std::string objective = take("/objective/name");
    model_.is_logistic = objective == "binary:logistic" || objective == "reg:logistic";
    if (!model_.is_logistic && objective != "binary:logitraw" && objective != "reg:squarederror")
      fail("its objective is " + objective +
           "; the known ones are binary:logistic, reg:logistic, binary:logitraw and reg:squarederror");
    take("/learner_model_param/base_score");
    model_.base = number_in("/learner_model_param/base_score");
    if (!model_.is_logistic) return;
    if (!(model_.base > 0 && model_.base < 1)) fail("its base score is no probability");
    model_.base = static_cast<float>(-logarithm(1 / model_.base - 1));
  }

  /// After early stopping, the scikit-learn classes predict with the best round, and a Booster with all.
  [[nodiscard]] std::size_t trees_in_use(std::size_t all) const {
    if (!has("/attributes/scikit_learn") || !has("/attributes/best_iteration")) return all;
    const float trees = (number_in("/attributes/best_iteration") + 1) *
                        number_in("/gradient_booster/model/gbtree_model_param/num_parallel_tree");
    return static_cast<std::size_t>(std::clamp(trees, 0.0F, static_cast<float>(all)));
  }

  /// It lists the nodes by depth, which leaves out those that pruning has cut off.
  void add_tree(const ModelJson& tree, const std::string& name) {
    const auto& left = tree.at("left_children");
    if (tree.contains("categories_nodes") && !tree["categories_nodes"].empty())
      fail(name + " splits on categories, and only numbers are known");
    if (std::ranges::any_of(
            kTreeKeys, [&](const char* key) { return !tree.at(key).is_array() || tree[key].size() != left.size(); }))
      fail("the lists of " + name + " differ in length");
    const auto root = static_cast<std::int32_t>(model_.nodes.size());
    model_.roots.push_back(root);
    std::vector<std::int64_t> order{0};
    for (std::size_t next = 0; next < order.size(); ++next) {
      if (order.size() > left.size() || order[next] < 0 || std::cmp_greater_equal(order[next], left.size()))
        fail("the branches of " + name + " make no tree");
      const auto node = static_cast<std::size_t>(order[next]);
      const float value = tree["split_conditions"][node];
      if (left[node] == -1) {
        model_.nodes.push_back({-1, value, 0, 0, 0});
        continue;
      }
      const std::int64_t feature = tree["split_indices"][node];
      if (feature < 0 || feature >= std::ssize(model_.features)) fail(name + " tests a feature that has no name");
      const std::int32_t below = root + static_cast<std::int32_t>(order.size());
      const bool goes_left = tree["default_left"][node].get<int>() != 0;
      model_.nodes.push_back(
          {static_cast<std::int32_t>(feature), value, below, below + 1, goes_left ? below : below + 1});
      order.insert(order.end(), {left[node].get<std::int64_t>(), tree["right_children"][node].get<std::int64_t>()});
    }
  }

  const std::filesystem::path& origin_;
  ModelJson document_, compact_;
  TreeModel model_;
};

}  // namespace

ModelFile parse_model(std::string_view json, const std::filesystem::path& origin) {
  try {
    return ModelReader(json, origin).read();
  } catch (const ModelJson::exception& error) {
    const std::string_view cause = error.what();
    throw FileError(
        origin, "this is not a whole model in XGBoost's JSON: " + std::string(cause.substr(cause.find(']') + 2, 200)));
  }
}

ModelFile read_model(const std::filesystem::path& path) {
  const std::unique_ptr<InputFile> file = InputFile::open(path);
  std::string text;
  for (std::vector<char> block(1 << 16); const std::size_t bytes = file->read(block);) {
    if (text.append(block.data(), bytes).size() > kMostModelBytes)
      throw FileError(path, "a model may have at most 64 MiB");
  }
  return parse_model(text, path);
}

}  // namespace fles::io
