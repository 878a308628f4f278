#include <string_view>

#include "reco/backends/executor.hpp"

namespace fles {
namespace {

/// GCC and Clang both end this function's signature with "S = fles::Name]".
template <class S>
const char* signature() {
  return __PRETTY_FUNCTION__;
}

}  // namespace

std::string_view name_of(const Stage& stage) {
  constexpr std::string_view kBefore = "S = fles::";
  std::string_view name = std::visit([]<class S>(const S&) { return signature<S>(); }, stage);
  name.remove_prefix(name.find(kBefore) + kBefore.size());
  name.remove_suffix(1);
  return name;
}

}  // namespace fles
