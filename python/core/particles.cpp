#include <stdexcept>

#include "python/core/bindings.hpp"
#include "reco/kf_particle.hpp"

namespace fles::python {
namespace {

struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Value>
Value granted(const Outcome<Value>& outcome) {
  if (const std::optional<Refusal> refusal = outcome.refusal()) throw Refused(std::string(name_of(*refusal)));
  return *outcome;
}

KfParticle from_track(const KfParticleFitter& fitter, std::int64_t id, const std::map<std::string, float>& cells,
                      const std::array<float, 21>& covariances, double mass, int units) {
  Track track{};
  track.window = id / kTrackIdsPerWindow - (id % kTrackIdsPerWindow < 0 ? 1 : 0);
  track.index = static_cast<std::uint32_t>(id - track.window * kTrackIdsPerWindow);
  track.first = {
      cells.at("z"), cells.at("x"), cells.at("y"), cells.at("tx"), cells.at("ty"), cells.at("qp"), covariances, 0, 0};
  track.last.z = cells.at("last_z");
  track.momentum_measured = cells.at("momentum_measured") != 0 ? 1 : 0;
  track.mass = cells.at("mass");
  track.charge = static_cast<std::int16_t>(cells.at("charge"));
  return granted(fitter.from_track(track, mass, units));
}

void bind_particle(nb::module_& core) {
  using nb::literals::operator""_a;
  using Component = KfParticle::Component;
  nb::class_<Measured>(core, "Measured")
      .def_ro("value", &Measured::value)
      .def_ro("error", &Measured::error)
      .def("__repr__", [](const Measured& own) { return nb::str("{:.6g} ± {:.2g}").format(own.value, own.error); });
  nb::class_<Separation>(core, "Separation")
      .def_ro("distance", &Separation::distance)
      .def_ro("chi2", &Separation::chi2);
  nb::class_<Vertex>(core, "Vertex", "A point, and the lower triangle of its covariance.")
      .def(nb::init<std::array<double, 3>, std::array<double, 6>>(), "position"_a, "covariances"_a)
      .def_ro("position", &Vertex::position)
      .def_ro("covariances", &Vertex::covariances);
  nb::class_<KfParticle>(core, "Particle", "A mother at its decay, or a track at its first hit.")
      .def_prop_ro("state",
                   [](const KfParticle& particle) {
                     std::array<double, KfParticle::kComponents> state{};
                     for (int i = 0; i < KfParticle::kComponents; ++i)
                       state.at(i) = particle[static_cast<Component>(i)];
                     return state;
                   })
      .def_prop_ro("covariance",
                   [](const KfParticle& particle) {
                     std::vector<std::vector<double>> rows(KfParticle::kComponents);
                     for (int a = 0; a < KfParticle::kComponents; ++a) {
                       for (int b = 0; b < KfParticle::kComponents; ++b)
                         rows[a].push_back(particle.covariance(static_cast<Component>(a), static_cast<Component>(b)));
                     }
                     return rows;
                   })
      .def_prop_ro(
          "track_ids",
          [](const KfParticle& particle) { return std::vector(particle.tracks().begin(), particle.tracks().end()); })
      .def_prop_ro("vertex", &KfParticle::vertex)
      .def_prop_ro("charge", &KfParticle::charge)
      .def_prop_ro("chi2", &KfParticle::chi2)
      .def_prop_ro("ndf", &KfParticle::ndf)
      .def_prop_ro("mass", &KfParticle::mass)
      .def_prop_ro("momentum", &KfParticle::momentum)
      .def_prop_ro("pt", &KfParticle::pt)
      .def_prop_ro("decay_length", &KfParticle::decay_length)
      .def_prop_ro("ctau", &KfParticle::ctau);
}

}  // namespace

void bind_particles(nb::module_& core) {
  using nb::literals::operator""_a;
  using Fitter = KfParticleFitter;
  const nb::exception<Refused> refused(core, "Refused", PyExc_ArithmeticError);
  bind_particle(core);
  nb::class_<Fitter>(core, "ParticleFitter")
      .def("__init__", [](Fitter* place, const Setup& setup,
                          const Options& options) { new (place) Fitter(setup, options.settings, options.resources); })
      .def("_from_track", &from_track)
      .def(
          "combine",
          [](const Fitter& fitter, const std::vector<KfParticle>& daughters, bool collinear) {
            return granted(fitter.combine(daughters, collinear ? Opening::kCollinear : Opening::kFree));
          },
          "daughters"_a, nb::kw_only(), "collinear"_a = false, WithoutGil())
      .def(
          "combine_each",
          [](const Fitter& fitter, const std::vector<KfParticle>& particles,
             const std::vector<std::vector<std::size_t>>& combinations, bool collinear) {
            std::vector<std::size_t> indices;
            for (const std::vector<std::size_t>& one : combinations) {
              if (one.size() != combinations[0].size())
                throw std::invalid_argument("the combinations differ in length");
              indices.insert(indices.end(), one.begin(), one.end());
            }
            std::vector<std::optional<KfParticle>> mothers;
            if (combinations.empty()) return mothers;
            for (const Outcome<KfParticle>& mother : fitter.combine_each(
                     particles, indices, combinations[0].size(), collinear ? Opening::kCollinear : Opening::kFree))
              mothers.push_back(mother ? std::optional(*mother) : std::nullopt);
            return mothers;
          },
          "particles"_a, "combinations"_a, nb::kw_only(), "collinear"_a = false, WithoutGil())
      .def(
          "constrain_mass",
          [](const Fitter& fitter, const KfParticle& particle, double mass) {
            return granted(fitter.constrain_mass(particle, mass));
          },
          "particle"_a, "mass"_a)
      .def(
          "constrain_production",
          [](const Fitter& fitter, const KfParticle& particle, const Vertex& vertex) {
            return granted(fitter.constrain_production(particle, vertex));
          },
          "particle"_a, "vertex"_a)
      .def(
          "moved_to",
          [](const Fitter& fitter, const KfParticle& particle, double z) {
            return granted(fitter.moved_to(particle, z));
          },
          "particle"_a, "z"_a)
      .def(
          "separation",
          [](const Fitter& fitter, const KfParticle& particle, const Vertex& other) {
            return granted(fitter.separation(particle, other));
          },
          "particle"_a, "other"_a)
      .def(
          "separation",
          [](const Fitter& fitter, const KfParticle& particle, const KfParticle& other) {
            return granted(fitter.separation(particle, other));
          },
          "particle"_a, "other"_a);
}

}  // namespace fles::python
