#include <algorithm>
#include <array>

#include "reco/reconstructor.hpp"

namespace fles {
namespace {

template <class Choice>
struct Named {
  Choice choice;
  std::string_view name;
};

constexpr std::array kBackends{Named<Backend>{Backend::kAuto, "auto"}, Named<Backend>{Backend::kScalar, "scalar"},
                               Named<Backend>{Backend::kSimd, "simd"}, Named<Backend>{Backend::kCuda, "cuda"},
                               Named<Backend>{Backend::kOpenCl, "opencl"}};
constexpr std::array kFinders{Named<Finder>{Finder::kCa, "ca"}, Named<Finder>{Finder::kCkf, "ckf"}};

template <class Table>
std::vector<std::string> names_in(const Table& table) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& entry : table) names.emplace_back(entry.name);
  return names;
}

template <class Choice, std::size_t kSize>
std::optional<Choice> look_up(const std::array<Named<Choice>, kSize>& table, std::string_view name) {
  const auto entry = std::ranges::find(table, name, &Named<Choice>::name);
  return entry == table.end() ? std::nullopt : std::optional(entry->choice);
}

}  // namespace

std::vector<std::string> backend_names() { return names_in(kBackends); }
std::string_view name_of(Backend backend) {
  return std::ranges::find(kBackends, backend, &Named<Backend>::choice)->name;
}
std::optional<Backend> backend_named(std::string_view name) { return look_up(kBackends, name); }

std::vector<std::string> finder_names() { return names_in(kFinders); }
std::string_view name_of(Finder finder) { return std::ranges::find(kFinders, finder, &Named<Finder>::choice)->name; }
std::optional<Finder> finder_named(std::string_view name) { return look_up(kFinders, name); }

}  // namespace fles
