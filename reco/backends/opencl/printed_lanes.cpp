#include "reco/backends/opencl/printed_lanes.hpp"

#include <bit>
#include <stdexcept>

namespace fles::opencl {
namespace {

/// Operators have no room for another argument.
thread_local Listing* current_listing = nullptr;

}  // namespace

Listing::Listing() { current_listing = this; }
Listing::~Listing() { current_listing = nullptr; }
Listing& Listing::current() { return *current_listing; }

void Listing::stand_in(std::span<const std::byte> memory, std::string name) {
  stand_ins_.push_back({memory, std::move(name)});
}

std::string Listing::element(const void* place, std::size_t element_bytes, const std::string& index) const {
  for (const auto& [memory, name] : stand_ins_) {
    const std::uintptr_t offset = std::bit_cast<std::uintptr_t>(place) - std::bit_cast<std::uintptr_t>(memory.data());
    if (offset < memory.size()) return name + '[' + std::to_string(offset / element_bytes) + " + " + index + ']';
  }
  throw std::logic_error("the OpenCL kernel reads an array that it is not given");
}

int Listing::refer(std::string text) {
  values_.push_back(std::move(text));
  return static_cast<int>(values_.size()) - 1;
}

int Listing::declare(const char* type, const std::string& expression) {
  std::string name = 'v' + std::to_string(values_.size());
  print(type + (' ' + name) + " = " + expression + ';');
  return refer(std::move(name));
}

std::string literal(float value) { return "as_float(" + std::to_string(std::bit_cast<std::uint32_t>(value)) + "u)"; }
std::string literal(int value) { return '(' + std::to_string(value) + ')'; }
std::string literal(bool value) { return value ? "true" : "false"; }

}  // namespace fles::opencl
