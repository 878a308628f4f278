#pragma once

#include <span>
#include <string>
#include <vector>

#include "reco/math/lanes.hpp"

// Lanes that compute nothing: each operation prints one statement of OpenCL C, for one work item.
namespace fles::opencl {

/// Collects the statements that this thread's lanes print while it exists.
class Listing {
 public:
  Listing();
  ~Listing();
  Listing(const Listing&) = delete;
  Listing& operator=(const Listing&) = delete;

  [[nodiscard]] static Listing& current();

  /// Loads from `memory` are printed as loads from the kernel's pointer `name`.
  void stand_in(std::span<const std::byte> memory, std::string name);
  /// The element of such a pointer that lies `index` after `place`.
  [[nodiscard]] std::string element(const void* place, std::size_t element_bytes, const std::string& index) const;

  /// These return the number by which a value knows its text. `declare` prints a new variable.
  int refer(std::string text);
  int declare(const char* type, const std::string& expression);
  [[nodiscard]] const std::string& text_of(int value) const { return values_.at(value); }

  void print(const std::string& statement) { text_ += "  " + statement + '\n'; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  struct StandIn {
    std::span<const std::byte> memory;
    std::string name;
  };

  std::vector<StandIn> stand_ins_;
  std::vector<std::string> values_;
  std::string text_;
};

/// Exact, and the same in any locale.
[[nodiscard]] std::string literal(float value);
[[nodiscard]] std::string literal(int value);
[[nodiscard]] std::string literal(bool value);

/// A float, int or bool of the kernel. It is as small and as plain as a float, so records of it can be taken apart.
template <class T>
class Printed {
 public:
  using Bool = Printed<bool>;

  Printed() = default;
  Printed(T constant) : value_(Listing::current().refer(literal(constant))) {}

  /// A new variable.
  [[nodiscard]] static Printed from(const std::string& expression) {
    const char* const type = std::is_same_v<T, float> ? "float" : std::is_same_v<T, int> ? "int" : "bool";
    Printed result;
    result.value_ = Listing::current().declare(type, expression);
    return result;
  }
  [[nodiscard]] std::string text() const { return Listing::current().text_of(value_); }

  friend Printed operator+(Printed a, Printed b) { return from(a.with("+", b)); }
  friend Printed operator-(Printed a, Printed b) { return from(a.with("-", b)); }
  friend Printed operator*(Printed a, Printed b) { return from(a.with("*", b)); }
  friend Printed operator/(Printed a, Printed b) { return from(a.with("/", b)); }
  friend Printed sqrt(Printed a) { return from("sqrt(" + a.text() + ")"); }
  friend Printed abs(Printed a) { return from("fabs(" + a.text() + ")"); }

  friend Bool operator<(Printed a, Printed b) { return Bool::from(a.with("<", b)); }
  friend Bool operator>(Printed a, Printed b) { return Bool::from(a.with(">", b)); }
  friend Bool operator<=(Printed a, Printed b) { return Bool::from(a.with("<=", b)); }
  friend Bool operator>=(Printed a, Printed b) { return Bool::from(a.with(">=", b)); }
  friend Bool operator==(Printed a, Printed b) { return Bool::from(a.with("==", b)); }

  // Unlike && and ||, these make no branches.
  friend Printed operator&&(Printed a, Printed b) { return from(a.with("&", b)); }
  friend Printed operator||(Printed a, Printed b) { return from(a.with("|", b)); }
  friend Printed operator!(Printed a) { return from("!" + a.text()); }
  friend Printed select(Bool condition, Printed yes, Printed no) {
    return from(condition.text() + " ? " + yes.with(":", no));
  }

  // No lane depends on its neighbours, so the physics asks these only to skip work. The kernel skips none.
  friend bool any(Printed /*mask*/) { return true; }
  friend bool all(Printed /*mask*/) { return false; }

 private:
  [[nodiscard]] std::string with(const char* operation, Printed other) const {
    return text() + ' ' + operation + ' ' + other.text();
  }

  int value_;
};

/// Has what the fit needs of a lanes policy.
struct PrintedLanes {
  using Real = Printed<float>;
  using Mask = Printed<bool>;
  using Index = Printed<int>;
  static constexpr int kWidth = 1;

  static Real to_real(Index index) { return Real::from("(float)" + index.text()); }
  static Index to_index(Real value) { return Index::from("(int)" + value.text()); }

  static Index gather(const int* column, Index index) {
    return Index::from(Listing::current().element(column, sizeof(int), index.text()));
  }
  /// The kernel's pointer must be one to float4.
  template <template <class> class Record>
  static Record<Real> gather(const Record<float>* first, Index index, std::ptrdiff_t stride = sizeof(Record<float>)) {
    constexpr int kQuadBytes = 4 * sizeof(float);
    Listing& listing = Listing::current();
    const Index row = index * static_cast<int>(stride / kQuadBytes);
    std::array<Real, kFields<Record>> fields;
    for (int field = 0; field < kFields<Record>; field += 4) {
      const int quad = listing.declare("float4", listing.element(first, kQuadBytes, (row + field / 4).text()));
      for (int i = 0; i < 4; ++i) fields[field + i] = Real::from(listing.text_of(quad) + ".s" + std::to_string(i));
    }
    return same_bytes<Record<Real>>(fields);
  }
};

}  // namespace fles::opencl

template <>
struct fles::Fused<fles::opencl::Printed<float>> {
  using Real = opencl::Printed<float>;

  static Real plus(Real sum, Real a, Real b) { return call(a.text(), b, sum); }
  static Real minus(Real sum, Real a, Real b) { return call("-(" + a.text() + ")", b, sum); }

 private:
  static Real call(const std::string& a, Real b, Real sum) {
    return Real::from("fma(" + a + ", " + b.text() + ", " + sum.text() + ")");
  }
};
